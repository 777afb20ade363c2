"""The whole chain on the simulated rig. `run.py` lists the steps."""

from mmsr.demo.plan import DemoPlan
from mmsr.demo.run import DemoRun, run_demo

__all__ = ["DemoPlan", "DemoRun", "run_demo"]
