"""ENVI, with every field of a source's header that still holds."""

from pathlib import Path

from mmsr.data.readers.envi import DATA_SUFFIXES, INTERLEAVES, TYPES, read_header
from mmsr.data.readers.source import CubeSource, reading
from mmsr.data.writers.enlarged import Enlarged
from mmsr.outputs.atomic import atomic_path, write_text

_Fields = dict[str, str | list[str]]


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
