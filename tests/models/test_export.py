import numpy as np
import onnxruntime
import pytest
import torch
from click.testing import CliRunner

from mmsr.cli import main
from mmsr.errors import OutputError
from mmsr.models.export import export_onnx
from mmsr.models.shipped import shipped_weights
from mmsr.models.spectral import super_resolve_cube
from mmsr.models.thermal import super_resolve
from mmsr.models.weights import load_weights, save_weights

CPU, SIZES = torch.device("cpu"), [(8, 10), (13, 7), (32, 41)]


def agrees_on_thermal(weights, path):
    (network, card), rng = load_weights(weights), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(path)
    for size in SIZES:
        low = (20 + rng.normal(size=size)).astype(np.float32)
        guide = rng.integers(0, 256, (3, *np.multiply(size, card.scale)), np.uint8)
        given = {"thermal": low[None, None], "guide": guide[None] / np.float32(255)}
        (high,) = session.run(None, {i.name: given[i.name] for i in session.get_inputs()})
        assert np.abs(high[0, 0] - super_resolve(network, low, guide, CPU)).max() < 1e-4


@pytest.mark.parametrize("scale", [4, 8])
def test_mmsr_thermal_at_any_size(tmp_path, scale):
    export_onnx("mmsr-thermal", tmp_path / "a.onnx", scale=scale)
    agrees_on_thermal(shipped_weights("mmsr-thermal", scale), tmp_path / "a.onnx")
    assert b"site-packages" not in (tmp_path / "a.onnx").read_bytes()
    assert not export_onnx("mmsr-thermal", tmp_path / "a.onnx", scale=scale).written
    with pytest.raises(OutputError, match="--overwrite"):
        export_onnx("mmsr-spectral", tmp_path / "a.onnx")


@pytest.mark.parametrize("guided", [True, False])
def test_fl_mfrn_at_any_size(tmp_path, guided):
    own = {"architecture": "fl-mfrn", "arguments": {"width": 16, "blocks": 1, "guided": guided}}
    card = load_weights(shipped_weights("mmsr-thermal", 8))[1].model_copy(update=own)
    network = card.build(8, "test")
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    save_weights(tmp_path / "own.safetensors", network, card)
    export_onnx(tmp_path / "own.safetensors", tmp_path / "a.onnx")
    agrees_on_thermal(tmp_path / "own.safetensors", tmp_path / "a.onnx")


def test_mmsr_spectral_at_any_size_and_band_count(tmp_path):
    result = CliRunner().invoke(main, ["export", "mmsr-spectral", "-o", str(tmp_path / "a.onnx")])
    assert "1×bands×4h×4w" in result.stdout
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    network = load_weights(shipped_weights("mmsr-spectral", 4))[0]
    for bands, size in zip((1, 31, 4), SIZES, strict=True):
        low = np.random.default_rng(0).random((bands, *size), np.float32)
        (high,) = session.run(None, {"cube": low[None]})
        assert np.abs(high[0] - super_resolve_cube(network, low, CPU)).max() < 1e-4


def test_a_model_with_no_weights_says_what_to_do(tmp_path):
    result = CliRunner().invoke(main, ["export", "fl-mfrn", "-o", str(tmp_path / "a.onnx")])
    assert result.exit_code == 2 and "mmsr train" in result.stderr
