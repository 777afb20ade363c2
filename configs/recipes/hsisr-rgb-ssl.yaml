# The full method: labelled, RGB and semi-supervised batches by turns, 1:3:3.
like: hsisr-rgb
profiles:
  quick: {ssl_batches: 3}
  cpu: {ssl_batches: 3}
  gpu: {ssl_batches: 3}
  paper: {ssl_batches: 3, batch: 8}
