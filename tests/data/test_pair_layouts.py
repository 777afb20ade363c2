import numpy as np
import pytest
from PIL import Image

from mmsr.data.import_pairs import import_pairs
from mmsr.data.import_pairs.folders import CameraFolders, find_pairs, holds_pairs
from mmsr.data.pairs import PairsFile
from mmsr.errors import InputError


def described(source, root):
    found = find_pairs(source)
    assert not found.unpaired
    return {
        pair.scene: (pair.split, pair.thermal.parent.relative_to(root).as_posix())
        for pair in found.pairs
    }


@pytest.mark.parametrize("given", ["", "Dataset", "Dataset/train_val"])
def test_pbvs_validation_is_the_test_set(make_tree, given):
    train, valid = "Dataset/train_val/training/train", "Dataset/train_val/validation/valid"
    kinds = ("output_gt_THER_HR", "VIS_HR", "input_THER_LR_bicubic/X8")
    root = make_tree(
        *(f"{train}_{kind}/002_02.bmp" for kind in kinds),
        *(f"{valid}_{kind}/001_02.bmp" for kind in kinds),
        "Dataset/test_THER-LR_VIS-HR/test_VIS_HR/021_02.bmp",
    )
    assert holds_pairs(root / given)
    assert described(root / given, root) == {
        "002_02": ("train", f"{train}_output_gt_THER_HR"),
        "001_02": ("test", f"{valid}_output_gt_THER_HR"),
    }


def test_roadscene_gives_its_cropped_pictures(make_tree):
    folders = ("cropinfrared", "infrared", "crop_LR_visible", "crop_HR_visible")
    root = make_tree(*(f"RoadScene/{folder}/FLIR_6.jpg" for folder in folders))
    assert described(root, root) == {"FLIR_6": (None, "RoadScene/cropinfrared")}


def test_msrs_is_its_train_and_test_sets(make_tree):
    names = ("train/{}/00001D.png", "test/{}/00004N.png", "detection/{}/1.png")
    root = make_tree(*(n.format(k) for n in names for k in ("ir", "vi", "Segmentation_labels")))
    assert described(root, root) == {"00001D": ("train", "train/ir"), "00004N": ("test", "test/ir")}
    assert described(root / "detection", root) == {"1": (None, "detection/ir")}


@pytest.mark.parametrize("given", ["", "images"])
def test_mfnet_has_lists_and_four_channels(tmp_path, given):
    rgba = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
    rgba[1:, :, 3] = 0
    for folder in ("images", "visual"):
        (tmp_path / folder).mkdir()
        for stem in ("00001D", "00001D_flip", "00002N", "00003D"):
            Image.fromarray(rgba).save(tmp_path / folder / f"{stem}.png")
    for split, names in (("train", "00001D\r\n00001D_flip"), ("val", "00002N"), ("test", "00003D")):
        (tmp_path / f"{split}.txt").write_text(names)
    assert holds_pairs(tmp_path / given)
    import_pairs(tmp_path / given, tmp_path / "a.h5")
    with PairsFile(tmp_path / "a.h5") as file:
        splits, pair = {pair.scene: pair.split for pair in file}, file["00002N"]
    assert splits == {"00001D": "train", "00002N": "val", "00003D": "test"}
    np.testing.assert_array_equal(np.dstack([pair.visible, pair.thermal]), rgba)


def test_two_folders_of_any_name(make_tree):
    root = make_tree("heat/test/ir_1.png", "a/photos/test/1.jpg")
    folders = CameraFolders(root / "heat", root / "a/photos")
    assert described(folders, root) == {"ir_1": ("test", "heat/test")}
    with pytest.raises(InputError, match="a folder of its own"):
        find_pairs(CameraFolders(root / "heat", root))
