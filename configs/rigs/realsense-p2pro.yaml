description: An Intel RealSense and an InfiRay P2 Pro or Topdon TC001
cameras:
  - backend: realsense
  - backend: usb
    model: p2pro
