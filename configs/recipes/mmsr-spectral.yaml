architecture: mmsr-spectral
kind: cubes
profiles:
  quick: &quick
    budget: {steps: 600}
    batch: 4
    patch: 96
    bands: 4
    optimiser: muon
    learning_rate: 0.003
    betas: [0.9, 0.99]
    weight_decay: 0.03
    schedule: {warm_up: 0.01, cool_down: 0.85}
    loss: rms
    sensor_share: 0.08
    validations: 3
  paper: # No paper has this network: it is the long run that the shipped weights start from.
    <<: *quick
    budget: {steps: 18000}
    learning_rate: 0.0015
    rgb_batches: 1
    validations: 10
  finish: # From that run to the shipped ×4 weights: cubes alone, and more of their bands at once.
    <<: *quick
    budget: {steps: 2800}
    bands: 10
    patch: 80
    learning_rate: 0.0005
    loss: l1
    sensor_share: 0.04
    validations: 2
  wide: # From that run to the shipped ×8 weights.
    <<: *quick
    budget: {steps: 2000}
    patch: 160
    learning_rate: 0.0012
    rgb_batches: 1
