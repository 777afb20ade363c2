architecture: mcnet
kind: cubes
profiles:
  quick: &quick
    arguments: {width: 16, skip: true, edges: true}
    budget: {steps: 250}
    batch: 1
    patch: 32
    patch_at_scale: 4
    learning_rate: 0.01
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 4
  gpu: &gpu
    <<: *quick
    arguments: {width: 32, skip: true, edges: true}
    budget: {minutes: 0.2}
    batch: 4
    patch: 64
    patch_at_scale: 4
    optimiser: muon
    learning_rate: 0.005
    validations: 4
  cpu:
    <<: *gpu
    arguments: {width: 16, skip: true, edges: true}
    budget: {minutes: 15}
    batch: 1
  paper: # Its authors'
    budget: {epochs: 200}
    batch: 16
    learning_rate: 0.0001
    schedule: {drops_at: [0.175, 0.35, 0.525, 0.7, 0.875], drop: 0.5}
    patch: 64
    patch_at_scale: 4
    validations: 20
