import cv2
import numpy as np
import pytest
import torch

import mmsr
from mmsr.data.resize import enlarge, shrink
from mmsr.errors import InputError
from mmsr.models.registry import Blueprint
from mmsr.models.runtime.tiling import STRIDE, choose_tiling
from mmsr.models.runtime.upscaler import Upscaler
from mmsr.models.shipped import shipped_weights
from mmsr.models.spectral.mmsr_spectral import MmsrSpectral
from mmsr.models.weights import load_weights, read_weights, save_weights


def psnr(picture, truth):
    return -10 * np.log10(np.mean((picture - truth) ** 2))


def test_a_picture_is_fed_as_in_training_and_its_guide_sets_the_scale(scene):
    low, guide, truth = scene(scale=8)
    network, _ = load_weights(shipped_weights("mmsr-thermal", 8))
    bare = Upscaler(network, 8, torch.device("cpu")).restore(low, guide.transpose(2, 0, 1))
    high = mmsr.upscale(low, guide)
    assert np.median(np.abs(high - bare)) < 1e-3 * np.ptp(truth)
    assert psnr(high, truth) >= psnr(bare, truth) - 0.1 > psnr(enlarge(low, 8), truth)


@pytest.mark.parametrize("bands", [1, 5, 224])
def test_any_band_count_is_no_worse_than_bicubic(cube, bands):
    low, truth = cube(bands)
    assert psnr(mmsr.upscale(low), truth) >= psnr(enlarge(low, 4), truth)


@pytest.mark.parametrize(("gain", "offset"), [(1, -273.15), (25, 0), (1e-7, 0), (1e30, 1e33)])
def test_units_carry_through(scene, cube, gain, offset):
    for low, guide in (scene()[:2], (cube()[0], None)):
        changed = (mmsr.upscale(low * gain + offset, guide) - offset) / gain
        np.testing.assert_allclose(changed, mmsr.upscale(low, guide), atol=1e-4 * np.ptp(low))


@pytest.mark.parametrize("shape", [(9, 7), (1, 1), (3, 9, 7)])
@pytest.mark.parametrize("value", [np.float32(293.15), np.uint16(65535), np.float64(0)])
def test_flat_stays_flat_in_its_own_type(shape, value):
    high = mmsr.upscale(np.full(shape, value))
    assert (high.dtype, high.shape[-1]) == (value.dtype, 4 * shape[-1])
    np.testing.assert_allclose(high, value, atol=1e-8, rtol=0)


def test_overshoot_neither_wraps_nor_becomes_no_data():
    step = np.repeat(np.uint8([[1, 255]]), 4, 1).repeat(4, 0)
    high = mmsr.upscale(step, model="bicubic", no_data=0)
    assert np.array_equal(high, np.rint(enlarge(step, 4)).clip(1, 255))


@pytest.mark.parametrize("kind", ["thermal", "cube"])
def test_masked_values_are_kept_and_change_nothing(scene, cube, kind):
    low = scene()[0] if kind == "thermal" else cube()[0]
    masked = np.random.default_rng(0).random(low.shape) < 0.05
    masked[2] = True
    large = masked.repeat(4, -1).repeat(4, -2)
    with_nan = mmsr.upscale(np.where(masked, np.nan, low))
    assert np.array_equal(np.isnan(with_nan), large)
    with_value = mmsr.upscale(np.where(masked, -9999, low), no_data=-9999)
    assert np.array_equal(with_value, np.where(large, -9999, with_nan))
    with_mask = mmsr.upscale(np.ma.masked_array(low, masked))
    assert np.array_equal(with_mask.filled(np.nan), with_nan, equal_nan=True)


@pytest.mark.parametrize("axis", [2, -1])
def test_bands_may_come_last(cube, axis):
    low = cube(3)[0]
    high = mmsr.upscale(low.transpose(1, 2, 0), band_axis=axis)
    assert np.array_equal(high.transpose(2, 0, 1), mmsr.upscale(low))
    with pytest.raises(InputError, match="colours are not temperatures"):
        mmsr.upscale(low.transpose(1, 2, 0))


@pytest.mark.parametrize("shape", [(31, 32, 32), (31, 24, 40), (48, 20, 28), (16, 16, 16)])
def test_bands_that_are_not_first_are_never_taken_for_columns(cube, shape):
    low = cube(*shape)[0]
    assert mmsr.upscale(low, model="bicubic").shape == (shape[0], 4 * shape[1], 4 * shape[2])
    for order in ((1, 2, 0), (1, 0, 2)):
        with pytest.raises(InputError, match="band_axis=-1"):
            mmsr.upscale(low.transpose(order))


@pytest.mark.parametrize("camera", ["still", "warming", "panning", "facing a bare wall"])
def test_a_stack_of_frames_is_not_taken_for_a_cube(scene, camera):
    wide, rng = scene(width=64)[0], np.random.default_rng(0)
    frames = {
        "still": [wide[:, :32] - 273.15] * 8,
        "warming": [wide[:, :32] + step / 2 for step in range(8)],
        "panning": [wide[:, 4 * step :][:, :32] for step in range(8)],
        "facing a bare wall": np.full((8, 24, 32), 21.0),
    }[camera] + rng.normal(0, 0.05, (8, 24, 32))
    with pytest.raises(InputError, match=r"look like frames.*--band-axis"):
        mmsr.upscale(frames)
    assert mmsr.upscale(frames, band_axis=0, model="bicubic").shape == (8, 96, 128)


