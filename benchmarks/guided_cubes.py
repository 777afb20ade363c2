"""Cubes with a guide: real pairs, flawed photos, real sensors, speed and memory.

python benchmarks/guided_cubes.py paris CUBE.npy GUIDE.npy   # both bands×H×W, on one grid
python benchmarks/guided_cubes.py photos CUBES.h5 RESPONSE.txt
python benchmarks/guided_cubes.py pan PAN.tif BAND.tif...    # georeferenced
python benchmarks/guided_cubes.py faithful CUBE[,GUIDE]...
python benchmarks/guided_cubes.py averaged CUBE...           # no guide
python benchmarks/guided_cubes.py speed
python benchmarks/guided_cubes.py memory                     # Linux
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np
import rasterio
from scipy.optimize import nnls

import mmsr
from mmsr.camera_response import broad_bands, read_camera_response
from mmsr.data.cubes import CubesFile
from mmsr.data.import_cubes.folders import find_cubes
from mmsr.data.resize import crop_to_multiple, enlarge, shrink
from mmsr.filters import fill_samples
from mmsr.formats.guide import open_guide
from mmsr.formats.images import encode_picture
from mmsr.formats.inputs import open_input
from mmsr.formats.source import ReadOptions
from mmsr.fusion.blur import Blur
from mmsr.fusion.classical import gsa, mtf_glp
from mmsr.fusion.filters import detail
from mmsr.inference.settings import UpscaleSettings
from mmsr.simulate.photos import Processing, as_photo
from mmsr.train.metrics import cube_scores

SCALE = 4
PHONES = {
    "sharpened": Processing(sharpening=1),
    "noise of 2 levels": Processing(noise=2),
    "noise of 6 levels": Processing(noise=6),
    "enlarged ×2": Processing(enlarged=2),
    "enlarged ×4": Processing(enlarged=4),
    "noise of 3, sharpened, enlarged ×1.5": Processing(3, 1, 1, 1.5),
}
main = click.Group(help=__doc__)


def report(name, truth, estimate):
    rows = (cube.reshape(len(cube), -1) / truth.max() for cube in (truth, estimate))
    scores = cube_scores(*rows, SCALE)
    print(f"{name:20} MPSNR {scores['mpsnr']:.2f} dB, SAM {scores['sam']:.2f}°")


def gain_db(estimate, baseline, truth):
    """In PSNR, averaged over the bands."""
    before, after = (np.square(cube - truth).mean(axis=(1, 2)) for cube in (baseline, estimate))
    return 10 * np.log10(before / after).mean()


def block_means(planes, scale):
    return Blur().shrinking(np.floor_divide(planes.shape[1:], scale), scale)(planes)


def brovey(low, guide):
    """GDAL's method. It takes one band, so it gets the guide's mean, and fitted weights."""
    pan = guide.mean(axis=0, keepdims=True)
    weights = nnls(low.reshape(len(low), -1).T, shrink(pan, SCALE).ravel())[0]
    with tempfile.TemporaryDirectory() as folder:
        for name, values, step in (("pan", pan, 1), ("low", low, SCALE)):
            shape = dict(zip(("count", "height", "width"), values.shape, strict=True))
            grid = {"transform": rasterio.Affine(step, 0, 100, 0, -step, 100), "crs": "EPSG:32631"}
            with rasterio.open(f"{folder}/{name}.tif", "w", dtype="float64", **shape, **grid) as f:
                f.write(values)
        options = [text for weight in weights for text in ("-w", str(weight))]
        files = ["pan.tif", "low.tif", "out.tif"]
        subprocess.run(["gdal_pansharpen.py", "-q", *options, *files], cwd=folder, check=True)
        with rasterio.open(f"{folder}/out.tif") as file:
            return file.read()


@main.command()
@click.argument("cube")
@click.argument("guide")
def paris(cube, guide):
    """The cube shrunk ×4 and restored. Its maximum is the peak."""
    truth, guide = np.load(cube).astype(float), np.load(guide).astype(float)
    low = shrink(truth, SCALE)
    down = Blur(bicubic=1).shrinking(low.shape[1:], SCALE)
    report("bicubic", truth, enlarge(low, SCALE))
    report("mmsr, no guide", truth, mmsr.upscale(low, scale=SCALE, band_axis=0))
    if shutil.which("gdal_pansharpen.py"):
        report("gdal_pansharpen", truth, brovey(low, guide))
    report("GSA", truth, gsa(low, guide, down))
    report("MTF-GLP", truth, mtf_glp(low, guide, down))
    report("mmsr", truth, mmsr.upscale(low, guide.transpose(1, 2, 0), band_axis=0))


@main.command()
@click.argument("dataset", type=Path)
@click.argument("response", type=Path)
@click.option("--scenes", help="Names with commas between. By default the test scenes.")
def photos(dataset, response, scenes):
    """What simulated phones' photos gain over no guide, beside what --check claims."""
    model, rows = mmsr.load_model(scale=SCALE), {name: [] for name in PHONES}
    settings = UpscaleSettings(scale=SCALE, kind="cube", reading=ReadOptions(band_axis=0))
    with CubesFile(dataset) as file, tempfile.TemporaryDirectory() as folder:
        cube, photo, output = (Path(folder, name) for name in ("low.npy", "photo.png", "high.npy"))
        for info in file.infos():
            if info.name not in scenes.split(",") if scenes else info.split != "test":
                continue
            truth = file.window(info.name, slice(None), slice(None)) / np.float32(info.full_scale)
            colours = read_camera_response(response).matrix(info.wavelengths_nm)
            low = shrink(truth, SCALE).astype(np.float32)
            light, alone = np.tensordot(truth, colours, (0, 1)), model(low, band_axis=0)
            np.save(cube, low)
            for name, processing in PHONES.items():
                photo.write_bytes(encode_picture(as_photo(light, processing), ".png"))
                run = mmsr.upscale_files(cube, output, photo, settings, check=True, overwrite=True)
                check = run.outputs[0].check
                claim = np.nan if check.guided_db is None else check.guided_db - check.unguided_db
                rows[name].append([gain_db(np.load(output), alone, truth), claim])
            print(info.name, np.round([own[-1] for own in rows.values()], 2).tolist(), flush=True)
    for name, own in rows.items():
        gains, claims = np.transpose(own)
        used = claims[np.isfinite(claims)]
        print(
            f"{name}: mean {gains.mean():+.2f} dB, worst {gains.min():+.2f}; {len(used)} of "
            f"{len(own)} used, for which the check claims {used.sum() / max(len(used), 1):+.2f}, "
            f"and prefers {np.sum((claims > 0) & (gains < 0))} that lose"
        )


