"""Thermal networks for people's own pictures: counts, °C or kelvin in, and the same out."""

import torch
from torch import Tensor, nn

from mmsr.models.mmsr_thermal import MmsrThermal
from mmsr.models.spots import SpotKeepingThermal


class Standardised(nn.Module):
    """A thermal network with the standardisation that `thermal.super_resolve` gives it.

    `measure` a whole 1×1×h×w picture once, and pass the result with each of its tiles.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def measure(self, low: Tensor, valid: Tensor | None = None) -> tuple[Tensor, ...]:
        """The mean and the deviation of the valid pixels."""
        values = low.flatten() if valid is None else low[valid]
        level = values[0]  # sums of raw counts would lose float32's digits
        mean = (values - level).mean()
        deviation = (values - level - mean).square().mean().sqrt()
        return level + mean, torch.clamp(deviation, min=1e-9)

    def forward(self, low: Tensor, guide: Tensor | None, *statistics: Tensor) -> Tensor:
        mean, deviation = statistics
        high = self.network(((low - mean) / deviation).float(), guide)
        return high.to(low.dtype) * deviation + mean


InOwnUnits = Standardised | SpotKeepingThermal


def in_own_units(network: nn.Module) -> InOwnUnits:
    """The form of a thermal network that `upscale` and `export` run."""
    return SpotKeepingThermal.of(network) if type(network) is MmsrThermal else Standardised(network)
