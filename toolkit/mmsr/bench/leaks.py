"""Test pictures that training has seen."""

from collections.abc import Sequence

from mmsr.data.leaks import Placed, find_leaks
from mmsr.errors import InputError
from mmsr.listing import some
from mmsr.progress import Progress


def leak_notes(items: Sequence[Placed], progress: Progress) -> list[str]:
    """The note that names the test set's near-duplicates, if it has any.

    Raises:
        InputError: the very same picture is in the training and the test set.
    """
    leaks = [leak for leak in find_leaks(items, progress) if "test" in leak.splits]
    if copies := [leak for leak in leaks if leak.identical and "train" in leak.splits]:
        files = dict.fromkeys(str(file) for leak in copies for file in leak.files)
        raise InputError(
            f"{', '.join(files)}: the very same picture is in the training and the test set: "
            f"{some(map(str, copies), separator='; ')}. Remove one of each, or divide the data "
            "anew with `mmsr data split --reset`."
        )
    if not leaks:
        return []
    tested = len({(leak.files[1], leak.names[1]) for leak in leaks})
    return [
        f"{tested} test picture(s) have a near-duplicate in another split, so the scores are "
        f"optimistic: {some(map(str, leaks), 10, '; ')}."
    ]
