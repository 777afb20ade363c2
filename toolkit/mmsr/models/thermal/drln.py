"""DRLN, the densely residual Laplacian network (Anwar and Barnes, 2020)."""

import re
from dataclasses import replace

import torch
from torch import Tensor, nn

from mmsr.models.blocks import conv, residual_block
from mmsr.models.thermal.published import substituted
from mmsr.models.thermal.single_image import WIDTH, SingleImageNetwork


def _published_name(layer: str, network: nn.Module) -> str:
    """The authors number modules, blocks and levels from 1, and modules across cascades."""
    if not (found := re.fullmatch(r"body\.(\d+)\.(dense|merges)\.(\d+)(.*)", layer)):
        return substituted(layer, ("^upsampler", "upsample.up.body"), ("^output", "tail"))
    before = list(network.get_submodule("body").children())[: int(found[1])]
    number = sum(len(list(each.get_submodule("dense").children())) for each in before)
    number += int(found[3]) + 1
    if found[2] == "merges":
        return f"c{number}.body.0"
    return f"b{number}" + substituted(
        re.sub(r"(?<=s\.)\d", lambda index: str(int(index[0]) + 1), found[4]),
        (r"blocks\.(\d)\.branch", r"r\1.body"),
        ("compress", "g.body.0"),
        (r"attention\.levels\.(\d)", r"ca.c\1.body.0"),
        (r"attention\.gate", "ca.c4.body.0"),
    )


class Drln(SingleImageNetwork):
    """Cascades of dense modules: `short` cascades of three, then `long` cascades of four.

    `as_published` wires them as the authors' code does, which their weights need. There, a
    cascade's concatenation starts from the last one's output before its skip, and the fifth module
    reads its cascade's input.
    """

    descriptor = replace(
        SingleImageNetwork.descriptor,
        published_name=_published_name,
        wiring={"skip": False, "as_published": True},
    )

    def __init__(
        self,
        scale: int = 8,
        short: int = 4,
        long: int = 2,
        skip: bool = True,
        as_published: bool = False,
    ) -> None:
        body = _Cascades([3] * short + [4] * long, as_published)
        super().__init__(scale, body, skip, upsampler_relu=True)


class _Cascades(nn.ModuleList):
    def __init__(self, lengths: list[int], as_published: bool) -> None:
        super().__init__(_Cascade(n, as_published and i == 1) for i, n in enumerate(lengths))
        self.as_published = as_published

    def forward(self, features: Tensor) -> Tensor:
        merged = features
        for cascade in self:
            merged = cascade(features, merged if self.as_published else features)
            features = features + merged
        return features


class _Cascade(nn.Module):
    """Each module's output joins a growing concatenation, which a convolution narrows again.
    If it is `forked`, its first two modules both read its input."""

    def __init__(self, length: int, forked: bool) -> None:
        super().__init__()
        self.forked = forked
        self.dense = nn.ModuleList(_DenseModule() for _ in range(length))
        self.merges = nn.ModuleList(conv((index + 2) * WIDTH, WIDTH) for index in range(length))

    def forward(self, features: Tensor, joined: Tensor) -> Tensor:
        for index, (module, merge) in enumerate(zip(self.dense, self.merges, strict=True)):
            joined = torch.cat([joined, module(features)], dim=1)
            if index or not self.forked:
                features = merge(joined).relu()
        return features


class _DenseModule(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(residual_block(WIDTH * factor) for factor in (1, 2, 4))
        self.compress = conv(8 * WIDTH, WIDTH, 1)
        self.attention = _LaplacianAttention()

    def forward(self, features: Tensor) -> Tensor:
        for block in self.blocks:
            features = torch.cat([features, block(features).relu()], dim=1)
        return self.attention(self.compress(features).relu())


class _LaplacianAttention(nn.Module):
    """Channel attention by dilated convolutions. On the 1×1 means only their centres act."""

    def __init__(self, narrow: int = 4) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Conv2d(WIDTH, narrow, 3, padding=gap, dilation=gap) for gap in (3, 5, 7)
        )
        self.gate = conv(3 * narrow, WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        means = features.mean(dim=(2, 3), keepdim=True)
        pyramid = torch.cat([level(means) for level in self.levels], dim=1).relu()
        return features * self.gate(pyramid).sigmoid()
