"""CGSR, correlation-guided super-resolution. A reconstruction from its general idea."""

import torch
from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import luma
from mmsr.models.descriptor import Descriptor, Memory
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
        thermal, light = self.bicubic(low), luma(guide)
        thermal_mean, light_mean = self._mean(thermal), self._mean(light)
        thermal_variance = (self._mean(thermal**2) - thermal_mean**2).clamp(min=1e-6)
        light_variance = (self._mean(light**2) - light_mean**2).clamp(min=1e-6)
        covariance = self._mean(thermal * light) - thermal_mean * light_mean
        slope = covariance / (light_variance + self.epsilon)
        filtered = self._mean(slope) * light + self._mean(thermal_mean - slope * light_mean)
        correlated = covariance**2 > self.threshold**2 * thermal_variance * light_variance
        return torch.lerp(thermal, filtered, self._mean(correlated.float()))

    def _mean(self, picture: Tensor) -> Tensor:
        return edge_mean(picture, 2 * self.radius_px + 1)
