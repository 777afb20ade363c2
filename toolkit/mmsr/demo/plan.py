"""How much the demo does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat, PositiveInt

from mmsr.settings import Settings

if TYPE_CHECKING:
    from mmsr.simulate.boards import BoardSimulation
    from mmsr.simulate.recording import Simulation


class DemoPlan(Settings):
    """The demo's size.

    Attributes:
        views: of the calibration board.
        rooms: at least one each for training, validation and test.
        seconds: the length of each room's recording.
        scale: of the cameras' resolutions, 1 being the paper's.
        steps: of the thermal network's training.
        cube_steps: of the hyperspectral network's.
    """

    views: int = Field(default=14, ge=5)
    rooms: int = Field(default=4, ge=3)
    seconds: PositiveFloat = 1.0
    scale: PositiveFloat = 0.5
    steps: PositiveInt = 100
    cube_steps: PositiveInt = 50

    def boards(self) -> BoardSimulation:
        """The stills that the rig is calibrated from."""
        from mmsr.simulate.boards import BoardSimulation
        from mmsr.simulate.cameras import simulated_rig

        return BoardSimulation(rig=simulated_rig(self.scale), views=self.views)

    def simulations(self) -> dict[str, Simulation]:
        """Each room's recording, by the name of its scene."""
        from mmsr.simulate.recording import Simulation

        return {
            f"room-{seed}": Simulation(seed, self.seconds, self.scale)
            for seed in range(1, self.rooms + 1)
        }
