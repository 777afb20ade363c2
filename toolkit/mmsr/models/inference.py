"""Trained networks rearranged for speed, with the same output."""

import copy

import torch
from torch import nn

from mmsr.models.descriptor import descriptor_of


@torch.no_grad()
def tuned(network: nn.Module) -> nn.Module:
    """A copy in its descriptor's `faster` form, for inference alone.

    Count parameters and save weights from the original.
    """
    network = copy.deepcopy(network).eval()
    if faster := descriptor_of(network).faster:
        faster(network)
    return network.requires_grad_(False)
