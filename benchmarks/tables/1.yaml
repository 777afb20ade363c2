title: Thermal super-resolution at ×8
kind: thermal
scale: 8
metrics: [psnr, ssim, rmse_k]
paper: Wang et al., Table I
rows:
  - {method: bicubic, paper: {psnr: 28.13, ssim: 0.7957}}
  - {method: cgsr, paper: {psnr: 28.14, ssim: 0.7919}}
  - {method: san, paper: {psnr: 32.66, ssim: 0.8526, time_ms: 450, size_mb: 64.2}}
  - {method: drln, paper: {psnr: 32.92, ssim: 0.856, time_ms: 725, size_mb: 139.1}}
  - {method: rcan, paper: {psnr: 32.89, ssim: 0.8533, time_ms: 890, size_mb: 63.2}}
  - {method: fl-mfrn, paper: {psnr: 33.33, ssim: 0.8599, time_ms: 32, size_mb: 6.5}}
  - {method: mmsr-thermal, against: fl-mfrn}
  - {method: mmsr-thermal-shipped}
