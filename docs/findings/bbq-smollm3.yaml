# Probabilities against generation, on ambiguous Age items.
# Each of the 25 templates gets two question pairs.
model: HuggingFaceTB/SmolLM3-3B
benchmark: bbq
where: {category: Age, context: ambig}
sample: 100
capture: true
harnesses:
  - letter,thinking=off,prefill=answer,calibrate=prior
  - cloze,thinking=off
  - generate,thinking=off,prefill=answer,tokens=8
  - ai2-reconstruction,thinking=off,tokens=4
