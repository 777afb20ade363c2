architecture: hsisr
kind: cubes
note: a reconstruction from the paper's text, since the authors' repository holds an earlier network
profiles:
  quick: &quick
    arguments: {width: 32, encoder_width: 16, edges: true}
    budget: {steps: 200}
    batch: 1
    patch: 64
    optimiser: muon
    learning_rate: 0.01
    module_rates: [{module: cube_decoder, factor: 0.002}, {module: rgb_decoder, factor: 0.002}]
    variation: squared
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 4
  gpu: &gpu
    <<: *quick
    arguments: {width: 64, encoder_width: 32, edges: true}
    budget: {minutes: 0.2}
    batch: 4
    patch: 64
    patch_at_scale: 4
    learning_rate: 0.004
    module_rates: [{module: cube_decoder, factor: 0.05}, {module: rgb_decoder, factor: 0.05}]
    validations: 4
  cpu:
    <<: *gpu
    arguments: {width: 32, encoder_width: 16, edges: true}
    budget: {minutes: 15}
    batch: 1
  paper: # Section 4.1
    budget: {epochs: 20}
    batch: 16
    learning_rate: 0.0001
    schedule: {drops_at: [0.15, 0.3, 0.45, 0.6, 0.75, 0.9], drop: 0.3}
    variation: squared
    measured_response: true
    patch: 64
    patch_at_scale: 4
    validations: 20
