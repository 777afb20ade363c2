"""ENVI: a text header beside a file of raw values."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmsr.errors import InputError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.source import CubeSource, ReadOptions, raw_array, reading, scale_of_gains
from mmsr.formats.wavelengths import to_nanometres
from mmsr.outputs.atomic import atomic_path, write_text

TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
INTERLEAVES = {"bsq": "BHW", "bil": "HBW", "bip": "HWB"}
DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bin", ".cube", ".hyspex", ".bsq", ".bil", ".bip")
_GEOREFERENCE = ("map info", "coordinate system string", "projection info", "geo points")
_Fields = dict[str, str | list[str]]


@dataclass(frozen=True)
class _Header:
    path: Path
    fields: Mapping[str, str | list[str]]

    def text(self, key: str) -> str:
        value = self.fields.get(key, "")
        return value if isinstance(value, str) else ",".join(value)

    def numbers(self, key: str) -> np.ndarray:
        try:
            return np.array([word for word in self.text(key).split(",") if word.strip()], float)
        except ValueError as error:
            raise self.wrong(key, "numbers") from error

    def number(self, key: str) -> float | None:
        values = self.numbers(key)
        if values.size > 1:
            raise self.wrong(key, "one number, with a decimal point")
        return float(values[0]) if values.size else None

    def count(self, key: str, default: int | None = None) -> int:
        value = self.number(key)
        if value is None and default is not None:
            return default
        if value is None or value < 0 or not value.is_integer():
            raise self.wrong(key, "a whole number")
        return int(value)

    def wrong(self, key: str, wanted: str) -> InputError:
        found = repr(self.text(key)[:40]) if key in self.fields else "missing"
        return InputError(f"{self.path}: `{key}` is {found}. Set it to {wanted}.")


def envi_files(path: Path) -> tuple[Path, Path]:
    """The header and the data file, given either."""
    if path.suffix.lower() == ".hdr":
        return path, _find_data(path)
    names = [stem + suffix for stem in (path.name, path.stem) for suffix in (".hdr", ".HDR")]
    header = next(filter(Path.is_file, map(path.with_name, names)), None)
    if header is None:
        raise InputError(
            f"{path}: is of no known kind, and has no ENVI header beside it. "
            "Give an ENVI, MATLAB, TIFF or .npy file, or a folder."
        )
    return header, path


def open_envi(path: Path, options: ReadOptions) -> CubeSource:
    """`path` is the header or the data file. With no `byte order`, values are little-endian."""
    described, data = envi_files(path)
    header = read_header(described)
    axes = INTERLEAVES.get(header.text("interleave").lower())
    if axes is None:
        raise header.wrong("interleave", "bsq, bil or bip")
    if header.count("data type") not in TYPES:
        raise header.wrong("data type", f"a real type: {', '.join(map(str, TYPES))}")
    if header.count("byte order", 0) > 1:
        raise header.wrong("byte order", "0 or 1")
    dtype = np.dtype("<>"[header.count("byte order", 0)] + TYPES[header.count("data type")])
    sides = {"B": header.count("bands"), "H": header.count("lines"), "W": header.count("samples")}
    shape = tuple(sides[axis] for axis in axes)
    offset = header.count("header offset", 0)
    expected, actual = offset + math.prod(shape) * dtype.itemsize, data.stat().st_size
    if actual != expected:
        raise InputError(
            f"{data}: has {actual} bytes, but {header.path.name} describes {expected}. "
            "Copy the file again, or correct the header's sizes and data type."
        )
    good = header.numbers("bbl")
    return CubeSource(
        (header.path, data),
        "envi",
        raw_array(data, offset, shape, dtype),
        shape,
        dtype,
        axes,
        wavelengths_nm=to_nanometres(header.numbers("wavelength"), header.text("wavelength units")),
        full_scale=_full_scale(header),
        no_data=header.number("data ignore value"),
        band_valid=good != 0 if good.size else None,
        georeference={key: header.text(key) for key in _GEOREFERENCE if key in header.fields},
    )


def read_header(path: Path) -> _Header:
    """A header's fields, under their names in lower case."""
    from spectral.io import envi

    with reading(path), warnings.catch_warnings(action="ignore"):
        try:
            return _Header(path, envi.read_envi_header(path))
        except (envi.EnviException, UnicodeError) as error:
            raise InputError(
                f"{path}: is not an ENVI header. It must start with the word ENVI, close every "
                "brace, and be saved as UTF-8 with no byte order mark."
            ) from error


