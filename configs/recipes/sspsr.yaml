architecture: sspsr
kind: cubes
profiles:
  quick:
    arguments: {width: 32}
    budget: {steps: 600}
    batch: 4
    patch: 48
    learning_rate: 0.001
    module_rates: [{module: merge, factor: 0.03}]
    variation: squared
    patch_at_scale: 4
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 3
  paper: # Its authors'
    budget: {epochs: 40}
    batch: 16
    learning_rate: 0.0001
    schedule: {drops_at: [0.75], drop: 0.1}
    variation: squared
    patch: 64
    patch_at_scale: 4
    validations: 20
