like: mmsr-spectral
arguments: {width: 4, trunk_width: 8, blocks: 1, rounds: 1}
profiles:
  quick: {patch: 32, validations: 2, mixed_precision: false}
