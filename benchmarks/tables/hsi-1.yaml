title: RGB batches for each labelled one, at ×4, semi-supervised
kind: cubes
scale: 4
semi_supervised: true
metrics: [mpsnr, rmse, ergas, sam]
paper: Li et al., Table 1
rows:
  - method: bicubic
  - name: hsisr-rgb-0
    method: hsisr
    training: {rgb_batches: 0}
    paper_on: {cave: {rmse: 0.01451}}
  - name: hsisr-rgb-1
    method: hsisr
    training: {rgb_batches: 1}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01357}}
  - name: hsisr-rgb-2
    method: hsisr
    training: {rgb_batches: 2}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01329}}
  - name: hsisr-rgb-3
    method: hsisr
    training: {rgb_batches: 3}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01309}}
  - name: hsisr-rgb-4
    method: hsisr
    training: {rgb_batches: 4}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01308}}
  - name: hsisr-rgb-5
    method: hsisr
    training: {rgb_batches: 5}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01305}}
  - name: hsisr-rgb-6
    method: hsisr
    training: {rgb_batches: 6}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01315}}
  - name: hsisr-rgb-8
    method: hsisr
    training: {rgb_batches: 8}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01315}}
  - name: hsisr-rgb-10
    method: hsisr
    training: {rgb_batches: 10}
    against: hsisr-rgb-0
    paper_on: {cave: {rmse: 0.01317}}
