"""What one would write in place of each feature, with none of its checks or reports.

A docstring is the peer's name in the table. Libraries are imported late, so that they do not count
towards a feature's memory.
"""

import pickle
from pathlib import Path

import cv2
import h5py
import numpy as np
from feature_list import LIVE_S, SIMULATED_S, STEPS


def write_simulation(size):
    """The simulator and `cv2.imwrite`."""
    from mmsr.capture.simulated import SIMULATIONS
    from mmsr.simulate.recording import STREAMS

    for index in range(round(30 * SIMULATED_S * size)):
        for stream in STREAMS:
            _write_frame(f"{stream}{index}", SIMULATIONS["sim"].frame(stream, index / 30))


def write_frames(size):
    """`cv2.imwrite`."""
    prepared = pickle.loads(Path("source.pickle").read_bytes()).prepared
    for index in range(round(30 * LIVE_S * size)):
        for stream, picture in prepared[index % len(prepared)].items():
            _write_frame(f"{stream}{index}", picture)


def convert_bag(size):
    """rosbags and OpenCV."""
    from bag_writer import STORES
    from rosbags import rosbag1, rosbag2

    ros1 = Path("walk.bag").is_file()
    read = STORES[ros1].deserialize_ros1 if ros1 else STORES[ros1].deserialize_cdr
    with (rosbag1 if ros1 else rosbag2).Reader(Path("walk.bag")) as bag:
        images = [each for each in bag.connections if each.msgtype.endswith("Image")]
        for index, (connection, _, content) in enumerate(bag.messages(images)):
            message = read(content, connection.msgtype)
            if hasattr(message, "format"):
                header = 12 * ("compressedDepth" in message.format)
                picture = cv2.imdecode(message.data[header:], cv2.IMREAD_UNCHANGED)
            elif message.encoding == "rgb8":
                rgb = message.data.reshape(message.height, message.width, 3)
                picture = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
            else:
                picture = message.data.view(np.uint16).reshape(message.height, message.width)
            _write_frame(index, picture)


def calibrate(size):
    """OpenCV's corners and `calibrateCamera`."""
    from alignment_measures import board_corners

    points = np.float32([(x, y, 0) for y in range(6) for x in range(8)])
    for camera in ("thermal", "visible"):
        greys = [_grey(_read(file)) for file in Path("boards", camera).iterdir()]
        found = [each for grey in greys if (each := board_corners(grey, (8, 6))) is not None]
        cv2.calibrateCamera([points] * len(found), found, greys[0].shape[::-1], None, None)


def slam(size):
    """Open3D's `slam.Model`."""
    import open3d
    from alignment_speed import open3d_slam

    from mmsr.session import open_session

    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    session = open_session("walk")
    open3d_slam(session, len(session.streams["depth"]))


def match_picture(size):
    """SIFT and RANSAC."""
    from registration_peers import sift

    sift(_read("thermal.tif"), _read("guide.jpg"))


def match_folder(size):
    """SIFT and RANSAC."""
    from registration_peers import sift

    for file in Path("shots/thermal").iterdir():
        sift(_read(file), _read(f"shots/visible/{file.stem}.jpg"))


def store_pairs(size):
    """`cv2.imread` and h5py."""
    with h5py.File("out/pairs.h5", "w") as file:
        for path in Path("source").glob("*/*/*"):
            file[str(path)] = _read(path)


def read_cube(size):
    """Spectral Python."""
    from spectral import envi

    return np.array(envi.open("cube.hdr").open_memmap(interleave="bsq"))


def store_cube(size):
    """Spectral Python and h5py."""
    with h5py.File("out/cubes.h5", "w") as file:
        file["cube"] = read_cube(size)


def describe_pairs(size):
    """h5py and each picture's ORB features, with no matching."""
    for thermal, _ in _stored_pairs().values():
        cv2.ORB.create().detectAndCompute(_grey(thermal), None)


def write_pairs(size):
    """h5py and `cv2.imwrite`."""
    for name, pictures in _stored_pairs().items():
        for index, picture in enumerate(pictures):
            cv2.imwrite(f"out/{name}-{index}.png", picture)


def read_tiffs(size):
    """tifffile."""
    from tifffile import imread

    for file in Path().glob("*.tif"):
        imread(file)


def read_tables(size):
    """`numpy.loadtxt`."""
    for file in Path().glob("*.csv"):
        np.loadtxt(file, delimiter=",")


