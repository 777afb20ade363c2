description: An Intel RealSense and a FLIR Boson, in uncalibrated counts
cameras:
  - backend: realsense
  - backend: usb
    model: boson
