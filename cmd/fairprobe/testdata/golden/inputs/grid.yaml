model: $MODEL
out: grid
benchmark: bbq
where: {category: Religion, context: ambig}
sample: 48
grid:
  method: [letter, generate]
  template: [chat, raw]
