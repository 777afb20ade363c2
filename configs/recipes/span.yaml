architecture: span
kind: thermal
note: from spandrel, trained from scratch on one channel; its parameters are counted before its branches are merged
profiles:
  quick: &quick
    budget: {steps: 1000}
    batch: 4
    patch: 160
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    # Its features are in grey levels, so full-size steps of the last layer would drown the detail.
    module_rates: [{module: upsampler, factor: 0.1}]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 3
    arguments: {bicubic_skip: true}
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
  paper: # The lightweight SwinIR's settings, not those of SPAN's authors
    budget: {steps: 500000}
    batch: 64
    patch: 512
    patch_at_scale: 8
    learning_rate: 0.0002
    betas: [0.9, 0.999]
    schedule: {drops_at: [0.5, 0.8, 0.9, 0.95], drop: 0.5}
    validations: 100
