description: An Intel RealSense and a radiometric FLIR Lepton on a PureThermal board
cameras:
  - backend: realsense
  - backend: usb
    model: lepton
    features:
      kelvin_per_count: 0.01  # with TLinear on; a Lepton 3.0 has none, so leave this out
