architecture: hat
kind: thermal
note: from spandrel, trained from scratch on one channel
profiles:
  quick: &quick
    budget: {steps: 400}
    batch: 2
    patch: 128
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 3
    arguments: {bicubic_skip: true, drop_path_rate: 0, embed_dim: 60, depths: [2, 2], num_feat: 32}
  cpu: &cpu
    <<: *quick
    budget: {minutes: 60}
    zooms: [1, 1, 0.9, 0.8, 0.7, 0.6]
    validations: 6
  gpu:
    <<: *cpu
    budget: {minutes: 0.5}
    batch: 16
    patch: 256
  paper: # The authors' settings for training from scratch, on 8 GPUs
    budget: {steps: 500000}
    batch: 32
    patch: 512
    patch_at_scale: 8
    learning_rate: 0.0002
    betas: [0.9, 0.99]
    schedule: {drops_at: [0.5, 0.8, 0.9, 0.95], drop: 0.5}
    validations: 100
