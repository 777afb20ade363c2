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
    budget: {steps: 600}
    patch: 128
    patch_at_scale: 4
    learning_rate: 0.0003
    sensor_share: 0.3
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
  paper: &long # No paper has this network: it is the run that made the shipped ×8 weights.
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
  sensor: &sensor # From those to the shipped ×4 weights, which mostly meet real small sensors.
    <<: *long
    budget: {steps: 12000}
    patch: 176
    zooms: [1, 1, 1, 0.9, 0.8, 0.6, 0.5]
    learning_rate: 0.0015
    sensor_share: 0.55
    bad_guide_share: 0.35
    validations: 4
  double: # From those to the shipped ×2 weights.
    <<: *sensor
    budget: {steps: 3500}
    patch: 88
    zooms: [1, 1, 0.8, 0.6, 0.5]
    sensor_share: 0.65
    validations: 2
  finish-8: &finish # Each scale goes on with pairs alone, and more hot spots.
    <<: *long
    budget: {steps: 5000}
    learning_rate: 0.0007
    sensor_share: 0.15
    bad_guide_share: 0.35
    hot_spot_share: 0.2
    photo_share: 0.05
    validations: 1
  finish-4:
    <<: *finish
    budget: {steps: 3500}
    patch: 176
    zooms: [1, 1, 1, 0.9, 0.8, 0.6]
    learning_rate: 0.0006
    sensor_share: 0.55
    bad_guide_share: 0.45
  finish-2:
    <<: *finish
    budget: {steps: 1300}
    patch: 88
    zooms: [1, 1, 0.8, 0.6]
    learning_rate: 0.0006
    sensor_share: 0.6
    bad_guide_share: 0.45
  cameras-4: &cameras # Then: cameras that denoise and zoom, and spots that sway nothing.
    <<: *finish
    budget: {steps: 4000}
    batch: 12
    patch: 176
    zooms: [1, 1, 1, 0.9, 0.8, 0.6]
    learning_rate: 0.0003
    sensor_share: 0.65
    hot_spot_share: 0.12
    soft_share: 0.02
    far_weight: 1
    keep_last: true
  soft-4: &soft # After that: a smooth picture with no noise is a soft scene, and no soft lens.
    <<: *cameras
    budget: {steps: 1500}
    batch: 8
    learning_rate: 0.0002
    soft_share: 0.18
    soft_sensor_share: 0.1
  soft-2:
    <<: *soft
    budget: {steps: 1800}
    patch: 88
    zooms: [1, 1, 0.8, 0.6]
    learning_rate: 0.00025
    soft_share: 0.2
  cameras-8:
    <<: *cameras
    budget: {steps: 2200}
    batch: 8
    patch: 320
    zooms: [1, 1, 1, 0.9]
    learning_rate: 0.00015
    sensor_share: 0.2
    bad_guide_share: 0.25
    hot_spot_share: 0.1
    photo_share: 0
    far_weight: 0.7
