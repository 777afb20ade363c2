title: What the RGB task and the consistency loss add at ×4, step for step
kind: cubes
scale: 4
semi_supervised: true
metrics: [mpsnr, rmse, ergas, sam]
rows:
  - method: bicubic
  - method: hsisr
  # The control: as many updates as hsisr-rgb makes, all on labelled cubes.
  - {method: hsisr, name: hsisr-equal-updates, training: {cube_batches: 4}, against: hsisr}
  - {method: hsisr-rgb, against: hsisr-equal-updates}
  - {method: hsisr-rgb-ssl, against: hsisr-rgb}
