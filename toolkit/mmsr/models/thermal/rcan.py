"""RCAN, the residual channel attention network (Zhang et al., 2018)."""

from dataclasses import replace

from torch import nn

from mmsr.models.blocks import ChannelAttention, Residual, conv, residual_block, zeroed
from mmsr.models.thermal.published import ENDS, substituted
from mmsr.models.thermal.single_image import WIDTH, SingleImageNetwork


def _published_name(layer: str, network: nn.Module) -> str:
    return substituted(layer, *ENDS, ("branch", "body"), ("gate", "conv_du"))


class Rcan(SingleImageNetwork):
    """Residual groups of residual blocks, each block with channel attention."""

    descriptor = replace(SingleImageNetwork.descriptor, published_name=_published_name)

    def __init__(
        self, scale: int = 8, groups: int = 10, blocks: int = 20, skip: bool = True
    ) -> None:
        body = nn.Sequential(*(_group(blocks) for _ in range(groups)), conv(WIDTH, WIDTH))
        super().__init__(scale, body, skip)


def _group(blocks: int) -> Residual:
    return Residual(
        *(residual_block(WIDTH, ChannelAttention(WIDTH)) for _ in range(blocks)),
        zeroed(conv(WIDTH, WIDTH)),
    )
