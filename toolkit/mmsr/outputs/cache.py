"""The folder in which mmsr keeps files between commands."""

import os
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "MMSR_CACHE"


def cache_folder() -> Path:
    """`$MMSR_CACHE`, or else the user's cache folder for mmsr."""
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("mmsr")).expanduser()
