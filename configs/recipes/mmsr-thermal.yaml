architecture: mmsr-thermal
kind: thermal
profiles:
  quick: &quick
    budget: {steps: 3000}
    batch: 8
    patch: 128
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    weight_decay: 0.03
    schedule: {warm_up: 0.01, cool_down: 0.85}
    loss: rms
    sensor_share: 0.12
    bad_guide_share: 0.2
  paper: # No paper has this network: it is the long run that made the shipped ×8 weights.
    <<: *quick
    budget: {steps: 34000}
    learning_rate: 0.0015
    validations: 10
  sensor: # From the ×8 weights to the shipped ×4 ones, which mostly meet real small sensors.
    <<: *quick
    budget: {steps: 5000}
    patch: 96
    learning_rate: 0.001
    sensor_share: 0.5
