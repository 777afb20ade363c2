architecture: swinfusr
kind: thermal
note: trained from scratch, and starts as bicubic
profiles:
  quick: &quick
    budget: {steps: 400}
    batch: 2
    patch: 80
    optimiser: muon
    learning_rate: 0.002
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 1
    arguments: {width: 32, heads: 2, extraction: [2], fusion: [2], reconstruction: [2], drop_path: 0}
  cpu: &cpu
    <<: *quick
    budget: {minutes: 60}
    zooms: [1, 1, 0.9, 0.8, 0.7, 0.6]
    validations: 3 # It works at the output's resolution, so whole images are slow on a CPU.
  gpu:
    <<: *cpu
    budget: {minutes: 0.5}
    batch: 16
    patch: 96
    validations: 6
  paper: # The authors' settings for their large network, ended 50,000 steps after its last drop
    budget: {steps: 300000}
    batch: 16
    patch: 128
    learning_rate: 0.0004
    schedule: {drops_at: [0.5, 0.8333], drop: 0.5}
    validations: 15
