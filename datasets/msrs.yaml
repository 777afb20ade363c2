title: 'MSRS: 1,444 of MFNet''s pairs, with enhanced thermal contrast'
kind: pairs
source: https://github.com/Linfeng-Tang/MSRS
instructions: Clone the source, or download it as a zip file.
terms: No licence is known to us. Check the source's terms, and ask its makers before any
  use beyond research.
citation: 'Tang, Yuan, Zhang, Jiang and Ma. PIAFusion: A progressive infrared and visible
  image fusion network based on illumination aware. Information Fusion, 2022.'
layout: train/ and test/, each with ir/ and vi/. The folder detection/ is left out.
split: Its own train and test. It shares its views with MFNet, so do not train on one and
  test on the other.
