"""A before-and-after picture, on one colour scale."""

from pathlib import Path

import numpy as np

from mmsr.formats.source import readable
from mmsr.inference.enlarger import Enlarger
from mmsr.outputs.atomic import atomic_path

_PANEL_PX = 640
"""A larger output is shown by its middle, since shrinking it would hide what was gained."""


def write_preview(path: Path, enlarger: Enlarger) -> None:
    """The input beside the output; of a cube, the middle one of its valid bands."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    before, after, shown = _views(enlarger)
    model, (height, width) = enlarger.model, before.shape
    low, high = np.percentile(before.compressed() if before.count() else [0, 1], [0.5, 99.5])
    colours = colormaps["inferno"].with_extremes(bad="0.6")
    tall = 6.4 * float(np.clip(height / width, 0.3, 1))
    figure = Figure((14.4, tall + 0.9), dpi=100, layout="compressed")
    panels = figure.subplots(1, 2)
    guided = ", guided" if enlarger.guide is not None else ""
    titles = "Input", f"×{model.scale} by {model.architecture}{guided}: an estimate"
    for panel, picture, title in zip(panels, (before, after), titles, strict=True):
        image = panel.imshow(picture, colours, vmin=low, vmax=high, interpolation="nearest")
        panel.set_title(title)
        panel.set_axis_off()
    figure.colorbar(image, ax=panels, label="Value, in the input's units", format="%g")
    figure.suptitle(shown, parse_math=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png")


def _views(enlarger: Enlarger) -> tuple[np.ma.MaskedArray, np.ma.MaskedArray, str]:
    source, scale = enlarger.source, enlarger.model.scale
    bands, height, width = source.shape
    side = _PANEL_PX // scale
    top, left = max(height - side, 0) // 2, max(width - side, 0) // 2
    rows, columns = slice(top, min(top + side, height)), slice(left, min(left + side, width))
    stored, valid = enlarger.read(rows, columns)
    usable = np.flatnonzero(valid.any(axis=(1, 2)))
    band = usable[len(usable) // 2] if len(usable) else 0
    after = np.empty(np.multiply(stored.shape[1:], scale))
    for y, x, tile in enlarger.tiles(rows, columns):
        after[y - top * scale :, x - left * scale :][: tile.shape[1], : tile.shape[2]] = tile[band]
    shown = f"{readable(source.path.name)}, {width}×{height}"
    if bands > 1:
        shown += f", band {band + 1} of {bands}"
    if source.wavelengths_nm is not None:
        shown += f" ({source.wavelengths_nm[band]:.0f} nm)"
    if max(height, width) > side:
        shown += f": the middle {stored.shape[2]}×{stored.shape[1]}"
    masked = ~valid[band]
    return (
        np.ma.masked_array(stored[band].astype(np.float64), masked),
        np.ma.masked_array(after, masked.repeat(scale, 0).repeat(scale, 1)),
        shown,
    )
