description: The paper's rig, an Intel RealSense and a FLIR A65
cameras:
  - backend: realsense
    size: [1280, 720]
    rate_hz: 30
  - backend: genicam
    size: [640, 512]
    features:
      TemperatureLinearResolution: High  # 0.04 K a count, up to 382 °C; Low is 0.4 K