@main.command()
@click.argument("guide", type=Path)
@click.argument("bands", nargs=-1)
def pan(guide, bands):
    """Bands and their panchromatic band, both averaged in blocks, then fused (Wald's protocol)."""
    sources = [mmsr.open_cube(path) for path in bands]
    cube = np.concatenate([source.read() for source in sources]).astype(float)
    fine = open_guide(guide, sources[0]).whole().transpose(2, 0, 1)
    coarse = block_means(fill_samples(fine, np.isfinite(fine)), fine.shape[1] // cube.shape[1])
    for scale in (2, 4):
        truth, seen = crop_to_multiple(cube, scale), crop_to_multiple(coarse, scale)
        low = block_means(truth, scale)
        down = Blur().shrinking(low.shape[1:], scale)
        regressed = mtf_glp(low, seen, down)
        regressed += Blur().enlarging(low.shape[1:], scale, 0)(low - down(regressed))
        ours = mmsr.upscale(low, seen[0], scale=scale, band_axis=0)
        theirs, ours = (gain_db(each, enlarge(low, scale), truth) for each in (regressed, ours))
        print(f"×{scale}: mmsr {ours:+.2f} dB; global regression, back-projected, {theirs:+.2f} dB")


@main.command()
@click.argument("inputs", nargs=-1)
def faithful(inputs):
    """The largest change of a band's mean, and how much of the finest texture is kept."""
    for given in inputs:
        path, *guide = map(Path, given.split(","))
        files = find_cubes(path, "cube").cubes[0].paths if path.is_dir() else [path]
        source = open_input(files, "cube", ReadOptions())
        values = source.read()
        valid = ~source.missing(values)
        if source.band_valid is not None:
            valid &= source.band_valid[:, None, None]
        bands = (valid & (values != 0)).any(axis=(1, 2))
        valid = valid[bands]
        low = fill_samples(values[bands], valid)
        with tempfile.TemporaryDirectory() as folder:
            settings = UpscaleSettings(kind="cube")
            output = Path(folder) if path.is_dir() else Path(folder, "high.tif")
            [made] = mmsr.upscale_files(path, output, *guide or [None], settings).outputs
            high = mmsr.open_cube(made.output).read()[bands]
        both = enlarge(low, made.scale), np.nan_to_num(high).astype(float)
        bicubic, ours = (np.where(valid, block_means(each, made.scale), low) for each in both)
        moved = np.abs((ours - low).sum(axis=(1, 2)) / (low * valid).sum(axis=(1, 2))).max()
        kept = [np.median(detail(c).std((1, 2)) / detail(low).std((1, 2))) for c in (ours, bicubic)]
        print(
            f"{path.name} ×{made.scale}{', guided' * made.guided}: means within {moved:.3%}; "
            f"keeps {kept[0]:.0%} of the texture, and bicubic {kept[1]:.0%}"
        )


@main.command()
@click.argument("cubes", nargs=-1)
def averaged(cubes):
    """With no guide, on inputs that are the mean of each 4×4 block."""
    for path in cubes:
        source = mmsr.open_cube(path)
        values = crop_to_multiple(source.read(), SCALE)
        valid = ~source.missing(values)
        truth = fill_samples(values, valid)[valid.any(axis=(1, 2))]
        low = block_means(truth, SCALE)
        print(Path(path).name)
        report("bicubic", truth, enlarge(low, SCALE))
        report("mmsr", truth, mmsr.upscale(low, scale=SCALE, band_axis=0))


def shares(side):
    """4×side×side: how much of each of four materials lies in a scene of discs."""
    rng, scene = np.random.default_rng(0), np.full((side, side, 4), 0.1, np.float32)
    for _ in range(side**2 // 400):
        centre, radius = rng.integers(side, size=2).tolist(), int(rng.integers(3, 24))
        cv2.circle(scene, centre, radius, rng.uniform(0, 0.25, 4).tolist(), -1)
    return cv2.GaussianBlur(scene, (0, 0), 0.8).transpose(2, 0, 1)


def simulated(bands, side, scale=SCALE):
    """The materials' spectra and shares, the cube, and its photo."""
    spectra = np.exp(-np.square(np.linspace(0, 3, bands)[:, None] - np.arange(4)))
    scene = shares(side * scale)
    photo = as_photo(np.tensordot(scene, broad_bands(bands) @ spectra, (0, 1)))
    return spectra, scene, np.tensordot(spectra, shrink(scene, scale), 1), photo


@main.command()
def speed():
    """A simulated 31×128×128 cube at ×4, with a photo that must be registered."""
    *_, low, photo = simulated(31, 128)
    started = time.process_time()
    upscale = mmsr.upscale
    print(f"importing torch, numba and the rest: {time.process_time() - started:.2f} s of CPU")
    for name, guide in (("photo", photo), ("no guide", None)):
        times = []
        for _ in range(4):
            started = np.array([time.process_time(), time.perf_counter()])
            upscale(low, guide, scale=SCALE, band_axis=0)
            times.append([time.process_time(), time.perf_counter()] - started)
        cpu, wall = np.median(times[1:], axis=0)
        print(
            f"{name}: {cpu:.2f} s of CPU, {wall:.2f} s in all; "
            f"at first {times[0][0]:.2f} s of CPU, {times[0][1]:.2f} s in all"
        )


@main.command()
@click.option("--bands", default=128)
@click.option("--side", default=250, help="Of the input, in pixels.")
@click.option("--scale", default=8)
def memory(bands, side, scale):
    """A simulated float64 cube and its photo, under a 2 GB cap (RLIMIT_DATA)."""
    spectra, scene, low, photo = simulated(bands, side, scale)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/low.npy", low)
        Path(folder, "photo.png").write_bytes(encode_picture(photo, ".png"))
        command = "upscale low.npy --as cube --band-axis 0 --guide photo.png -o high.npy"
        subprocess.run(
            [sys.executable, "-m", "mmsr", *command.split()],
            cwd=folder,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2),
        )
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        high = np.load(f"{folder}/high.npy", mmap_mode="r")
        squared = np.square(high[bands // 2] - np.tensordot(spectra[bands // 2], scene, 1))
        lines = np.sqrt([squared.mean(axis=0)[16:-16], squared.mean(axis=1)[16:-16]])
        print(
            f"output {high.nbytes / 1e9:.2f} GB, peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU. RMS error of the middle band's rows "
            f"and columns: median {np.median(lines):.5f}, worst {lines.max():.5f}"
        )


if __name__ == "__main__":
    main()
