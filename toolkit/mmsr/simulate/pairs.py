"""Perfectly aligned pairs, for a benchmark that is given no data."""

from pathlib import Path

import numpy as np

from mmsr.data.pairs import Pair, write_pairs
from mmsr.progress import Progress, silent
from mmsr.simulate import cameras
from mmsr.simulate.recording import Simulation

SCENES, VIEWS = 12, 4


def simulate_pairs(path: Path, *, seed: int = 0, progress: Progress = silent) -> None:
    """Write 320×256 pairs of several rooms, the guide seen from the thermal camera itself."""
    with write_pairs(path, simulated=True, seed=seed) as writer:
        for room in range(SCENES):
            simulation = Simulation(seed=seed * SCENES + room, scale=0.5)
            rng = np.random.default_rng([seed, room])
            for view in range(VIEWS):
                time_s = 0.9 * view
                colour = simulation.scene.colour(simulation.view("thermal", time_s))
                pair = Pair(
                    f"room-{room:02d}-{view}",
                    thermal=simulation.frame("thermal", time_s),
                    visible=cameras.colour_levels(colour, rng),
                    valid=np.ones(colour.shape[:2], bool),
                    scene=f"room-{room:02d}",
                    attributes={"kelvin_per_count": cameras.KELVIN_PER_COUNT, "simulated": True},
                )
                writer.add(pair)
            progress("Simulating pairs", room + 1, SCENES)
