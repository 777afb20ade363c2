architecture: mmsr-thermal-2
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
    loss: psnr
    sensor_share: 0.08
    bad_guide_share: 0.15
  fine-tune: # Gentle, and with enough sensors and hot spots that the weights do not forget them.
    <<: *quick
    arguments: {deblurs: true}
    budget: {steps: 600}
    patch: 128
    patch_at_scale: 4
    learning_rate: 0.0003
    sensor_share: 0.3
    area_share: 0.15
    deblur_share: 0.5
    soft_share: 0.1
    soft_sensor_share: 0.1
    bad_guide_share: 0.3
    hot_spot_share: 0.15
  gpu: &gpu
    <<: *quick
    budget: {minutes: 0.5}
    batch: 32
    zooms: [1, 1, 0.9, 0.8, 0.7, 0.6]
    learning_rate: 0.004
    sensor_share: 0
    photo_share: 0.1
    validations: 6
  cpu:
    <<: *gpu
    budget: {minutes: 60}
    batch: 4
    learning_rate: 0.001
  paper: # No paper has this network. This is a long run from scratch, for a GPU.
    <<: *quick
    budget: {steps: 21000}
    batch: 32
    patch: 256
    zooms: [1, 1, 1, 0.9, 0.8, 0.7]
    balanced: true
    weight_decay: 0.1
    sensor_share: 0.25
    bad_guide_share: 0.3
    hot_spot_share: 0.1
    photo_share: 0.1
    validations: 6
  shipped-4: &shipped # These make the shipped weights. The model's card has the commands.
    <<: *quick
    arguments: {deblurs: true}
    budget: {steps: 11000}
    batch: 14
    patch: 160
    zooms: [1, 1, 1, 1, 0.9, 0.75]
    balanced: true
    learning_rate: 0.0004
    module_rates: [{module: modes, factor: 8}, {module: projection, factor: 4}]
    sensor_share: 0.34
    area_share: 0.1
    aliased_share: 0.06
    deblur_share: 0.55
    soft_share: 0.16
    soft_sensor_share: 0.1
    hot_spot_share: 0.08
    bad_guide_share: 0.35
    far_weight: 0.7
    validations: 1
    keep_last: true
  shipped-2: # From the shipped ×4 weights, with new last layers.
    <<: *shipped
    budget: {steps: 2000}
    patch: 80
    learning_rate: 0.0003
    module_rates: [{module: detail, factor: 3}, {module: direct, factor: 3}]
    area_share: 0.25
    soft_share: 0.22
  shipped-8:
    <<: *shipped
    budget: {steps: 7000}
    batch: 10
    patch: 288
    zooms: [1, 1, 1, 1, 0.9]
    learning_rate: 0.0003
    sensor_share: 0.14
    area_share: 0.05
    aliased_share: 0.25
    deblur_share: 0.45
    soft_share: 0.08
    bad_guide_share: 0.2
