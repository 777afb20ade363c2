"""Trained networks rearranged for speed, with the same output."""

import copy
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from mmsr.models.spectral.gdrrn import Gdrrn
from mmsr.models.spectral.hsisr import Hsisr
from mmsr.models.spectral.mmsr_spectral import MmsrSpectral
from mmsr.models.spectral.sspsr import Sspsr
from mmsr.models.thermal.flmfrn import FlMfrn
from mmsr.models.thermal.mmsr_thermal import MmsrThermal
from mmsr.models.thermal.mmsr_thermal_2 import MmsrThermal2
from mmsr.models.thermal.single_image import SingleImageNetwork
from mmsr.models.thermal.upsampler import FoldedUpsampler, Upsampler


@torch.no_grad()
def tuned(network: nn.Module) -> nn.Module:
    """A copy for inference alone. Count parameters and save weights from the original.

    FL-MFRN's batch normalisation and upsampler are folded into convolutions. Built-in 2-D
    networks become channels-last; others keep their layout, on which their code may depend.
    """
    network = copy.deepcopy(network).eval()
    if isinstance(network, FlMfrn):
        for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
            _fold_batch_norms(layers)
        if isinstance(network.upsampler, Upsampler):
            network.add_module("upsampler", FoldedUpsampler(network.upsampler))
    if isinstance(
        network,
        FlMfrn
        | SingleImageNetwork
        | MmsrThermal
        | MmsrThermal2
        | MmsrSpectral
        | Hsisr
        | Sspsr
        | Gdrrn,
    ):
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.requires_grad_(False)


def _fold_batch_norms(layers: nn.Sequential) -> None:
    for index, (conv, norm) in enumerate(pairwise(list(layers))):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
