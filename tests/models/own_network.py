"""The source of a user's network, which leaves a mark when it is imported."""

SOURCE = """
from pathlib import Path

from torch import nn

from mmsr.models.bicubic import Bicubic

Path(__file__).with_suffix(".ran").touch()


class MyNet(nn.Module):
    def __init__(self, scale, kernel=3):
        super().__init__()
        self.bicubic = Bicubic(scale)
        self.detail = nn.Conv2d(3, 1, kernel, padding="same")

    def forward(self, low, guide):
        return self.bicubic(low) + 0.1 * self.detail(guide)
"""
