"""SwinFuSR, Swin transformers that fuse a thermal image with its guide (Arnold et al., 2024)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.blocks import conv, luma, padded, zeroed
from mmsr.models.descriptor import Descriptor, Memory, channels_last

WINDOW = 8
_SHIFT = WINDOW // 2
_SLOPE = 0.2
_CACHED = 64
"""How many windows a CPU takes at once in inference, so that their scores stay in its cache."""


class SwinFuSr(nn.Module):
    """Features of the bicubic thermal and of the guide's luma are extracted, fused and turned into
    detail, all at the output's resolution. The defaults are the authors' large network.

    Args:
        extraction, fusion, reconstruction: the number of Swin layers in each block of that stage.
        drop_path: the chance that training skips a branch of a stage's last layer. It rises from 0
            at the stage's first.
    """

    descriptor = Descriptor(
        "thermal", memory=Memory(high=6500), faster=channels_last, exports=False, cuda_graphs=True
    )

    def __init__(
        self,
        scale: int = 8,
        width: int = 60,
        heads: int = 6,
        extraction: Sequence[int] = (4, 4),
        fusion: Sequence[int] = (2, 2, 2),
        reconstruction: Sequence[int] = (4, 4, 4),
        drop_path: float = 0.1,
    ) -> None:
        super().__init__()
        if width % heads or not 0 <= drop_path < 1:
            raise ValueError("heads must divide width, and drop_path must be from 0 to below 1")

        def layers(block: list[float]) -> nn.ModuleList:
            return nn.ModuleList(
                SwinLayer(width, heads, index % 2 == 1, rate) for index, rate in enumerate(block)
            )

        def stage(depths: Sequence[int]) -> SwinStage:
            blocks = _drop_rates(depths, drop_path)
            return SwinStage([layer for block in blocks for layer in layers(block)], width)

        self.bicubic = Bicubic(scale)
        # As in the authors' code, both images share `shallow`, and all stages share `embedding`.
        self.shallow = nn.Sequential(*_activated(1, width // 2), *_activated(width // 2, width))
        self.embedding = nn.LayerNorm(width)
        self.extraction = nn.ModuleList(stage(extraction) for _ in range(2))
        self.fusion = nn.ModuleList(
            FusionBlock([layers(block) for _ in range(2)], [layers(block) for _ in range(2)])
            for block in _drop_rates(fusion, drop_path)
        )
        self.fusion_norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.merge = nn.Sequential(*_activated(2 * width, width))
        self.reconstruction = stage(reconstruction)
        self.output = nn.Sequential(
            *_activated(width, width // 2),
            *_activated(width // 2, width // 4),
            zeroed(conv(width // 4, 1)),
        )

    def forward(self, low: Tensor, guide: Tensor) -> Tensor:
        thermal = self.bicubic(low)
        images = [padded(image, WINDOW) for image in (thermal, luma(guide))]
        mask = _seam_mask(images[0])
        streams = [
            self.embedding(stage(self.embedding(self.shallow(image).movedim(1, -1)), mask))
            for image, stage in zip(images, self.extraction, strict=True)
        ]
        for block in self.fusion:
            streams = block(streams, mask)
        streams = [norm(each) for norm, each in zip(self.fusion_norms, streams, strict=True)]
        merged = self.merge(torch.cat(streams, -1).movedim(-1, 1)).movedim(1, -1)
        detail = self.output(self.reconstruction(self.embedding(merged), mask).movedim(-1, 1))
        return thermal + detail[..., : thermal.shape[2], : thermal.shape[3]]


class SwinStage(nn.Module):
    """Swin layers in sequence, and a normalisation."""

    def __init__(self, layers: Sequence[nn.Module], width: int) -> None:
        super().__init__()
        self.layers, self.norm = nn.ModuleList(layers), nn.LayerNorm(width)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            features = layer(features, mask)
        return self.norm(features)


class FusionBlock(nn.Module):
    """Attention-guided cross-domain fusion: each stream attends to itself, then to the other."""

    def __init__(self, within: Sequence[nn.ModuleList], across: Sequence[nn.ModuleList]) -> None:
        super().__init__()
        self.within, self.across = nn.ModuleList(within), nn.ModuleList(across)

    def forward(self, streams: Sequence[Tensor], mask: Tensor) -> list[Tensor]:
        thermal, guide = streams
        for first, second in zip(*self.within, strict=True):
            thermal, guide = first(thermal, mask), second(guide, mask)
        for first, second in zip(*self.across, strict=True):
            of_thermal, of_guide = first.norm(thermal), second.norm(guide)
            thermal, guide = first(thermal, mask, of_guide), second(guide, mask, of_thermal)
        return [thermal, guide]


class SwinLayer(nn.Module):
    """Attention within windows, then a perceptron, on N×H×W×width features (Liu et al., 2021)."""

    offsets: Tensor

    def __init__(self, width: int, heads: int, shifted: bool, drop_path: float) -> None:
        super().__init__()
        self.heads, self.shifted, self.drop_path = heads, shifted, drop_path
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = _linear(width, width), _linear(width, 2 * width)
        self.projection = _linear(width, width)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width), _linear(width, 2 * width), nn.GELU(), _linear(2 * width, width)
        )
        # Each head learns a bias for each offset between two pixels of a window.
        side = 2 * WINDOW - 1
        self.position_bias = nn.Parameter(0.02 * torch.randn(heads * side**2))
        places = (side * torch.arange(WINDOW)[:, None] + torch.arange(WINDOW)).flatten()
        self.register_buffer("offsets", places[:, None] - places + side**2 // 2, persistent=False)

    def forward(self, features: Tensor, mask: Tensor, other: Tensor | None = None) -> Tensor:
        """Keys and values come from `other`, which is already normalised, if it is given."""
        own, others = self._windows(features), None if other is None else self._windows(other)
        if self.training or features.device.type != "cpu":
            windows = self._update(own, others, mask)
        else:
            windows = torch.empty_like(own)
            for part in (slice(at, at + _CACHED) for at in range(0, len(mask), _CACHED)):
                attended = None if others is None else others[:, part]
                windows[:, part] = self._update(own[:, part], attended, mask[part])
        features = _joined(windows, features.shape[1])
        return features.roll((_SHIFT, _SHIFT), (1, 2)) if self.shifted else features

    def _windows(self, features: Tensor) -> Tensor:
        return _split(features.roll((-_SHIFT, -_SHIFT), (1, 2)) if self.shifted else features)

    def _update(self, windows: Tensor, others: Tensor | None, mask: Tensor) -> Tensor:
        normalised = self.norm(windows)
        keys_and_values = self.key_value(normalised if others is None else others).chunk(2, -1)
        query, key, value = (
            each.unflatten(-1, (self.heads, -1)).transpose(2, 3)
            for each in (self.query(normalised), *keys_and_values)
        )
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        scores += self.position_bias.view(self.heads, -1)[:, self.offsets].to(scores.dtype)
        if self.shifted:
            scores += mask.to(scores.dtype)
        mixed = (scores.softmax(-1) @ value).transpose(2, 3).flatten(3)
        windows = windows + self._dropped(self.projection(mixed))
        return windows + self._dropped(self.perceptron(windows))

    def _dropped(self, change: Tensor) -> Tensor:
        if not (self.training and self.drop_path):
            return change
        return change * nn.functional.dropout(
            torch.ones_like(change[:, :1, :1, :1]), self.drop_path
        )


def _split(features: Tensor) -> Tensor:
    """From N×H×W×width to N×windows×pixels×width."""
    blocks = features.unflatten(2, (-1, WINDOW)).unflatten(1, (-1, WINDOW))
    return blocks.transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _joined(windows: Tensor, height: int) -> Tensor:
    """The inverse of `_split`."""
    blocks = windows.unflatten(2, (WINDOW, WINDOW)).unflatten(1, (height // WINDOW, -1))
    return blocks.transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _seam_mask(images: Tensor) -> Tensor:
    """Added to the scores of shifted windows, windows×1×pixels×pixels, so that a pixel that has
    wrapped around the image ignores those of the opposite edge."""
    down, across = (
        torch.arange(side, device=images.device) >= side - _SHIFT for side in images.shape[2:]
    )
    regions = _split((2 * down[:, None] + across)[None, :, :, None])[0]
    return -100.0 * (regions != regions.mT)[:, None]


def _drop_rates(depths: Sequence[int], last: float) -> list[list[float]]:
    return [each.tolist() for each in torch.linspace(0, last, sum(depths)).split(list(depths))]


def _activated(inputs: int, outputs: int) -> list[nn.Module]:
    return [conv(inputs, outputs), nn.LeakyReLU(_SLOPE, inplace=True)]


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer
