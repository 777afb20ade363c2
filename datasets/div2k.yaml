title: 'DIV2K: 800 photographs for the auxiliary RGB task'
kind: rgb
source: https://data.vision.ee.ethz.ch/cvl/DIV2K/
url: https://data.vision.ee.ethz.ch/cvl/DIV2K/DIV2K_train_HR.zip
terms: For academic research. The photographs belong to their owners; see the source.
citation: 'Agustsson and Timofte. NTIRE 2017 Challenge on Single Image Super-Resolution: Dataset
  and Study. CVPR Workshops, 2017.'
layout: DIV2K_train_HR/0001.png and so on. They are stored at half size.
split: All are for training.