def _find_data(header: Path) -> Path:
    suffixes = dict.fromkeys((*DATA_SUFFIXES, *map(str.upper, DATA_SUFFIXES)))
    found = [path for end in suffixes if (path := header.with_name(header.stem + end)).is_file()]
    if not found:
        raise InputError(
            f"{header}: has no data file beside it, such as {header.stem}.img. "
            "Put it there, or give the data file's own path."
        )
    if not found[0].samefile(found[-1]):
        raise InputError(
            f"{header}: could describe {found[0].name} or {found[-1].name}. "
            "Give the data file's own path."
        )
    return found[0]


def _full_scale(header: _Header) -> float | None:
    for key in ("reflectance scale factor", "ceiling"):
        if (value := header.number(key)) is not None:
            if not 0 < value < math.inf:
                raise header.wrong(key, "the value that stands for full scale")
            return value
    return scale_of_gains(header.numbers("data gain values"), header.numbers("data offset values"))


def envi_outputs(path: Path, inputs: tuple[Path, ...]) -> tuple[Path, Path]:
    """The header, and the data file, which has the suffix of an ENVI source's own."""
    suffix = inputs[-1].suffix.lower()
    return path, path.with_suffix(suffix if suffix in DATA_SUFFIXES else ".img")


def write_envi(path: Path, enlarged: Enlarged) -> None:
    """`path` is the header. An ENVI source's interleave is kept; any other gives BSQ."""
    source = enlarged.source
    fields = _described(source)
    axes = "BHW"
    if source.format == "envi":
        fields, axes = dict(read_header(source.path).fields), source.axes
        with reading(source.path):
            _rescale(fields, enlarged.scale)
    if source.no_data is not None:
        fields["data ignore value"] = f"{source.no_data:.17g}"
    fields |= dict(zip(("bands", "lines", "samples"), map(str, enlarged.shape), strict=True))
    fields |= {
        "header offset": "0",
        "byte order": "0",
        "data type": next(str(code) for code, kind in TYPES.items() if enlarged.dtype == kind),
        "interleave": next(name for name, order in INTERLEAVES.items() if order == axes),
    }
    with atomic_path(envi_outputs(path, source.files)[1]) as scratch:
        enlarged.stream(scratch, 0, axes)
    write_text(path, "ENVI\n" + "".join(_line(*field) for field in fields.items()))


def _described(source: CubeSource) -> _Fields:
    fields: _Fields = {"file type": "ENVI Standard"}
    if source.wavelengths_nm is not None:
        fields["wavelength units"] = "Nanometers"
        fields["wavelength"] = list(map(str, source.wavelengths_nm))
    if source.band_valid is not None:
        fields["bbl"] = [str(int(good)) for good in source.band_valid]
    if source.full_scale is not None:
        fields["reflectance scale factor"] = str(source.full_scale)
    return fields


def _rescale(fields: _Fields, scale: int) -> None:
    """ENVI counts pixels from (1, 1), which is the outer corner of the first one."""

    def place(word: str) -> str:
        return f"{(float(word) - 1) * scale + 1:.17g}"

    def size(word: str) -> str:
        return str(float(word) / scale)

    if info := list(fields.get("map info", ())):
        info[1:3], info[5:7] = map(place, info[1:3]), map(size, info[5:7])
        fields["map info"] = info
    if points := fields.get("geo points"):
        fields["geo points"] = [place(w) if i % 4 < 2 else w for i, w in enumerate(points)]
    if sizes := fields.get("pixel size"):
        fields["pixel size"] = [*map(size, sizes[:2]), *sizes[2:]]
    for key in ("x start", "y start"):
        if key in fields:
            fields[key] = place(str(fields[key]))
    fields.pop("rpc info", None)


def _line(key: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{key} = {{{value}}}\n" if key == "description" else f"{key} = {value}\n"
    return f"{key} = {{{(',' if key == 'coordinate system string' else ', ').join(value)}}}\n"
