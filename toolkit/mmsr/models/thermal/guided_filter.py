"""The guided filter (He, Sun and Tang, 2013), as a baseline that learns nothing."""

from typing import NamedTuple

from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import luma
from mmsr.models.descriptor import Descriptor, Memory
from mmsr.models.windows import edge_mean


class Filtered(NamedTuple):
    """The filter's `output`, and the statistics of each pixel's window that it rests on."""

    output: Tensor
    image_mean: Tensor
    guide_variance: Tensor
    covariance: Tensor


def guided_filter(image: Tensor, guide: Tensor, side: int, epsilon: float) -> Filtered:
    """Fit `image` as a linear function of a one-channel `guide` in each window of this side, and
    average the fits that cover each pixel."""
    image_mean, guide_mean = edge_mean(image, side), edge_mean(guide, side)
    guide_variance = (edge_mean(guide**2, side) - guide_mean**2).clamp(min=1e-6)
    covariance = edge_mean(image * guide, side) - image_mean * guide_mean
    slope = covariance / (guide_variance + epsilon)
    output = edge_mean(slope, side) * guide + edge_mean(image_mean - slope * guide_mean, side)
    return Filtered(output, image_mean, guide_variance, covariance)


class GuidedFilter(nn.Module):
    """Bicubic, then the guided filter with the guide's luma.

    Args:
        radius: of the window, in low-resolution pixels.
        epsilon: the regulariser, a variance of luma in [0, 1].
    """

    descriptor = Descriptor("thermal", memory=Memory(high=150))

    def __init__(self, scale: int = 8, radius: float = 0.25, epsilon: float = 1e-3) -> None:
        super().__init__()
        if radius <= 0 or epsilon <= 0:
            raise ValueError("radius and epsilon must be positive")
        self.bicubic = Bicubic(scale)
        self.side, self.epsilon = 2 * max(1, round(radius * scale)) + 1, epsilon

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        return guided_filter(self.bicubic(low), luma(guide), self.side, self.epsilon).output
