import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmsr.errors import InputError
from mmsr.formats.images import (
    DamagedPictureError,
    encode_picture,
    list_pictures,
    read_colour,
    read_picture,
)

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 4), np.uint8)
RGB = NOISE[..., :3].copy()


@pytest.mark.parametrize("picture", [NOISE, RGB, RGB[..., 0], RGB[..., 0] * np.uint16(257)])
def test_values_and_channel_order_agree_with_pillow(tmp_path, picture):
    Image.fromarray(picture).save(tmp_path / "é.png")
    np.testing.assert_array_equal(read_picture(tmp_path / "é.png"), picture, strict=True)


def test_encoding_agrees_with_pillow(tmp_path):
    (tmp_path / "a.png").write_bytes(encode_picture(RGB, ".png"))
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), RGB)


def test_exif_rotation_is_a_choice(tmp_path):
    path, exif = tmp_path / "a.jpg", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(path, exif=exif)
    stored = read_picture(path)
    assert stored.shape == RGB.shape
    np.testing.assert_array_equal(read_colour(path, upright=False), stored)
    np.testing.assert_array_equal(read_colour(path), np.rot90(stored, -1))
    np.testing.assert_array_equal(read_picture(path, upright=True), np.rot90(stored, -1))


@pytest.mark.parametrize("read", [read_picture, read_colour])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp"])
def test_a_truncated_picture_is_refused_quietly(tmp_path, capfd, suffix, read):
    content, path = encode_picture(RGB, suffix), tmp_path / f"cut{suffix}"
    for length in (0, 8, 30, len(content) // 2, len(content) - 10):
        path.write_bytes(content[:length])
        with pytest.raises(DamagedPictureError, match=path.name):
            read(path)
    assert capfd.readouterr() == ("", "")


def test_a_png_with_a_changed_byte_is_refused_quietly(tmp_path, capfd):
    content = bytearray(encode_picture(RGB, ".png"))
    content[500] ^= 1
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DamagedPictureError):
        read_picture(tmp_path / "a.png")
    assert capfd.readouterr() == ("", "")


def test_reading_leaves_the_programs_logs_as_they_were(tmp_path):
    (tmp_path / "a.png").write_bytes(encode_picture(RGB, ".png"))
    program = (
        "import cv2, logging, pathlib; log = cv2.utils.logging; log.setLogLevel(2); "
        "import mmsr.formats.images; mmsr.formats.images.read_picture(pathlib.Path('a.png')); "
        "print(log.getLogLevel(), logging.getLogger('tifffile').level)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [
        b"2",
        b"0",
    ]


def test_a_missing_picture_is_not_called_damaged(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_picture(tmp_path / "a.png")


def test_listing_skips_what_is_no_picture(tmp_path):
    for name in ("b.PNG", "a.jpg", "._b.png", ".DS_Store", "Thumbs.db"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in list_pictures(tmp_path)] == ["a.jpg", "b.PNG"]
