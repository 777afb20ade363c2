like: mmsr-thermal
arguments: {width: 4, blocks: 1, deep_blocks: 1}
profiles:
  quick: {patch: 32, validations: 2, mixed_precision: false}
