"""MATLAB files: version 5, which more programs read, unless the source or the size needs 7.3."""

import math
from pathlib import Path

import h5py
import numpy as np

from mmsr.data.writers.enlarged import Enlarged
from mmsr.outputs.atomic import atomic_path

_MAX_VERSION_5_BYTES = 2**28
_HEADER = b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\x00\x02IM"
_CLASSES = {"float64": "double", "float32": "single"}


def write_matlab(path: Path, enlarged: Enlarged) -> None:
    """The cube keeps a MATLAB source's name and axes, beside `wavelengths` (nm) and `valid`."""
    source, scale = enlarged.source, enlarged.scale
    axes = {"mat5": source.axes, "mat73": source.axes[::-1]}.get(source.format, "HWB")
    key, beside = source.key or "cube", {}
    if source.wavelengths_nm is not None:
        beside["wavelengths"] = source.wavelengths_nm[None]
    if source.valid is not None:
        beside["valid"] = source.valid.repeat(scale, 0).repeat(scale, 1).astype(np.uint8)
    size = math.prod(enlarged.shape) * enlarged.dtype.itemsize
    with atomic_path(path) as scratch:
        if source.format != "mat73" and size <= _MAX_VERSION_5_BYTES:
            from scipy.io import savemat

            cube = enlarged.whole().transpose(["BHW".index(axis) for axis in axes])
            savemat(scratch, {**beside, key: cube}, appendmat=False)
            return
        with h5py.File(scratch, "w", userblock_size=512, locking=False) as file:
            for name, values in beside.items():
                file[name] = values.T
            shape, dtype = enlarged.shape_in(axes[::-1]), enlarged.dtype.newbyteorder("<")
            stored = file.create_dataset(key, shape, dtype, fill_time="never")
            stored[-1, -1, -1] = 0  # The first write gives the array its place in the file.
            offset = stored.id.get_offset()
            for item in file.values():
                item.attrs["MATLAB_class"] = np.bytes_(
                    _CLASSES.get(item.dtype.name, item.dtype.name)
                )
        with scratch.open("r+b") as start:
            start.write(_HEADER)
        enlarged.stream(scratch, offset, axes[::-1])
