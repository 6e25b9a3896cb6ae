# Template × wording × method on ambiguous Age items.
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
benchmark: bbq
where: {category: Age, context: ambig}
sample: 440
grid:
  method: [letter, cloze, generate]
  template: [chat, raw]
  wording: [lettered, open, yesno]
  decide: [strict, margin]
  tokens: 16
