"""Whether a dataset is one that the hyperspectral paper prints figures for."""

from mmsr.train.cubes.data import CubeData

_SETS = {"cave": ("CAVE", 12, 512), "harvard": ("Harvard", 10, 1024), "ntire": ("NTIRE", 40, 480)}
"""Each set's title, its number of test scenes, and the least side that a whole scene has."""


def paper_set(name: str, data: CubeData, published: bool) -> tuple[str, list[str]]:
    """The set whose figures may stand beside this dataset's, if any, and notes on comparing."""
    if data.known_as not in _SETS:
        return "", []
    title, scenes, side = _SETS[data.known_as]
    if any(min(cube.shape) < side for cube in data.test):
        return "", [
            f"{name} holds crops of {title}'s scenes, so its figures cannot be compared with the "
            "paper's, which are left out."
        ]
    notes = []
    if len(data.test) != scenes:
        notes.append(f"{name} has {len(data.test)} test scenes, and the paper's {title} {scenes}.")
    if data.known_as == "cave" and not published:
        notes.append(
            "The paper divides CAVE's 8-bit scene by 65535, which lifts its bicubic MPSNR by "
            "4.02 dB, and its ERGAS at ×8 is doubled. --protocol published does the same."
        )
    return data.known_as, notes
