architecture: sspsr
kind: cubes
profiles:
  quick: &quick
    arguments: {width: 32, edges: true}
    budget: {steps: 300}
    batch: 2
    patch: 64
    optimiser: muon
    learning_rate: 0.005
    module_rates: [{module: merge, factor: 0.002}]
    variation: squared
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 4
  gpu: &gpu
    <<: *quick
    arguments: {width: 64, edges: true}
    budget: {minutes: 0.2}
    batch: 4
    patch: 64
    patch_at_scale: 4
    learning_rate: 0.003
    validations: 4
  cpu:
    <<: *gpu
    arguments: {width: 32, edges: true}
    budget: {minutes: 15}
    batch: 2
  paper: # Its authors'
    budget: {epochs: 40}
    batch: 16
    learning_rate: 0.0001
    schedule: {drops_at: [0.75], drop: 0.1}
    variation: squared
    patch: 64
    patch_at_scale: 4
    validations: 20