@pytest.mark.parametrize("fault", ["noise", "stripes", "another unit"])
def test_three_bad_bands_do_not_spoil_the_others(cube, fault):
    (low, truth), rng = cube(33, 16, 16), np.random.default_rng(0)
    bad = {
        "noise": rng.normal(0, 2, (3, 16, 16)),
        "stripes": rng.normal(0, 2, 16) * np.ones((3, 16, 1)),
        "another unit": 1000 * low[:3],
    }[fault]
    high = np.delete(mmsr.upscale(np.insert(low, [20] * 3, bad, 0)), [20, 21, 22], 0)
    assert psnr(high, truth) > psnr(mmsr.upscale(low), truth) - 0.2


@pytest.mark.parametrize("model", [None, "bicubic"])
def test_only_a_band_with_negative_values_gets_any(cube, model):
    low = np.maximum(10_000 * cube(4, 36, 16)[0] - 4500, 0)
    low[0, 0, 0], low[1, 0, 0] = -1, -9999
    high = mmsr.upscale(low, model=model, no_data=-9999, tile=32)[:, 4:]
    assert high[0, 100:].min() < -1
    assert high[1:].min() == 0


@pytest.mark.parametrize(("kind", "tile"), [("thermal", 96), ("cube", 64)])
def test_tiles_leave_no_seam(scene, cube, kind, tile):
    low, guide, truth = scene(height=101, width=110)
    if kind == "cube":
        (low, truth), guide = cube(2, 70, 75), None
    whole, tiled = mmsr.upscale(low, guide), mmsr.upscale(low, guide, tile=tile)
    assert np.abs(tiled - whole).max() < 1e-3 * np.ptp(truth)
    assert abs(psnr(tiled, truth) - psnr(whole, truth)) < 0.02


@pytest.mark.parametrize("bands", [1, 31, 224, 10_000])
@pytest.mark.parametrize("length", [1, 63, 64, 65, 1001])
def test_spans_cover_an_axis_once_from_aligned_origins(bands, length):
    tiling = choose_tiling(MmsrSpectral.descriptor, bands, 4)
    spans, places = tiling.spans(length), np.arange(length)
    assert np.array_equal(np.concatenate([places[s.seen][s.inner()] for s in spans]), places)
    assert all(s.seen.start % STRIDE == 0 and len(places[s.seen]) <= tiling.side for s in spans)


@pytest.mark.parametrize("fault", ["other scene", "black"])
def test_a_guide_that_does_not_match_is_dropped(scene, fault):
    low, guide, _ = scene()
    with pytest.warns(UserWarning, match="is not used, since the photo cannot be matched"):
        high = mmsr.upscale(low, 0 * guide if fault == "black" else scene(5)[1])
    assert np.array_equal(high, mmsr.upscale(low))


@pytest.mark.filterwarnings("error")
def test_a_photo_that_is_turned_and_sees_wider_gives_most_of_an_aligned_guides_gain(scene):
    _, photo, wide = scene(scale=8, height=63, width=84)
    warp = cv2.getRotationMatrix2D((336, 252), 3, 1) - [[0, 0, 100], [0, 0, 60]]
    truth, guide = (cv2.warpAffine(each, warp, (480, 360)) for each in (wide, photo))
    low = shrink(truth, 8)
    none, aligned, found = (
        psnr(mmsr.upscale(low, each, scale=8), truth) for each in (None, guide, photo)
    )
    assert found - none > 0.7 * (aligned - none) > 0.3


@pytest.mark.filterwarnings("error")
def test_a_guide_may_be_grey_float_or_slightly_off(scene):
    low, guide, _ = scene()
    grey = cv2.cvtColor(np.roll(guide, 2, 1), cv2.COLOR_RGB2GRAY)
    high = mmsr.upscale(low, grey / 255)
    assert np.array_equal(high, mmsr.upscale(low, np.dstack([grey] * 3)))
    assert not np.array_equal(high, mmsr.upscale(low))


def test_other_weights_keep_their_scale_band_count_and_full_scale(tmp_path, cube):
    low, path = cube()[0], tmp_path / "weights.safetensors"
    torch.manual_seed(0)
    blueprint = Blueprint(architecture="sspsr", arguments={"bands": 5, "width": 16})
    network = blueprint.build(2, "test").eval()
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    card = read_weights(shipped_weights("mmsr-spectral", 4))[1]
    save_weights(path, network, card.model_copy(update={**blueprint.model_dump(), "scale": 2}))
    with pytest.warns(UserWarning, match="4095 is taken as full scale"):
        high = mmsr.upscale(4095 * low, model=path, full_scale=4095)
    expected = network(torch.tensor(low[None]).float())[0].detach()
    np.testing.assert_allclose(high / 4095, expected, atol=1e-5)
    with pytest.raises(InputError, match="takes 5"):
        mmsr.upscale(low[:4], model=path)
    with pytest.raises(InputError, match="×2, not ×4"):
        mmsr.upscale(low, model=path, scale=4)
