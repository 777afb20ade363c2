# HSISR with the auxiliary RGB task: three RGB batches for each labelled one.
like: hsisr
profiles:
  quick: {rgb_batches: 3}
  cpu: {rgb_batches: 3}
  gpu: {rgb_batches: 3}
  paper: {rgb_batches: 3}
