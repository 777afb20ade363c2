title: Hyperspectral super-resolution at ×8, semi-supervised
kind: cubes
scale: 8
semi_supervised: true
metrics: [mpsnr, rmse, ergas, sam]
paper: Li et al., Table 3
rows:
  - method: bicubic
    paper_on:
      cave: {rmse: 0.0304, mpsnr: 34.2221, ergas: 8.4350}
      harvard: {rmse: 0.0249, mpsnr: 35.7409, ergas: 5.4772}
      ntire: {rmse: 0.0396, mpsnr: 29.9589, ergas: 5.4594}
  - method: gdrrn
    paper_on:
      cave: {rmse: 0.0347, mpsnr: 32.9363, ergas: 9.8554}
      harvard: {rmse: 0.0238, mpsnr: 35.6441, ergas: 5.7287}
      ntire: {rmse: 0.0359, mpsnr: 30.6723, ergas: 5.1265}
  - method: 3dfcnn
    paper_on:
      cave: {rmse: 0.0292, mpsnr: 32.9024, ergas: 16.7265}
      harvard: {rmse: 0.0237, mpsnr: 36.0551, ergas: 5.2192}
      ntire: {rmse: 0.3857, mpsnr: 9.1753, ergas: 6.1624}
  - method: sspsr
    paper_on:
      cave: {rmse: 0.0248, mpsnr: 35.8896, ergas: 7.0394}
      harvard: {rmse: 0.0228, mpsnr: 36.4563, ergas: 4.9978}
      ntire: {rmse: 0.0326, mpsnr: 31.7896, ergas: 4.4952}
  - method: mcnet
    paper_on:
      cave: {rmse: 0.0280, mpsnr: 34.3116, ergas: 10.2985}
      harvard: {rmse: 0.0234, mpsnr: 36.3921, ergas: 5.0572}
      ntire: {rmse: 0.0327, mpsnr: 31.9629, ergas: 4.4169}
  - method: hsisr
    paper_on:
      cave: {rmse: 0.0241, mpsnr: 35.8976, ergas: 7.1154}
      harvard: {rmse: 0.0221, mpsnr: 36.6527, ergas: 4.8522}
      ntire: {rmse: 0.0232, mpsnr: 32.8287, ergas: 4.0434}
  - method: hsisr-rgb
    against: hsisr
    paper_on:
      cave: {rmse: 0.0215, mpsnr: 37.1387, ergas: 6.1442}
      harvard: {rmse: 0.0205, mpsnr: 37.1859, ergas: 4.5575}
      ntire: {rmse: 0.0269, mpsnr: 33.3306, ergas: 3.8548}
  - method: hsisr-rgb-ssl
    against: hsisr-rgb
    paper_on:
      cave: {rmse: 0.0206, mpsnr: 37.3532, ergas: 6.0027}
      harvard: {rmse: 0.0201, mpsnr: 37.3546, ergas: 4.5448}
      ntire: {rmse: 0.0263, mpsnr: 33.4557, ergas: 3.8437}
  - {method: mmsr-spectral, against: sspsr}
  - {method: mmsr-spectral-shipped}
