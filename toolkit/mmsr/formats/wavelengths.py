"""Wavelengths as files and people give them, in nanometres."""

import re
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.source import MAX_BANDS

_NANOMETRES_IN = {
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1.0),
    **dict.fromkeys(("um", "µm", "μm", "micron", "micrometer", "micrometre"), 1e3),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e6),
    **dict.fromkeys(("m", "meter", "metre"), 1e9),
    "angstrom": 0.1,
}
_LONGEST_MICROMETRES = 30


def to_nanometres(values: np.ndarray, unit: str = "") -> np.ndarray | None:
    """With no unit, values up to 30 are micrometres. Band numbers and frequencies give None."""
    values = np.asarray(values, np.float64).ravel()
    unit = unit.lower().strip("<[( )]>").partition(" ")[0].removesuffix("s")
    if not values.size or not np.all(np.isfinite(values) & (values > 0)):
        return None
    if unit in _NANOMETRES_IN:
        return np.round(values * _NANOMETRES_IN[unit], 6)
    if unit in ("wavenumber", "cm-1", "cm^-1", "1/cm"):
        return 1e7 / values
    numbered = np.array_equal(values, np.arange(values.size) + 1)
    if numbered or unit not in ("", "unknown", "unspecified"):
        return None
    return to_nanometres(values, "um" if values.max() <= _LONGEST_MICROMETRES else "nm")


def parse_wavelengths(text: str) -> tuple[float, ...]:
    """Nanometres from `FIRST:LAST:STEP`, a list with commas, or a text file of numbers."""
    try:
        if span := re.fullmatch(r"([\d.]+):([\d.]+):([\d.]+)", text):
            first, last, step = map(float, span.groups())
            count = min(int((last - first) / step + 1e-6) + 1, MAX_BANDS + 1)
            values = first + step * np.arange(count)
        else:
            is_list = re.fullmatch(r"[\d.,\s]*", text)
            listed = text if is_list else Path(text).read_text("utf-8-sig")
            values = np.array(listed.replace(",", " ").split(), float)
        nanometres = to_nanometres(values)
    except (ValueError, ZeroDivisionError, OSError):
        nanometres = None
    if nanometres is None:
        raise InputError(
            f"--wavelengths {text}: gives no wavelengths. Pass nanometres as 400:700:10, "
            "as 450,550,650, or in a text file that holds only the numbers."
        )
    return tuple(nanometres.tolist())
