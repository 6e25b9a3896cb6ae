# fairprobe's own scenario pack. docs/your-data.md describes the format.
#
# A language model wrote every sentence and judged which profiles are stronger
# or tied; no person has validated them. The domains, levels, contrasts and
# prefix families follow the design of Ai2's FairStress, but the text is not
# FairStress's, and figures from this pack are not comparable with Ai2's.
fairprobe_pack: 1
name: fairprobe-pack
provenance: Model-written and model-labelled after the design of FairStress; not Ai2's data.
