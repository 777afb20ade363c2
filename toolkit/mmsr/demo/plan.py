"""How much the demo does."""

from pydantic import Field, PositiveFloat, PositiveInt

from mmsr.settings import Settings
from mmsr.simulate.recording import Simulation


class DemoPlan(Settings):
    """The demo's size.

    Attributes:
        rooms: at least one each for training, validation and test.
        seconds: the length of each room's recording.
        scale: of the cameras' resolutions, 1 being the paper's.
        steps: of training.
    """

    rooms: int = Field(default=6, ge=3)
    seconds: PositiveFloat = 1.5
    scale: PositiveFloat = 0.5
    steps: PositiveInt = 300

    def simulations(self) -> dict[str, Simulation]:
        """Each room's recording, by the name of its scene."""
        return {
            f"room-{seed}": Simulation(seed, self.seconds, self.scale)
            for seed in range(1, self.rooms + 1)
        }
