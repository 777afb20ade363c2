architecture: mmsr-thermal
kind: thermal
profiles:
  quick: &quick
    budget: {steps: 2700}
    batch: 4
    patch: 192
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    weight_decay: 0.05
    schedule: {warm_up: 0.01, cool_down: 0.85}
    loss: rms
    sensor_share: 0.08
    bad_guide_share: 0.15
  paper: # No paper has this network: it is the long run that made the shipped ×8 weights.
    <<: *quick
    budget: {steps: 73000}
    learning_rate: 0.001
    validations: 12
    averaging: true
  sensor: # From the ×8 weights to the shipped ×4 ones, which mostly meet real small sensors.
    <<: *quick
    budget: {steps: 8000}
    patch: 112
    learning_rate: 0.0006
    sensor_share: 0.5
    averaging: true
