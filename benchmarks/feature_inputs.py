"""The inputs of `features.py`. Each writes `size` units of work into the current folder.

The seeds are used nowhere else, so no method was tuned on these scenes.
"""

import pickle
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from bag_writer import write_bag
from feature_list import BAG_FRAMES, BOARDS, CUBE_SIDE, FILES, PAIRS, PHOTOS, WALK_S, side
from prepared_source import PreparedSource

import mmsr
from mmsr.bench.exchange import export_inputs
from mmsr.data.split_file import split_file
from mmsr.formats.images import encode_picture
from mmsr.outputs.atomic import write_bytes
from mmsr.simulate import cameras
from mmsr.simulate.boards import BoardSimulation
from mmsr.simulate.recording import EPOCH_S, Simulation

SEED = 7100


def nothing(size):
    pass


def frames(size):
    """A live source's frames at the paper's resolutions."""
    Path("source.pickle").write_bytes(pickle.dumps(_prepared()))


def bag(size, kind, images):
    with write_bag(Path("walk.bag"), kind) as writer:
        writer.rig(Simulation(SEED).rig)
        prepared = _prepared().prepared
        for index in range(BAG_FRAMES * size):
            for stream, picture in prepared[index % len(prepared)].items():
                writer.frame(stream, EPOCH_S + index / 30, picture, images == "compressed")


def boards(size):
    BoardSimulation(rig=cameras.simulated_rig(0.5), seed=SEED, views=BOARDS * size).record("boards")


def session(size):
    Simulation(SEED, WALK_S * size, scale=0.5).record("walk")


def photos(size):
    """Thermal pictures, and the colour camera's own wider photos from beside them."""
    for index in range(PHOTOS * size):
        simulation = Simulation(SEED + index // 4, scale=0.5, thermal_size=(160, 120))
        for stream, suffix in (("thermal", "png"), ("visible", "jpg")):
            _write(f"shots/{stream}/{index}.{suffix}", simulation.frame(stream, index % 4))


def copies(size):
    """The same pictures over and over, since a network's work depends on what they show."""
    for index in range(PHOTOS * size):
        simulation = Simulation(SEED + index % PHOTOS, thermal_size=(160, 120))
        _write(f"thermal/{index}.png", simulation.frame("thermal", 0))


def picture(size):
    """One thermal picture, and a guide four times as large."""
    width, height = side(160, size), side(120, size)
    simulation = Simulation(SEED, thermal_size=(width, height))
    _write("thermal.tif", simulation.frame("thermal", 0).astype(np.float32))
    _write("guide.jpg", _guide(simulation, 0, 4))


def pairs(size):
    """Aligned 320×256 pairs as folders, a dataset, a split one, and a program's outputs for it."""
    for index in range(PAIRS * size):
        scene, simulation = f"source/room-{index // 2}", Simulation(SEED + index // 2, scale=0.5)
        thermal, guide = _pair(simulation, index % 2)
        _write(f"{scene}/thermal/{index}.png", thermal)
        _write(f"{scene}/visible/{index}.jpg", guide)
    mmsr.import_pairs("source", "pairs.h5")
    split_file("pairs.h5", "split.h5")
    export_inputs("1", "split.h5", "inputs")
    for file in Path("inputs/low").iterdir():
        low = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        _write(f"outputs/{file.name}", cv2.resize(low, None, fx=8, fy=8))


def thermal_files(size, suffix):
    """640×512 files of temperatures."""
    celsius = _prepared().prepared[0]["thermal"] * np.float32(0.04) - np.float32(273.15)
    first = Path(f"0.{suffix}")
    np.savetxt(first, celsius, "%.2f", ",") if suffix == "csv" else _write(first, celsius)
    for index in range(1, FILES * size):
        Path(f"{index}.{suffix}").hardlink_to(first)


def cube(size):
    """A 31-band ENVI cube, and a photo four times as large."""
    length = side(CUBE_SIDE, size)
    photo = _guide(Simulation(SEED, thermal_size=(length, length)), 0, 4)
    _write("guide.png", photo)
    _write_cube(cv2.resize(photo, (length, length), interpolation=cv2.INTER_AREA), 31)


def large_cube(size):
    """A 128-band ENVI cube of 17 MB for each unit."""
    photo = _prepared().prepared[0]["visible"]
    _write_cube(cv2.resize(photo, (side(256, size), side(256, size))), 128)


@cache
def _prepared():
    return PreparedSource(Simulation(SEED), 4)


def _pair(simulation, time_s):
    return simulation.frame("thermal", time_s), _guide(simulation, time_s, 1)


def _guide(simulation, time_s, scale):
    rays = simulation.rig.camera("thermal").scaled(scale).rays()
    colour = simulation.scene.colour(simulation.view("thermal", time_s, rays))
    return cameras.colour_levels(colour, np.random.default_rng(SEED))


def _write(path, values):
    write_bytes(Path(path), encode_picture(values, Path(path).suffix), sync=False)


def _write_cube(colour, bands):
    wavelengths_nm, rng = np.linspace(400, 700, bands), np.random.default_rng(SEED)
    pigments = np.exp(-(((wavelengths_nm[:, None] - [620, 540, 450]) / 60) ** 2))
    with Path("cube.img").open("wb") as file:
        for pigment in pigments.astype(np.float32):
            noise = 20 * rng.standard_normal(colour.shape[:2], np.float32)
            file.write((500 + 100 * (colour @ pigment) + noise).astype("<u2").data)
    Path("cube.hdr").write_text(
        f"ENVI\nsamples = {colour.shape[1]}\nlines = {colour.shape[0]}\nbands = {bands}\n"
        "data type = 12\ninterleave = bsq\nbyte order = 0\nwavelength units = Nanometers\n"
        f"wavelength = {{{', '.join(f'{each:.1f}' for each in wavelengths_nm)}}}\n"
    )
