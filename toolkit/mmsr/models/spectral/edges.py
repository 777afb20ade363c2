"""The input that lets a cube network learn within a short run."""

from torch import Tensor, nn

from mmsr.models.blocks import high_pass

_GAIN = 16


class Edges(nn.Module):
    """Feeds a branch its input's amplified high frequencies, and scales its output back.

    Brightness otherwise swamps the gradients of the faint detail that is to be learned. It has no
    parameters, and when it is not `active` it changes nothing, as in the original networks.
    """

    def __init__(self, active: bool) -> None:
        super().__init__()
        self.active = active

    def forward(self, low: Tensor) -> Tensor:
        return _GAIN * high_pass(low) if self.active else low

    def restore(self, detail: Tensor) -> Tensor:
        """A branch's output in the units of the input."""
        return detail / _GAIN if self.active else detail
