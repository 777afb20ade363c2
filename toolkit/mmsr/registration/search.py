"""The global search: correlate the features for every scale, turn and mirroring, by FFT."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import fft

from mmsr.registration.geometry import Size, distance_px, rescaling, translation
from mmsr.registration.pyramid import COARSE, Pyramid

VIEWS = np.geomspace(0.68, 3.2, 29)
"""How many times wider than the thermal picture the photo may see."""
TURNS = np.radians(np.linspace(-15, 15, 9))
_QUARTER, _MIRROR = np.array([[0.0, -1], [1, 0]]), np.diag([-1.0, 1])
UPRIGHT = [np.eye(2)]
TURNED = [
    np.linalg.matrix_power(_QUARTER, quarters) @ np.linalg.matrix_power(_MIRROR, mirrored)
    for quarters in range(4)
    for mirrored in range(2)
][1:]
"""The seven other ways in which a photo may be turned and mirrored."""
_OVERHANG = 0.2
"""How much of the thermal picture may lie beyond one side of the photo."""


def search(pyramid: Pyramid, poses: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """The `count` best distinct similarities from the thermal picture to the photo, best first.

    `poses` are 2×2 maps, each of which is tried at all of `VIEWS` and `TURNS`.
    """
    found: list[tuple[float, np.ndarray]] = []
    for sideways in (False, True):
        if group := [pose for pose in poses if (pose[0, 0] == 0) == sideways]:
            found += _peaks(pyramid, group)
    found.sort(key=lambda peak: -peak[0])
    best: list[np.ndarray] = []
    for _, matrix in found[: 20 * count]:
        if all(distance_px(matrix, other, pyramid.size) > 1.5 * pyramid.cell_px for other in best):
            best.append(matrix)
            if len(best) == count:
                break
    return best


def _peaks(pyramid: Pyramid, poses: Sequence[np.ndarray]) -> list[tuple[float, np.ndarray]]:
    """The best places at each scale, for poses that give the thermal picture one outline."""
    level = pyramid.level_size(COARSE)
    to_level = rescaling(pyramid.size, level)
    width, height = np.rint(np.abs(poses[0]) @ level).astype(int)
    maps = [
        _centred(_rotation(turn) @ pose, level, (width, height)) for pose in poses for turn in TURNS
    ]
    features = pyramid.thermal_features(COARSE)
    templates = np.stack([_turned(features, matrix, (width, height)) for matrix in maps])
    left, top = round(_OVERHANG * width), round(_OVERHANG * height)
    # A view is measured along the side where the photo has least to spare, or most.
    ratios = np.divide((width, height), pyramid.photo_size)
    least, most = (
        VIEWS[0] * math.sqrt(ratios.prod()),
        VIEWS[-1] * max(width, height) / max(pyramid.photo_size),
    )
    most = max(most, VIEWS[-1] * ratios[0]) if ratios[0] < 1.5 * ratios[1] else most
    step = math.log(VIEWS[1] / VIEWS[0])
    peaks, padded, spectra = [], (0, 0), np.empty(0)
    for scale in np.exp(np.arange(math.log(most), math.log(least) - step / 2, -step)):
        size = (round(pyramid.photo_size[0] * scale), round(pyramid.photo_size[1] * scale))
        if min(size) < 8:
            break
        columns = max(size[0] - width, 0) + 2 * left + 1
        rows = max(size[1] - height, 0) + 2 * top + 1
        x0, y0 = left + max(width - size[0], 0) // 2, top + max(height - size[1], 0) // 2
        shape = (_fast(max(size[1], height) + top), _fast(max(size[0], width) + left))
        if shape != padded:
            padded, spectra = shape, np.conj(fft.rfft2(templates, shape))
        photo = np.zeros((2, *shape), np.float32)
        photo[:, y0 : y0 + size[1], x0 : x0 + size[0]] = pyramid.photo_features(size)
        spectrum = fft.rfft2(photo)
        product = spectra[:, 0] * spectrum[0]
        product += spectra[:, 1] * spectrum[1]
        lines = fft.ifft(product, axis=1, overwrite_x=True)[:, :rows]
        scores = fft.irfft(lines, shape[1], axis=2)[..., :columns]
        energy = cv2.blur(
            (photo**2).sum(axis=0), (width, height), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT
        )
        scores = scores / np.sqrt(energy[:rows, :columns] + 0.3 * energy.max() + 1e-9)
        flat = scores.reshape(len(maps), -1)
        heights = flat.max(axis=1)
        to_photo = rescaling(size, pyramid.photo_size)
        for index in np.argsort(-heights)[: 2 + len(poses)]:
            y, x = divmod(int(flat[index].argmax()), scores.shape[2])
            matrix = to_photo @ translation(x - x0, y - y0) @ maps[index] @ to_level
            peaks.append((float(heights[index]), matrix))
    return peaks


def _fast(length: int) -> int:
    """The next length with a quick FFT, of few enough that neighbouring scales share one."""
    octave = 2 ** max(math.floor(math.log2(length)) - 2, 0)
    steps = math.ceil(length / octave)
    return int(fft.next_fast_len(steps * octave, real=True))


def _rotation(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _centred(linear: np.ndarray, source: Size, target: Size) -> np.ndarray:
    matrix = np.eye(3)
    matrix[:2, :2] = linear
    matrix[:2, 2] = np.subtract(target, 1) / 2 - linear @ np.subtract(source, 1) / 2
    return matrix


def _turned(features: np.ndarray, matrix: np.ndarray, size: Size) -> np.ndarray:
    """The features that the picture would have after the map, of unit norm."""
    cosine, sine = (cv2.warpAffine(channel, matrix[:2], size) for channel in features)
    if np.linalg.det(matrix) < 0:
        sine = -sine
    doubled = _rotation(2 * math.atan2(matrix[1, 0], matrix[0, 0])).astype(np.float32)
    turned = np.tensordot(doubled, [cosine, sine], 1)
    return np.asarray(turned / (np.linalg.norm(turned) + 1e-9))
