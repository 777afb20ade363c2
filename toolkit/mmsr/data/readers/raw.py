"""Windows of an uncompressed array in a file, with no memory map of the whole."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmsr.data.readers.source import Place


def raw_array(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype
) -> Callable[[Place], np.ndarray]:
    """Reads windows of a three-axis array in C order that starts `offset` bytes into the file."""

    def read(place: Place) -> np.ndarray:
        planes, lines, samples = place
        window = np.empty([part.stop - part.start for part in place], dtype)
        run = (window.shape[1], shape[2])
        with path.open("rb") as file:
            for plane in range(planes.start, planes.stop):
                file.seek(offset + (plane * shape[1] + lines.start) * shape[2] * dtype.itemsize)
                values = np.frombuffer(file.read(math.prod(run) * dtype.itemsize), dtype)
                window[plane - planes.start] = values.reshape(run)[:, samples]
        return window

    return read
