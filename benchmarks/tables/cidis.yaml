title: Thermal super-resolution at ×8, by the protocol of CIDIS
kind: thermal
scale: 8
degradation: stored
metrics: [psnr, ssim]
rows: # The guided methods are left out of a copy of CIDIS that has no guides.
  - {method: bicubic}
  - {method: guided-filter, optional: true}
  - {method: span, optional: true}
  - {method: swinir, optional: true}
  - {method: swinfusr, optional: true}
  - {method: fl-mfrn, optional: true}
  - {method: fl-mfrn-tt}
  - {method: mmsr-thermal, against: fl-mfrn-tt}
  - {method: mmsr-thermal-shipped}
