title: Thermal super-resolution at ×8, by the protocol of PBVS
kind: thermal
scale: 8
degradation: stored
metrics: [psnr, ssim]
rows:
  - {method: bicubic}
  - {method: fl-mfrn}
  - {method: mmsr-thermal, against: fl-mfrn}
  - {method: mmsr-thermal-shipped}
