title: Thermal super-resolution at ×8, by the protocol of PBVS
kind: thermal
scale: 8
degradation: stored
metrics: [psnr, ssim]
rows:
  - {method: bicubic}
  - {method: guided-filter}
  - {method: span, optional: true}
  - {method: swinir, optional: true}
  - {method: swinfusr}
  - {method: fl-mfrn}
  - {method: mmsr-thermal, against: swinfusr}
  - {method: mmsr-thermal-shipped}
  - method: mmsr-thermal
    name: mmsr-thermal-fine-tuned
    init: mmsr-thermal
    profile: fine-tune
    training: {learning_rate: 0.001, bad_guide_share: 0}
    against: mmsr-thermal-shipped
