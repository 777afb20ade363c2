"""`mmsr upscale` on a large ENVI cube under a cap on memory (Linux).

    python benchmarks/upscale_memory.py                           # 4 GB of output
    python benchmarks/upscale_memory.py --bands 224 --side 68     # one full tile of the network

The cap is RLIMIT_DATA, which counts all that a process allocates, touched or not, but not the
code of its libraries. The peak that is printed is resident memory, libraries included.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

from mmsr.data.readers import open_cube
from mmsr.formats.cube.envi import TYPES


@click.command(help=__doc__)
@click.option("--model", default="mmsr-spectral")
@click.option("--scale", default=4)
@click.option("--bands", default=128)
@click.option("--side", default=500, help="Of the input, in pixels.")
@click.option("--dtype", type=click.Choice(["f4", "f8"]), default="f8")
@click.option("--cap-gb", default=2.0)
def main(model: str, scale: int, bands: int, side: int, dtype: str, cap_gb: float) -> None:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap_gb * 1e9),) * 2)

    with tempfile.TemporaryDirectory() as folder:
        low, high = Path(folder, "low.hdr"), Path(folder, "high.hdr")
        wave = np.sin(np.arange(side) / 9)
        with low.with_suffix(".img").open("wb") as file:
            for band in range(bands):
                file.write((band + np.outer(wave, wave)).astype(f"<{dtype}").data)
        code = next(code for code, name in TYPES.items() if name == dtype)
        low.write_text(
            f"ENVI\nsamples = {side}\nlines = {side}\nbands = {bands}\n"
            f"data type = {code}\ninterleave = bsq\n"
        )
        command = ["upscale", str(low), "-o", str(high), "--model", model, "--scale", str(scale)]
        subprocess.run([sys.executable, "-m", "mmsr", *command], check=True, preexec_fn=cap)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        middle = side * scale // 2
        row = open_cube(high).read(slice(middle, middle + 1))[:, 0] - np.arange(bands)[:, None]
        fine = np.sin(((np.arange(side * scale) + 0.5) / scale - 0.5) / 9)
        print(
            f"output {high.with_suffix('.img').stat().st_size / 1e9:.2f} GB, cap {cap_gb:g} GB, "
            f"peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, largest error on the middle row "
            f"{np.abs(row - fine[middle] * fine).max():.3f} of an amplitude of 1"
        )


if __name__ == "__main__":
    main()
