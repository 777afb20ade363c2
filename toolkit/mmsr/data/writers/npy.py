"""NumPy's `.npy`."""

from pathlib import Path

import numpy as np

from mmsr.data.writers.enlarged import Enlarged
from mmsr.outputs.atomic import atomic_path


def write_npy(path: Path, enlarged: Enlarged) -> None:
    """A picture is H×W. A cube keeps the axes of a `.npy` source, and is otherwise bands×H×W."""
    source = enlarged.source
    axes = source.axes if source.format == "npy" else "BHW"
    fortran_order = axes.index("W") < axes.index("H")
    shown = "HW" if source.format == "picture" else axes[::-1] if fortran_order else axes
    header = {
        "descr": enlarged.dtype.newbyteorder("<").str,
        "fortran_order": fortran_order,
        "shape": enlarged.shape_in(shown),
    }
    with atomic_path(path) as scratch:
        with scratch.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
        enlarged.stream(scratch, scratch.stat().st_size, axes)
