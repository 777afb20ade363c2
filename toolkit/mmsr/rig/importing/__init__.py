"""Other tools' calibration files into `rig.yaml`: one file a format, joined by `combine.py`."""
