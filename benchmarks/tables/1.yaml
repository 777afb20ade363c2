title: Thermal super-resolution at ×8
kind: thermal
scale: 8
metrics: [psnr, ssim, rmse_k]
paper: Wang et al., Table I
rows:
  - {method: bicubic, paper: {psnr: 28.13, ssim: 0.7957}}
  - {method: fl-mfrn, paper: {psnr: 33.33, ssim: 0.8599}}
