"""Multi-band TIFF and GeoTIFF, with the band descriptions that GDAL writes."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from mmsr.errors import InputError, MissingDependencyError
from mmsr.formats.enlarged import Enlarged
from mmsr.formats.source import (
    CubeSource,
    Place,
    ReadOptions,
    axes_with_bands_on,
    check_claim,
    raw_array,
    reading,
    scale_of_gains,
)
from mmsr.formats.wavelengths import to_nanometres
from mmsr.outputs.atomic import atomic_path

GEO_TAGS = (
    "ModelPixelScaleTag",
    "ModelTiepointTag",
    "ModelTransformationTag",
    "GeoKeyDirectoryTag",
    "GeoDoubleParamsTag",
    "GeoAsciiParamsTag",
)
_TYPES = {"GeoKeyDirectoryTag": "H", "GeoAsciiParamsTag": "s", "GDAL_METADATA": "s"}
_RASTER_TYPE, _PIXEL_IS_POINT = 1025, 2


def holds_bands(path: Path) -> bool:
    """Whether a TIFF is a cube, and not one grey or colour picture."""
    from tifffile import PHOTOMETRIC

    with _opened(path) as file:
        series = file.series[0]
        colour = series.keyframe.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        picture = colour and series.keyframe.samplesperpixel <= 4 and series.dtype.kind == "u"
        return series.ndim > 2 and not picture


def open_tiff(path: Path, options: ReadOptions) -> CubeSource:
    """Bands are the samples of one page, or else the pages."""
    with _opened(path) as file:
        series = file.series[0]
        page, shape = series.keyframe, tuple(series.shape)
        if len(shape) not in (2, 3):
            raise InputError(f"{path}: holds an array of {shape}. Save one cube in each file.")
        dtype = np.dtype(series.dtype).newbyteorder("<" if file.byteorder == "<" else ">")
        check_claim(path, shape, dtype.itemsize)
        interleaved = page.shaped[-1] > 1
        axes = "HWB" if interleaved else "BHW"
        if len(shape) == 2:
            shape = (1, *shape)
        elif options.band_axis is not None:
            axes = axes_with_bands_on(options.band_axis)
        offset = series.dataoffset
        tags = {tag.name: tag.value for tag in page.tags.values()}
        items = _band_items(tags.get("GDAL_METADATA", "<none/>"))
        keys = ("wavelength", "scale", "offset", "bbl")
        wavelengths, gains, offsets, good = (np.array(items[key], float) for key in keys)
        return CubeSource(
            (path,),
            "tiff",
            partial(_window, path) if offset is None else raw_array(path, offset, shape, dtype),
            shape,
            dtype,
            axes,
            wavelengths_nm=to_nanometres(wavelengths, next(iter(items["wavelength_units"]), "")),
            full_scale=scale_of_gains(gains, offsets),
            no_data=float(tags["GDAL_NODATA"]) if "GDAL_NODATA" in tags else None,
            band_valid=good != 0 if good.size else None,
            georeference={name: tags[name] for name in GEO_TAGS if name in tags},
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """tifffile logs a broken chain of pages and goes on with fewer bands; here that is an error."""
    from tifffile import TiffFile, logger

    errors = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            errors.append(record)
        return False

    logger().addFilter(collect)
    try:
        # Pages that were written one at a time each describe themselves as a whole array.
        with reading(path), TiffFile(path, is_shaped=False) as file:
            if not file.series or errors:
                raise InputError(f"{path}: is cut short or damaged. Copy or save it again.")
            yield file
    finally:
        logger().removeFilter(collect)


def _band_items(xml: str) -> defaultdict[str, list[str]]:
    """GDAL's items under their names in lower case, each in the order of the bands."""
    of_bands = [item for item in ElementTree.fromstring(xml) if "sample" in item.attrib]
    items = defaultdict(list)
    for item in sorted(of_bands, key=lambda item: int(item.attrib["sample"])):
        if "domain" not in item.attrib:
            items[item.attrib["name"].lower()].append(item.text or "")
    return items


def _window(path: Path, place: Place) -> np.ndarray:
    with _opened(path) as file:
        series = file.series[0]
        separate, *_, interleaved = series.keyframe.shaped
        try:
            if interleaved > 1:
                return _plane(series[0], 0, place[0], place[1])[..., place[2]]
            planes = (divmod(index, separate) for index in range(place[0].start, place[0].stop))
            return np.stack([_plane(series[page], at, *place[1:])[..., 0] for page, at in planes])
        except (ValueError, ImportError) as error:
            if "imagecodecs" not in str(error):
                raise
            raise MissingDependencyError(
                f"{path}: its compression needs another library. Run `pip install imagecodecs`."
            ) from error


