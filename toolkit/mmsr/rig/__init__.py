"""Cameras, lenses, poses and `rig.yaml`."""

from mmsr.rig.camera import Camera
from mmsr.rig.description import Rig, Sensor
from mmsr.rig.trajectory import Trajectory

__all__ = ["Camera", "Rig", "Sensor", "Trajectory"]
