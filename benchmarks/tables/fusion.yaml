title: What the visible guide adds at ×8
kind: thermal
scale: 8
metrics: [psnr, ssim, rmse_k]
paper: Wang et al., section V-C and Table I
rows:
  - {method: bicubic, paper: {psnr: 28.13, ssim: 0.7957}}
  - {method: fl-mfrn-tt, paper: {psnr: 32.79, ssim: 0.8436}}
  - {method: fl-mfrn, against: fl-mfrn-tt, paper: {psnr: 33.33, ssim: 0.8599}}
  - {method: fl-mfrn@shift-1, against: fl-mfrn-tt}
  - {method: fl-mfrn@shift-2, against: fl-mfrn-tt}
  - {method: fl-mfrn@shift-4, against: fl-mfrn-tt}
  - {method: fl-mfrn@dark, against: fl-mfrn-tt}
  - {method: fl-mfrn@other-scene, against: fl-mfrn-tt}