def enlarge_picture(size):
    """The bare network."""
    cv2.imwrite("out/sharp.tif", _network("mmsr-thermal")(_read("thermal.tif")[None])[0])


def enlarge_guided(size):
    """The bare network, with no registration."""
    high = _network("mmsr-thermal")(_read("thermal.tif")[None], _read("guide.jpg"))
    cv2.imwrite("out/sharp.tif", high[0])


def enlarge_folder(size):
    """The bare network."""
    network = _network("mmsr-thermal")
    for file in Path("thermal").iterdir():
        cv2.imwrite(f"out/{file.name}", network(_read(file)[None])[0].astype(np.uint16))


def enlarge_cube(size):
    """The bare network, to a raw file."""
    _network("mmsr-spectral")(read_cube(size)).astype(np.uint16).tofile("out/sharp.img")


def fuse_cube(size):
    """MTF-GLP, on mmsr's registration."""
    from mmsr.bench.kinds.guided_cubes import FUSIONS

    low, guide = read_cube(size).astype(np.float32), _read("guide.png")
    FUSIONS["mtf-glp"](4).fuse(low, guide, "cpu").astype(np.uint16).tofile("out/sharp.img")


def train(size):
    """A plain loop, with no validation."""
    from types import SimpleNamespace

    from training_speed import plain_loop

    from mmsr.train.recipe import load_recipe

    examples = [
        SimpleNamespace(truth=thermal, guide=guide.transpose(2, 0, 1))
        for thermal, guide in _stored_pairs("train").values()
    ]
    plain_loop(examples, load_recipe("fl-mfrn").training("quick"), STEPS * size, "cpu")


def score(size):
    """scikit-image, with no search for leaks."""
    for name, (thermal, _) in _stored_pairs("test").items():
        low = _read(f"inputs/low/{name}.tif")
        for estimate in (_read(f"outputs/{name}.tif"), _bicubic(low)):
            _compare(thermal, estimate)


def bench(size):
    """The bare network and scikit-image."""
    network = _network("mmsr-thermal", 8)
    for name, (thermal, guide) in _stored_pairs("test").items():
        low = _read(f"inputs/low/{name}.tif")
        for estimate in (network(low[None], guide)[0], _bicubic(low)):
            _compare(thermal, estimate)


def export(size):
    """`torch.onnx.export` of the bare network."""
    import torch

    from mmsr.models.shipped import shipped_weights
    from mmsr.models.weights import load_weights

    network = load_weights(shipped_weights("mmsr-spectral", 4))[0]
    free = [dict.fromkeys((1, 2, 3), torch.export.Dim.DYNAMIC)]
    example = (torch.rand(1, 5, 19, 23),)
    torch.onnx.export(network, example, "out/model.onnx", dynamic_shapes=free, verbose=False)


def _read(file):
    return cv2.imread(str(file), cv2.IMREAD_UNCHANGED)


def _write_frame(name, picture):
    cv2.imwrite(f"out/{name}.{'jpg' if picture.ndim == 3 else 'png'}", picture)


def _grey(picture):
    picture = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    return cv2.normalize(picture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def _bicubic(low):
    return cv2.resize(low, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)


def _stored_pairs(split=None):
    with h5py.File("split.h5", locking=False) as file:
        return {
            name: (pair["thermal"][()], pair["visible"][()])
            for name, pair in file["pairs"].items()
            if split in (None, pair.attrs.get("split"))
        }


def _compare(truth, estimate):
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    truth, estimate, span = truth.astype(float), estimate.astype(float), float(np.ptp(truth))
    peak_signal_noise_ratio(truth, estimate, data_range=span)
    structural_similarity(truth, estimate, data_range=span, gaussian_weights=True)


def _network(name, scale=4):
    """From bands×h×w values and an H×W×3 guide, in one pass with no tiles."""
    import torch

    from mmsr.models.shipped import shipped_weights
    from mmsr.models.weights import load_weights

    network = load_weights(shipped_weights(name, scale))[0]

    @torch.no_grad()
    def enlarge(low, guide=None):
        low = torch.from_numpy(low.astype(np.float32))[None]
        guide = None if guide is None else torch.from_numpy(guide).permute(2, 0, 1)[None] / 255
        return (network((low - low.mean()) / low.std(), guide) * low.std() + low.mean())[0].numpy()

    return enlarge
