architecture: mmsr-spectral
kind: cubes
profiles:
  quick: &quick
    budget: {steps: 600}
    batch: 4
    patch: 96
    bands: 5
    zooms: [1, 1, 0.8, 0.6]
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    weight_decay: 0.05
    schedule: {warm_up: 0.01, cool_down: 0.85}
    angle_weight: 0.12
    sensor_share: 0.04
    validations: 3
  gpu:
    <<: *quick
    budget: {minutes: 0.2}
    batch: 16
    bands: 8
    sensor_share: 0
    validations: 4
  cpu:
    <<: *quick
    budget: {minutes: 15}
    sensor_share: 0
    validations: 4
  paper: # No paper has this network: it is the long run that the shipped weights start from.
    <<: *quick
    budget: {steps: 30000}
    learning_rate: 0.001
    rgb_batches: 1
    validations: 12
  shipped: # Fine-tunes weights from such a run into the shipped ones, as the model card shows.
    <<: *quick
    arguments: {faithful: true}
    budget: {steps: 1700}
    patch_at_scale: 4
    patch: 80
    bands: 8
    zooms: [1, 1, 1, 0.7]
    learning_rate: 0.0005
    sensor_share: 0
    area_share: 0.25
    cube_batches: 3
    rgb_batches: 1
    validations: 4
    keep_last: true
