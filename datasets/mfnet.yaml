title: 'MFNet: 1,569 road pairs of 640×480, by day and night'
kind: pairs
source: https://www.mi.t.u-tokyo.ac.jp/static/projects/mil_multispectral/
instructions: Download the semantic segmentation dataset from the source.
terms: No licence is known to us. Check the source's terms, and ask its makers before any
  use beyond research.
citation: 'Ha et al. MFNet: Towards Real-Time Semantic Segmentation for Autonomous Vehicles
  with Multi-Spectral Scenes. IROS, 2017.'
layout: images/00001D.png, with thermal in the alpha channel. The mirrored *_flip.png are
  left out.
split: Its own, from train.txt, val.txt and test.txt. MSRS's makers found 125 of its pairs
  misaligned.
