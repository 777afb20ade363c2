"""The gated U-Net's blocks, which both of our thermal networks are built from."""

from torch import Tensor, nn
from torch.nn import functional as F

from mmsr.models.blocks import conv, zeroed


class GatedBlock(nn.Module):
    """A residual block whose channels scale one another, as a guide's edges must be scaled."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), zeroed(conv(width, width))
        self.gate = zeroed(conv(width, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features).mul_(self.gate(features).sigmoid_()).relu_()
        return self.second(hidden).add_(features)


class CoarserLevel(nn.Module):
    """Blocks at half the size, whose result scales their input and adds to it."""

    def __init__(self, width: int, inner: int, *blocks: nn.Module) -> None:
        super().__init__()
        self.blocks = nn.Sequential(nn.Conv2d(width, inner, 3, stride=2, padding=1), *blocks)
        self.gain, self.added = zeroed(conv(inner, width, 1)), conv(inner, 4 * width, 1)

    def forward(self, features: Tensor) -> Tensor:
        coarse, (height, width) = self.blocks(features), features.shape[2:]
        gain = F.interpolate(1 + self.gain(coarse), scale_factor=2).to(features.dtype)
        added = F.pixel_shuffle(self.added(coarse), 2)[..., :height, :width]
        return added.addcmul_(features, gain[..., :height, :width])
