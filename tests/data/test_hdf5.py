import subprocess
import sys

FILL_THE_DISK = """
import pathlib, resource, sys
import numpy as np
from mmsr.data.pairs import Pair, write_pairs
from mmsr.errors import OutputError

ones = np.ones((30, 40, 3), np.uint8)
for limit in range(0, 20_000, 1000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        with write_pairs(pathlib.Path(sys.argv[1])) as writer:
            for name in "abc":
                writer.add(Pair(name, ones[..., 0], ones, ones[..., 0] > 0, "room"))
    except OutputError as error:
        print(error)
"""


def test_a_disk_that_fills_at_any_point_gives_one_message_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "pairs.h5"
    path.write_text("old")
    command = [sys.executable, "-B", "-c", FILL_THE_DISK, path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    message = (
        f"{path}: cannot be written (File too large). Choose a writable folder with free space."
    )
    assert result.stdout.splitlines() == [message] * 20
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
