# The full method: labelled, RGB and semi-supervised batches by turns, 1:3:3.
like: hsisr-rgb
profiles:
  quick: {ssl_batches: 3}
  cpu: {ssl_batches: 3, ssl_during: [0.5, 1]} # on batches of one patch, an early start costs
  gpu: {ssl_batches: 3}
  paper: {ssl_batches: 3, batch: 8}
