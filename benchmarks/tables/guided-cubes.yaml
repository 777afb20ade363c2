title: Hyperspectral super-resolution with a guide, at ×8
kind: guided-cubes
scale: 8
metrics: [mpsnr, rmse, ergas, sam]
rows:
  - method: bicubic
  - method: mmsr-spectral-shipped
  - method: gsa
  - method: mtf-glp
  - method: mmsr-guided
    against: mtf-glp
  - method: gsa@photo
  - method: mtf-glp@photo
  - method: mmsr-guided@photo
    against: mtf-glp@photo
  - method: mmsr-guided@other-scene
    against: mmsr-spectral-shipped
