architecture: mmsr-spectral
kind: cubes
profiles:
  quick:
    budget: {steps: 600}
    batch: 4
    patch: 96
    bands: 4
    learning_rate: 0.003
    betas: [0.9, 0.99]
    optimiser: muon
    weight_decay: 0.02
    loss: rms
    schedule: {warm_up: 0.02, cool_down: 0.8}
    validations: 1
