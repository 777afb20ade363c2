"""All that the examples hold, as mmsr's public readers give it, in values that JSON can hold."""

import hashlib

import numpy as np
import torch

from mmsr.data.cubes import CubesFile
from mmsr.data.pairs import PairsFile
from mmsr.models.weights import load_weights
from mmsr.rig import Rig
from mmsr.session import open_session

PAIR = "name thermal visible valid scene thermal_file split thermal_valid depth attributes"
CUBE = "name values full_scale scene split wavelengths_nm valid band_valid labelled low_resolution"


def plain(value):
    if not isinstance(value, np.ndarray):
        return value
    return [value.dtype.name, *value.shape, hashlib.sha256(value.tobytes()).hexdigest()[:16]]


def session(examples):
    found = open_session(examples / "session")
    readers = {
        "depth": found.depth_m,
        "visible": found.visible,
        "thermal": lambda index: found.thermal(index).values,
    }
    return {
        name: [[time_s, plain(read(i))] for i, time_s in enumerate(found.streams[name].times_s)]
        for name, read in readers.items()
    }


def rig(examples):
    found = Rig.load(examples / "session/rig.yaml")
    return {
        name: [
            *found.camera(name).size,
            *found.camera(name).rays()[[0, -1], [0, -1]].ravel().tolist(),
            *found.transform("thermal", name).ravel().tolist(),
            camera.time_offset_s,
            camera.metres_per_count or 0,
            camera.kelvin_per_count or 0,
        ]
        for name, camera in found.cameras.items()
    }


def pairs(examples):
    with PairsFile(examples / "pairs.h5") as file:
        return [{key: plain(getattr(pair, key)) for key in PAIR.split()} for pair in file]


def cubes(examples, keys=CUBE):
    with CubesFile(examples / "cubes.h5") as file:
        return [{key: plain(getattr(cube, key)) for key in keys.split()} for cube in file]


def guided_cubes(examples):
    return cubes(examples, f"{CUBE} guide")


READERS = {"session": session, "rig": rig, "pairs": pairs, "cubes": cubes}


def inputs(bands, scale):
    """A smooth 8×8 input, and a guide for it."""
    low = torch.arange(bands * 64.0).mul(0.7).sin().reshape(1, bands, 8, 8)
    guide = torch.arange(192.0 * scale**2).mul(0.3).sin().reshape(1, 3, 8 * scale, 8 * scale)
    return low, 0.5 + 0.4 * guide


def output(weights):
    network, card = load_weights(weights)
    with torch.no_grad():
        if card.architecture == "mmsr-spectral":
            return network(inputs(2, card.scale)[0]).numpy()
        return network(*inputs(1, card.scale)).numpy()
