"""Uncompressed TIFF and GeoTIFF, with band descriptions as GDAL writes them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from mmsr.data.readers.source import CubeSource
from mmsr.data.readers.tiff import GEO_TAGS
from mmsr.data.writers.enlarged import Enlarged
from mmsr.outputs.atomic import atomic_path

_TYPES = {"GeoKeyDirectoryTag": "H", "GeoAsciiParamsTag": "s", "GDAL_METADATA": "s"}
_RASTER_TYPE, _PIXEL_IS_POINT = 1025, 2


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
