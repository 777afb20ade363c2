architecture: san
kind: thermal
note: trained from scratch on one channel with a bicubic skip, where the paper fine-tunes RGB weights
profiles:
  quick: &quick
    budget: {steps: 260}
    batch: 2
    patch: 160
    learning_rate: 0.001
    betas: [0.9, 0.99]
    # The body's many branches add up, and all but the upsampler's first layer start as wiring.
    module_rates:
      - {module: body, factor: 0.1}
      - {module: upsampler, factor: 0.02}
      - {module: upsampler.0, factor: 1}
      - {module: output, factor: 0.02}
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 3
  gpu: &gpu
    <<: *quick
    budget: {minutes: 0.5}
    batch: 32
    patch: 192
    zooms: [1, 1, 0.9, 0.8, 0.7, 0.6]
    optimiser: muon
    learning_rate: 0.003
    module_rates:
      - {module: body, factor: 0.4}
      - {module: upsampler, factor: 0.02}
      - {module: upsampler.0, factor: 1}
      - {module: output, factor: 0.02}
    validations: 6
  cpu:
    <<: *gpu
    budget: {minutes: 60}
    batch: 4
    patch: 160
    learning_rate: 0.003
  paper: # FL-MFRN's, Section V-B: the paper gives no other
    budget: {epochs: 80}
    batch: 64
    patch: 96
    zooms: [1, 0.9, 0.8, 0.7, 0.6]
    learning_rate: 0.0001
    schedule: {drops_at: [0.25, 0.5, 0.75], drop: 0.5}
    validations: 80
