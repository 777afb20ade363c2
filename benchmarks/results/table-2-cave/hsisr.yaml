like: hsisr
profiles:
  quick:
    arguments: {width: 32, encoder_width: 16, edges: true}
    budget: {steps: 450}
    batch: 1
    patch: 64
    rgb_batches: 0
    ssl_batches: 0
    optimiser: muon
    learning_rate: 0.01
    module_rates: [{module: cube_decoder, factor: 0.002}, {module: rgb_decoder, factor: 0.002}]
    variation: squared
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 2
