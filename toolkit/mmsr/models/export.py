"""A trained network as an ONNX file that takes pictures of any size, in their own units."""

import logging
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmsr import __version__
from mmsr.errors import InputError, MissingDependencyError
from mmsr.inference.bounds import clamped, limits, outer_deciles
from mmsr.inference.cubes import band_detail, band_weights
from mmsr.inference.model import Models
from mmsr.inference.own_units import InOwnUnits
from mmsr.inference.settings import UpscaleSettings
from mmsr.inference.upscaler import Upscaler
from mmsr.models.descriptor import descriptor_of
from mmsr.models.weights import read_weights
from mmsr.outputs.atomic import write_bytes
from mmsr.outputs.claim import claim
from mmsr.outputs.fingerprint import files_fingerprint


@dataclass(frozen=True)
class Exported:
    """`inputs` and `output` describe the file's float32 tensors. `written` is false if it was up
    to date."""

    path: Path
    scale: int
    inputs: dict[str, str]
    output: str
    written: bool


def export_onnx(
    model: str | Path,
    output: str | Path,
    *,
    scale: int | None = None,
    recipe: str | Path | None = None,
    overwrite: bool = False,
) -> Exported:
    """Export a shipped model, by default at ×4, or a weights file.

    `recipe` names a network of your own, whose code is run.

    Raises:
        InputError: the model is unknown or cannot be exported.
        OutputError: `output` cannot be written, or holds something else.
        MissingDependencyError: the `onnx` extra is not installed.
    """
    try:
        import onnx
        import onnxscript  # noqa: F401 (torch's exporter needs it)
    except ImportError as error:
        raise MissingDependencyError("Exporting needs ONNX: pip install onnx onnxscript") from error
    settings, output = UpscaleSettings(model, scale, recipe=recipe, device="cpu"), Path(output)
    upscaler = Models(settings).load(None, scale)
    if not (weights := upscaler.weights) or not upscaler.descriptor.exports:
        raise InputError(f"{model}: cannot be exported. Export mmsr-thermal or mmsr-spectral.")
    if (scale := upscaler.scale) != upscaler.guide_scale:
        raise InputError(
            f"{model}: is exported at its trained scales alone. Pass --scale "
            f"{upscaler.guide_scale}, and resize its output."
        )
    metadata = {
        "mmsr_weights": files_fingerprint([weights]),
        "mmsr_card": read_weights(weights)[1].model_dump_json(),
        "mmsr_version": __version__,
    }

    def is_same() -> bool:
        with suppress(Exception):  # any file that does not parse is someone else's
            stored = onnx.load(output, load_external_data=False).metadata_props
            return {entry.key: entry.value for entry in stored} == metadata
        return False

    graph, inputs = _graph(upscaler)
    with claim(output, is_same, inputs=[weights], overwrite=overwrite) as finished:
        if not finished:
            proto = _trace(graph, upscaler, list(inputs))
            onnx.helper.set_model_props(proto, metadata)
            write_bytes(output, proto.SerializeToString())
    channels = upscaler.bands or "bands" if "cube" in inputs else 1
    return Exported(output, scale, inputs, f"1×{channels}×{scale}h×{scale}w", not finished)


class _Thermal(nn.Module):
    """A thermal network as `upscale` runs it on one tile with no gaps."""

    def __init__(self, network: nn.Module, scale: int) -> None:
        super().__init__()
        self.network, self.scale = InOwnUnits(network, scale), scale

    def forward(self, low: Tensor, guide: Tensor | None = None) -> Tensor:
        high = self.network(low, guide, *self.network.measure(low))
        valid = torch.ones_like(low, dtype=torch.bool)
        return clamped(high, *limits(low, valid, outer_deciles(low.flatten())), self.scale)


class _Cube(nn.Module):
    """A cube network, likewise."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, low: Tensor) -> Tensor:
        pooled = descriptor_of(self.network).pools_bands
        weights = band_weights(band_detail(low[0]))[:, None, None] if pooled else 1
        high = self.network(low * weights, None) / weights
        return torch.where(low.amin((2, 3), keepdim=True) >= 0, high.relu(), high)


def _graph(upscaler: Upscaler) -> tuple[nn.Module, dict[str, str]]:
    network, scale = upscaler.network, upscaler.scale
    if upscaler.kind != "thermal":
        unit = "" if upscaler.descriptor.equivariant else ", at a full scale of 1"
        return _Cube(network).eval(), {"cube": f"1×{upscaler.bands or 'bands'}×h×w{unit}"}
    inputs = {"thermal": "1×1×h×w"}
    if upscaler.descriptor.guide_channels != 0:
        inputs["guide"] = f"1×3×{scale}h×{scale}w, RGB from 0 to 1"
    return _Thermal(network, scale).eval(), inputs


def _trace(graph: nn.Module, upscaler: Upscaler, names: list[str]) -> Any:
    scale, bands = upscaler.scale, upscaler.bands
    shapes = {"cube": (bands or 5, 19, 23), "thermal": (1, 19, 23)}
    shapes["guide"] = (3, 19 * scale, 23 * scale)
    free = (1, 2, 3) if names == ["cube"] and not bands else (2, 3)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
                tuple(torch.rand(1, *shapes[name]) for name in names),
                input_names=names,
                output_names=["high"],
                dynamic_shapes=[dict.fromkeys(free, torch.export.Dim.DYNAMIC) for _ in names],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"{upscaler.name}: cannot be exported ({cause}). Write its `forward` with no branch "
            "on its input's values or size."
        ) from error
    assert program
    proto = program.model_proto
    for node in proto.graph.node:  # these hold the paths of this computer's source files
        node.ClearField("metadata_props")
    return proto
