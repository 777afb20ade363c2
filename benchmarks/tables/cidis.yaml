title: Thermal super-resolution at ×8, by the protocol of CIDIS
kind: thermal
scale: 8
degradation: stored
metrics: [psnr, ssim]
rows:
  - {method: bicubic}
  - {method: fl-mfrn-tt}
  - {method: fl-mfrn, optional: true}
  - {method: mmsr-thermal, against: fl-mfrn-tt}
  - {method: mmsr-thermal-shipped}
