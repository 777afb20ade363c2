title: Hyperspectral super-resolution at ×4, fully supervised
kind: cubes
scale: 4
metrics: [mpsnr, rmse, ergas, sam]
paper: Li et al., Table 4
rows:
  - method: bicubic
  - method: gdrrn
    paper_on:
      cave: {rmse: 0.0162, mpsnr: 39.7470, ergas: 4.5268}
      harvard: {rmse: 0.0148, mpsnr: 39.6275, ergas: 3.6793}
  - method: 3dfcnn
    paper_on:
      cave: {rmse: 0.0158, mpsnr: 39.2178, ergas: 5.4179}
      harvard: {rmse: 0.0151, mpsnr: 39.6627, ergas: 3.4773}
  - method: sspsr
    paper_on:
      cave: {rmse: 0.0124, mpsnr: 42.1378, ergas: 3.5514}
      harvard: {rmse: 0.0135, mpsnr: 40.8149, ergas: 3.0500}
  - method: mcnet
    paper_on:
      cave: {rmse: 0.0124, mpsnr: 42.2597, ergas: 3.5624}
      harvard: {rmse: 0.0140, mpsnr: 40.5922, ergas: 3.1052}
  - method: hsisr
    paper_on:
      cave: {rmse: 0.0118, mpsnr: 42.3836, ergas: 3.45912}
      harvard: {rmse: 0.01356, mpsnr: 40.91025, ergas: 3.0104}
  - method: hsisr-rgb
    against: hsisr
    paper_on:
      cave: {rmse: 0.0105, mpsnr: 43.3242, ergas: 3.1182}
      harvard: {rmse: 0.0128, mpsnr: 41.0589, ergas: 2.9649}
  - {method: mmsr-spectral, against: sspsr}
  - {method: mmsr-spectral-shipped}
