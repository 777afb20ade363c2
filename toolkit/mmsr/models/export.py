"""A trained network as an ONNX file that takes pictures of any size, in their own units."""

import logging
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmsr.errors import InputError, MissingDependencyError
from mmsr.inference.bounds import clamped, limits, outer_deciles
from mmsr.inference.cubes import band_detail, band_weights
from mmsr.inference.own_units import InOwnUnits
from mmsr.models import thermal
from mmsr.models.inference import tuned
from mmsr.models.shipped import shipped_weights
from mmsr.models.weights import ModelCard, load_weights
from mmsr.outputs.atomic import write_bytes
from mmsr.outputs.claim import claim
from mmsr.outputs.fingerprint import files_fingerprint

EXPORTABLE = ("mmsr-thermal", "mmsr-thermal-2", "mmsr-spectral", "fl-mfrn")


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
    model: str | Path, output: Path, *, scale: int | None = None, overwrite: bool = False
) -> Exported:
    """Export a shipped model, by default at ×4, or a weights file.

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
    weights = Path(model) if Path(model).suffix else shipped_weights(str(model), scale or 4)
    network, card = load_weights(weights)
    if card.architecture not in EXPORTABLE or scale not in (None, card.scale):
        raise InputError(
            f"{weights}: holds {card.architecture} at ×{card.scale}. Export takes "
            f"{', '.join(EXPORTABLE)}, at the scale that they were trained for."
        )
    metadata = {"mmsr_weights": files_fingerprint([weights]), "mmsr_card": card.model_dump_json()}

    def is_same() -> bool:
        with suppress(Exception):  # any file that does not parse is someone else's
            stored = onnx.load(output, load_external_data=False).metadata_props
            return {entry.key: entry.value for entry in stored} == metadata
        return False

    graph, inputs = _graph(tuned(network), card)
    with claim(output, is_same, inputs=[weights], overwrite=overwrite) as finished:
        if not finished:
            proto = _trace(graph, card.scale, list(inputs))
            onnx.helper.set_model_props(proto, metadata)
            write_bytes(output, proto.SerializeToString())
    channels = "bands" if "cube" in inputs else "1"
    return Exported(
        output, card.scale, inputs, f"1×{channels}×{card.scale}h×{card.scale}w", not finished
    )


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
    """mmsr-spectral, likewise."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, low: Tensor) -> Tensor:
        weights = band_weights(band_detail(low[0]))[:, None, None]
        high = self.network(low * weights) / weights
        return torch.where(low.amin((2, 3), keepdim=True) >= 0, high.relu(), high)


def _graph(network: nn.Module, card: ModelCard) -> tuple[nn.Module, dict[str, str]]:
    if card.normalisation != thermal.NORMALISATION:
        return _Cube(network).eval(), {"cube": "1×bands×h×w"}
    inputs = {"thermal": "1×1×h×w"}
    if card.arguments.get("guided", True):
        inputs["guide"] = f"1×3×{card.scale}h×{card.scale}w, RGB from 0 to 1"
    return _Thermal(network, card.scale).eval(), inputs


def _trace(graph: nn.Module, scale: int, names: list[str]) -> Any:
    free = torch.export.Dim.DYNAMIC
    shapes = {"cube": (5, 19, 23), "thermal": (1, 19, 23), "guide": (3, 19 * scale, 23 * scale)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            graph.to(memory_format=torch.contiguous_format),  # type: ignore[call-overload]
            tuple(torch.rand(1, *shapes[name]) for name in names),
            input_names=names,
            output_names=["high"],
            dynamic_shapes=[
                dict.fromkeys((1, 2, 3) if n == "cube" else (2, 3), free) for n in names
            ],
            verbose=False,
        )
    assert program
    proto = program.model_proto
    for node in proto.graph.node:  # these hold the paths of this computer's source files
        node.ClearField("metadata_props")
    return proto
