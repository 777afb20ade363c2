title: Hyperspectral super-resolution at ×4, semi-supervised
kind: cubes
scale: 4
semi_supervised: true
metrics: [mpsnr, rmse, ergas, sam]
paper: Li et al., Table 2
rows:
  - method: bicubic
    paper_on:
      cave: {rmse: 0.0185, mpsnr: 38.7380, ergas: 5.2719}
      harvard: {rmse: 0.0167, mpsnr: 38.8975, ergas: 3.8069}
      ntire: {rmse: 0.0235, mpsnr: 34.7401, ergas: 3.1901}
  - method: gdrrn
    paper_on:
      cave: {rmse: 0.0246, mpsnr: 36.2775, ergas: 7.0043}
      harvard: {rmse: 0.0160, mpsnr: 38.6953, ergas: 4.3031}
      ntire: {rmse: 0.0197, mpsnr: 36.0793, ergas: 2.8175}
  - method: 3dfcnn
    paper_on:
      cave: {rmse: 0.0173, mpsnr: 38.3928, ergas: 6.7055}
      harvard: {rmse: 0.0157, mpsnr: 39.3441, ergas: 3.6172}
      ntire: {rmse: 0.0208, mpsnr: 35.6630, ergas: 2.8246}
  - method: sspsr
    paper_on:
      cave: {rmse: 0.0144, mpsnr: 40.9131, ergas: 4.0406}
      harvard: {rmse: 0.0142, mpsnr: 40.3209, ergas: 3.2274}
      ntire: {rmse: 0.01636, mpsnr: 38.0740, ergas: 2.2539}
  - method: mcnet
    paper_on:
      cave: {rmse: 0.0146, mpsnr: 40.7385, ergas: 4.1659}
      harvard: {rmse: 0.01468, mpsnr: 40.1873, ergas: 3.26059}
      ntire: {rmse: 0.0168, mpsnr: 38.0248, ergas: 2.2834}
  - method: hsisr
    paper_on:
      cave: {rmse: 0.0144, mpsnr: 40.8385, ergas: 4.0345}
      harvard: {rmse: 0.0146, mpsnr: 40.4666, ergas: 3.1712}
      ntire: {rmse: 0.0154, mpsnr: 38.3149, ergas: 2.2069}
  - method: hsisr-rgb
    against: hsisr
    paper_on:
      cave: {rmse: 0.0118, mpsnr: 42.3575, ergas: 3.0128}
      harvard: {rmse: 0.0134, mpsnr: 40.7579, ergas: 3.0769}
      ntire: {rmse: 0.0150, mpsnr: 38.7229, ergas: 2.1189}
  - method: hsisr-rgb-ssl
    against: hsisr-rgb
    paper_on:
      cave: {rmse: 0.0114, mpsnr: 42.7645, ergas: 3.3346}
      harvard: {rmse: 0.0132, mpsnr: 40.9317, ergas: 3.0128}
      ntire: {rmse: 0.0150, mpsnr: 38.9642, ergas: 2.065}
  - {method: mmsr-spectral, against: sspsr}
  - {method: mmsr-spectral-shipped}
