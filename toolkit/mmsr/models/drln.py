"""DRLN, the densely residual Laplacian network (Anwar and Barnes, 2020)."""

import torch
from torch import Tensor, nn

from mmsr.models.blocks import conv, residual_block
from mmsr.models.single_image import WIDTH, SingleImageNetwork


class Drln(SingleImageNetwork):
    """Cascades of dense modules: `short` cascades of three, then `long` cascades of four."""

    def __init__(self, scale: int = 8, short: int = 4, long: int = 2) -> None:
        body = nn.Sequential(*(_Cascade(length) for length in [3] * short + [4] * long))
        super().__init__(scale, body, upsampler_relu=True)


class _Cascade(nn.Module):
    """Each module's output joins a growing concatenation, which a convolution narrows again."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.dense = nn.ModuleList(_DenseModule() for _ in range(length))
        self.merges = nn.ModuleList(conv((index + 2) * WIDTH, WIDTH) for index in range(length))

    def forward(self, features: Tensor) -> Tensor:
        joined = merged = features
        for module, merge in zip(self.dense, self.merges, strict=True):
            joined = torch.cat([joined, module(merged)], dim=1)
            merged = merge(joined).relu()
        return features + merged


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
