title: Camera spectral sensitivities, for the paper profile's consistency loss
kind: response
source: http://www.gujinwei.org/research/camspec/
url: http://www.gujinwei.org/research/camspec/camspec_database.txt
terms: Reported as CC BY-NC-SA 4.0, so not for commercial use. Check the source.
citation: Jiang, Liu, Gu and Süsstrunk. What is the Space of Spectral Sensitivity Functions
  for Digital Color Cameras? WACV, 2013.
layout: For each camera, its name and three lines of 33 numbers, from 400 to 720 nm.
