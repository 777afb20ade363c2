"""From a camera rig to an aligned dataset, a super-resolution model and a benchmark table."""

__version__ = "0.1.0"