def _plane(page: Any, plane: int, rows: slice, columns: slice) -> np.ndarray:
    """Rows×columns×samples, decoded from only those strips or tiles that the window touches."""
    key, file = page.keyframe, page.parent.filehandle
    *_, height, width, samples = key.shaped
    tall, wide = (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
    down, across = math.ceil(height / tall), math.ceil(width / wide)
    shape = (rows.stop - rows.start, columns.stop - columns.start, samples)
    window = np.full(shape, key.nodata, key.dtype)
    for y, x in itertools.product(_touched(rows, tall), _touched(columns, wide)):
        index = (plane * down + y) * across + x
        if not page.databytecounts[index]:
            continue
        file.seek(page.dataoffsets[index])
        content = file.read(page.databytecounts[index])
        segment = key.decode(content, index, jpegtables=key.jpegtables)[0][0]
        top, left = y * tall - rows.start, x * wide - columns.start
        part = segment[max(-top, 0) : shape[0] - top, max(-left, 0) : shape[1] - left]
        window[max(top, 0) : top + tall, max(left, 0) : left + wide] = part
    return window


def _touched(span: slice, size: int) -> range:
    return range(span.start // size, math.ceil(span.stop / size))


def write_tiff(path: Path, enlarged: Enlarged) -> None:
    """One page whose planes are the bands. From 2 GB on it is a BigTIFF."""
    import tifffile

    source, (bands, _, width) = enlarged.source, enlarged.shape
    geo = _rescaled({k: v for k, v in source.georeference.items() if k in GEO_TAGS}, enlarged.scale)
    tags = [(name, _TYPES.get(name, "d"), value) for name, value in geo.items()]
    if len(metadata := _gdal_metadata(source)):
        tags.append(("GDAL_METADATA", "s", ElementTree.tostring(metadata)))
    if source.no_data is not None:
        tags.append(("GDAL_NODATA", "s", f"{source.no_data:.17g}"))
    with atomic_path(path) as scratch:
        stored = tifffile.imwrite(
            scratch,
            shape=enlarged.shape if bands > 1 else enlarged.shape[1:],
            dtype=enlarged.dtype,
            byteorder="<",
            bigtiff=math.prod(enlarged.shape) * enlarged.dtype.itemsize >= 2**31,
            photometric="minisblack",
            planarconfig="separate" if bands > 1 else None,
            rowsperstrip=max(1, 2**18 // width),
            metadata=None,
            extratags=[
                (tifffile.TIFF.TAGS[name], kind, len(value), value, True)
                for name, kind, value in tags
            ],
            returnoffset=True,
        )
        assert stored is not None
        enlarged.stream(scratch, stored[0], "BHW")


def _rescaled(tags: Mapping[str, Any], scale: int) -> dict[str, Any]:
    """Raster place (0, 0) is the first pixel's outer corner, or its centre if pixels are points."""
    tags = {k: v.encode() if isinstance(v, str) else np.ravel(v) for k, v in tags.items()}
    keys = np.reshape(tags.get("GeoKeyDirectoryTag", []), (-1, 4))[1:]
    points = any(key == _RASTER_TYPE and value == _PIXEL_IS_POINT for key, _, _, value in keys)
    shift = (scale - 1) / 2 if points else 0
    if "ModelPixelScaleTag" in tags:
        tags["ModelPixelScaleTag"] = tags["ModelPixelScaleTag"] / [scale, scale, 1]
    if "ModelTiepointTag" in tags:
        ties = tags["ModelTiepointTag"].reshape(-1, 6).astype(float)
        ties[:, :2] = ties[:, :2] * scale + shift
        tags["ModelTiepointTag"] = ties.ravel()
    if "ModelTransformationTag" in tags:
        small_from_large = np.diag([1 / scale, 1 / scale, 1, 1])
        small_from_large[:2, 3] = -shift / scale
        map_from_large = tags["ModelTransformationTag"].reshape(4, 4) @ small_from_large
        tags["ModelTransformationTag"] = map_from_large.ravel()
    return {k: v if isinstance(v, bytes) else v.tolist() for k, v in tags.items()}


def _gdal_metadata(source: CubeSource) -> ElementTree.Element:
    """A TIFF source's own items, less its statistics; else what is known of the bands."""
    import tifffile

    root = ElementTree.Element("GDALMetadata")
    if source.path.suffix.lower() in (".tif", ".tiff"):
        with tifffile.TiffFile(source.path) as file:
            own = ElementTree.fromstring(file.pages.first.tags.valueof("GDAL_METADATA", "<none/>"))
        root.extend([item for item in own if not item.get("name", "").startswith("STATISTICS_")])
        return root

    def add(name: str, values: Any, **role: str) -> None:
        for band, value in enumerate(np.broadcast_to(values, source.shape[0])):
            item = ElementTree.SubElement(root, "Item", role, name=name, sample=str(band))
            item.text = str(value)

    if source.wavelengths_nm is not None:
        add("wavelength", source.wavelengths_nm)
        add("wavelength_units", "Nanometers")
    if source.band_valid is not None:
        add("bbl", source.band_valid.astype(int))
    if source.full_scale is not None and source.format == "envi":
        add("SCALE", 1 / source.full_scale, role="scale")
    return root
