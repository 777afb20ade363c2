architecture: swinir
kind: thermal
note: the lightweight SwinIR from spandrel, trained from scratch on one channel
profiles:
  quick: &quick
    budget: {steps: 500}
    batch: 2
    patch: 192
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 3
    arguments: {bicubic_skip: true, drop_path_rate: 0, img_size: 24}
  cpu: &cpu
    <<: *quick
    budget: {minutes: 60}
    zooms: [1, 1, 0.9, 0.8, 0.7, 0.6]
    validations: 6
  gpu:
    <<: *cpu
    budget: {minutes: 0.5}
    batch: 32
    patch: 192
  paper: # The authors' settings for the lightweight network
    budget: {steps: 500000}
    batch: 64
    patch: 512
    patch_at_scale: 8
    learning_rate: 0.0002
    betas: [0.9, 0.999]
    schedule: {drops_at: [0.5, 0.8, 0.9, 0.95], drop: 0.5}
    validations: 100
