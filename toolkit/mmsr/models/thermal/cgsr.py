"""CGSR, correlation-guided super-resolution. A reconstruction from its general idea."""

import torch
from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import luma
from mmsr.models.descriptor import Descriptor, Memory
from mmsr.models.thermal.guided_filter import guided_filter
from mmsr.models.windows import edge_mean


class Cgsr(nn.Module):
    """Bicubic, then a guided filter wherever guide and thermal correlate. It learns nothing.

    Args:
        radius: of the window, in low-resolution pixels.
        threshold: the correlation, of either sign, above which the filter is applied.
        epsilon: the guided filter's regulariser, a variance of luma in [0, 1].
    """

    descriptor = Descriptor("thermal", memory=Memory(high=150))

    def __init__(
        self, scale: int = 8, radius: float = 0.25, threshold: float = 0.7, epsilon: float = 1e-4
    ) -> None:
        super().__init__()
        if radius <= 0 or epsilon <= 0 or not 0 <= threshold <= 1:
            raise ValueError("radius and epsilon must be positive, and threshold from 0 to 1")
        self.bicubic = Bicubic(scale)
        self.radius_px = max(1, round(radius * scale))
        self.threshold, self.epsilon = threshold, epsilon

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        thermal, side = self.bicubic(low), 2 * self.radius_px + 1
        fit = guided_filter(thermal, luma(guide), side, self.epsilon)
        variance = (edge_mean(thermal**2, side) - fit.image_mean**2).clamp(min=1e-6)
        correlated = fit.covariance**2 > self.threshold**2 * variance * fit.guide_variance
        return torch.lerp(thermal, fit.output, edge_mean(correlated.float(), side))
