"""How a hand moves a rig."""

from dataclasses import dataclass

import numpy as np

from mmsr.rig.pose import pose_from_twist


@dataclass(frozen=True)
class Motion:
    """A sum of sines on each of a twist's six numbers. The arrays are K×6."""

    rest: np.ndarray
    amplitude: np.ndarray
    frequency_hz: np.ndarray
    phase: np.ndarray

    def pose(self, time_s: np.ndarray | float) -> np.ndarray:
        """World from depth camera."""
        angle = 2 * np.pi * self.frequency_hz * np.asarray(time_s)[..., None, None] + self.phase
        return pose_from_twist(self.rest + (self.amplitude * np.sin(angle)).sum(axis=-2))


def hand_held(seed: int, *, pace: float = 1.0, sliding: bool = False) -> Motion:
    """A sweep that pans at up to 30°/s, with the sway and tremor of an arm on top.

    `pace` multiplies every speed; 0 is a tripod. `sliding` trades the pan for sideways travel.
    """
    rng = np.random.default_rng([seed, 3])
    frequency = np.array([[0.22], [0.9], [4.0]]) * rng.uniform(0.8, 1.25, (3, 6))
    sweep = [0.25, 0.06, 0.08, 6, 30 / (2 * np.pi * frequency[0, 4]), 4]
    if sliding:
        sweep = [0.4, 0.1, 0.03, 1, 1, 2]
    amplitude = np.array([sweep, [0.008] * 3 + [0.7] * 3, [0.0003] * 3 + [0.05] * 3])
    amplitude[:, 3:] = np.radians(amplitude[:, 3:])
    rest = np.zeros(6) if sliding else np.array([0, 0, 0.05, np.radians(-11), 0, 0])
    return Motion(rest, amplitude, frequency * pace, rng.uniform(0, 2 * np.pi, (3, 6)))
