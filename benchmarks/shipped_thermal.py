"""The shipped thermal model through `mmsr.upscale`: with good and bad guides, and on other cameras.

    python benchmarks/shipped_thermal.py PBVS.h5 [OTHER.h5...]

PBVS is scored on its test pairs, and any other dataset on all of its pairs. `network` is the
network alone, which never drops a guide. The rest of the checks are simulated.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

import mmsr
from mmsr.align import AlignSettings, align_session
from mmsr.bench import guides
from mmsr.capture.recorder import CaptureSettings, record
from mmsr.capture.simulated import SIMULATIONS, SimulatedSource
from mmsr.data.pairs import PairsFile
from mmsr.data.resize import enlarge, shrink
from mmsr.models.inference import tuned
from mmsr.models.shipped import shipped_weights
from mmsr.models.thermal import super_resolve
from mmsr.models.weights import load_weights
from mmsr.simulate.cameras import KELVIN_PER_COUNT
from mmsr.simulate.recording import EPOCH_S
from mmsr.train.metrics import psnr
from mmsr.train.thermal_example import ThermalExample


def score_pairs(path, scale, test_only):
    with PairsFile(path) as file:
        names = [info.name for info in file.infos() if info.split == "test" or not test_only]
        examples = [ThermalExample.from_pair(file[name], path.stem, scale) for name in names]
    network = tuned(load_weights(shipped_weights("mmsr-thermal", scale))[0])
    rng, rows = np.random.default_rng(0), []
    for other, own in zip(np.roll(examples, 1), examples, strict=True):
        given = {"its guide": own.guide, "none": 0 * own.guide}
        if test_only:
            given["dark"] = guides.darkened(own.guide, rng)
            given["shifted 4 px"] = guides.shifted(own.guide, 4)
            given["another scene's"] = guides.swapped(own.guide, other.guide)
        row = {"bicubic": own.psnr(enlarge(own.low, scale))}
        for label, guide in given.items():
            colour = guide.transpose(1, 2, 0) if guide.any() else None
            row[label] = own.psnr(mmsr.upscale(own.low, colour, scale=scale))
            if test_only:
                alone = super_resolve(network, own.low, guide, torch.device("cpu"))
                row[f"{label}, network"] = own.psnr(alone)
        rows.append(row)
    means = (f"{label} {np.mean([row[label] for row in rows]):.2f}" for label in rows[0])
    print(f"{path.stem} ×{scale}, {len(rows)} pairs, dB: {'; '.join(means)}")


def painted_edges(scale):
    """The most that paint on a wall of one temperature changes it, as a share of the range."""
    kelvin, plain = np.full((256, 320), 293.0), np.full((256, 320, 3), 170, np.uint8)
    kelvin[64:192, 24:96], plain[64:192, 24:96] = 308, 90
    painted = plain.copy()
    painted[40:110, 170:280], painted[150:156, 160:300], painted[180:230, 200:206] = 20, 255, 30
    low = shrink(kelvin, scale)
    added = mmsr.upscale(low, painted, scale=scale) - mmsr.upscale(low, plain, scale=scale)
    return np.abs(added[:, 150:]).max() / 15


def small_camera(folder, seconds=1.5):
    """PSNR of bicubic and of the model, from capture and alignment on, against the truth."""
    simulation, scores = SIMULATIONS["sim:lepton"], []
    with closing(SimulatedSource(simulation)) as source:
        record([source], folder, CaptureSettings(seconds=seconds))
    output = align_session(folder, settings=AlignSettings(guide_scale=4)).output
    with PairsFile(output / "pairs.h5") as file:
        for pair in file:
            truth = simulation.kelvin(float(pair.name) - EPOCH_S, 4)
            low = pair.thermal * KELVIN_PER_COUNT
            estimates = (enlarge(low, 4), mmsr.upscale(low, pair.visible, scale=4))
            scores.append([psnr(truth, estimate, np.ptp(truth)) for estimate in estimates])
    return np.mean(scores, axis=0)


if __name__ == "__main__":
    for scale in (8, 4):
        for place, dataset in enumerate(sys.argv[1:]):
            score_pairs(Path(dataset), scale, test_only=place == 0)
        print(f"painted edges at ×{scale}: {painted_edges(scale):.2%} of the range")
    with tempfile.TemporaryDirectory() as scratch:
        bicubic, ours = small_camera(Path(scratch) / "session")
    print(f"simulated 160×120 camera: bicubic {bicubic:.2f} dB, mmsr-thermal {ours:.2f} dB")
