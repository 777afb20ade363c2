architecture: gdrrn
kind: cubes
arguments: {as_published: true}
profiles:
  quick: &quick
    arguments: {width: 64, edges: true}
    budget: {steps: 200}
    batch: 2
    patch: 64
    optimiser: muon
    learning_rate: 0.003
    loss: l2
    angle_weight: 0.001 # the authors' 0.1 drowns the squared error in a short run
    betas: [0.9, 0.99]
    schedule: {warm_up: 0.05, cool_down: 0.7}
    validations: 4
  gpu: &gpu
    <<: *quick
    arguments: {edges: true}
    budget: {minutes: 0.2}
    batch: 4
    patch: 64
    patch_at_scale: 4
    learning_rate: 0.002
    loss: l1
    angle_weight: 0.1
    validations: 4
  cpu:
    <<: *gpu
    arguments: {width: 64, edges: true}
    budget: {minutes: 15}
    batch: 2
  paper: # Its authors'
    budget: {epochs: 30}
    batch: 32
    learning_rate: 0.0001
    schedule: {drops_at: [0.667], drop: 0.1}
    loss: l2
    angle_weight: 0.1
    patch: 64
    patch_at_scale: 4
    validations: 20
