import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

from mmsr.cli import main
from mmsr.data.cubes import Cube, write_cubes
from mmsr.data.export import export_dataset
from mmsr.data.export.manifest import MANIFEST
from mmsr.data.export.reimport import import_export
from mmsr.data.pairs import Pair, PairsFile, write_pairs
from mmsr.errors import InputError, OutputError
from mmsr.formats.images import read_picture

TYPES = ("u1", "u2", ">u2", "i2", "f2", "f4", "f8")
NAMES = ("../x", "..", "a", "A", "<script>", "=1+1", "20 °C\\" + "n" * 300)
ATTRIBUTES = {"pose": np.eye(4, dtype="f4"), "error_px": np.nan, "time_s": 1.0, "n": 3, "t": True}


def noise(shape, dtype):
    """Of every bit pattern, so with NaN and the extremes."""
    content = np.random.default_rng(0).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(content, dtype).reshape(shape)


def pairs(path):
    with write_pairs(path, rig="one") as writer:
        for name, dtype, split in zip(NAMES, TYPES, [None, "train", "test"] * 3, strict=False):
            mask = noise((30, 40), "u1") > 99
            arrays = noise((30, 40), dtype), noise((60, 80, 3), "u1"), np.tile(mask, (2, 2))
            depth = noise((30, 40), "f4")
            writer.add(Pair(name, *arrays, "../hall", "a.png", split, ~mask, depth, ATTRIBUTES))
    return path


def cubes(path):
    with write_cubes(path, known_as="cave") as writer:
        for bands, (name, dtype) in enumerate(zip(NAMES, TYPES, strict=True), 1):
            masks = noise((5, 3), "u1") > 99, np.arange(bands) != 1
            known = "val", np.linspace(400, 700, bands), *masks, False, bands == 2, ATTRIBUTES
            writer.add(Cube(name, noise((bands, 5, 3), dtype), 4095.5, "leaf", *known))
    return path


def everything(path):
    def exact(values):
        array = np.asarray(values)
        return array.dtype.str, array.shape, array.tobytes()

    def note(name, node):
        found[name] = {key: exact(v) for key, v in node.attrs.items() if key != "fingerprint"}
        if isinstance(node, h5py.Dataset):
            found[name]["values"] = exact(node[()])

    found = {}
    with h5py.File(path) as file:
        note("/", file)
        file.visititems(note)
    return found


def run(*arguments):
    return CliRunner().invoke(main, ["data", *map(str, arguments)])


@pytest.mark.parametrize("write", [pairs, cubes])
def test_a_round_trip_keeps_every_bit_and_stays_in_its_folder(tmp_path, write):
    source, folder, again = write(tmp_path / "a.h5"), tmp_path / "out", tmp_path / "b.h5"
    assert json.loads(run("export", source, "-o", folder, "--json").stdout)["items"] == 7
    assert run("import", folder, "-o", again).exit_code == 0
    assert everything(again) == everything(source)
    assert set(tmp_path.iterdir()) == {source, folder, again}
    files = [str(path).lower() for path in folder.rglob("*")]
    assert len(set(files)) == len(files)
    assert "Drop --scene" in run("import", folder, "--scene", "x", "-o", again).stderr


def test_the_files_are_plain_pictures(make_dataset, make_pair, tmp_path):
    export_dataset(make_dataset("a.h5", [make_pair("a", split="test")]), tmp_path / "out")
    corners = {p.parent.name: read_picture(p)[0, 0].tolist() for p in tmp_path.glob("out/test/*/*")}
    assert corners == {"thermal": 7000, "visible": [200, 100, 50], "valid_mask": 255}


def test_only_an_export_is_replaced_and_only_on_request(make_dataset, make_pair, tmp_path):
    a, b = (make_dataset(f"{name}.h5", [make_pair(name)]) for name in "ab")
    folder = tmp_path / "out"
    assert [export_dataset(a, folder).written for _ in range(2)] == [True, False]
    with pytest.raises(OutputError, match="--overwrite"):
        export_dataset(b, folder)
    export_dataset(b, folder, overwrite=True)
    assert {path.name for path in folder.rglob("*.png")} == {"b.png"}
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"also holds notes\.txt"):
        export_dataset(a, folder, overwrite=True)
    with pytest.raises(OutputError, match="is not an export"):
        export_dataset(a, tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (MANIFEST, lambda text: text[:50], "is damaged"),
        (MANIFEST, lambda text: text.replace(b'"val/cube/', b'"../'), "outside the folder"),
        ("val/cube/A.npy", lambda content: content[:-1], r"A\.npy: is damaged"),
        ("val/cube/A.npy", lambda b: b.replace(b"(4, 5, 3)", b"(4, 3, 5)"), "was exported as"),
        (
            "val/cube/A.npy",
            lambda content: content.replace(b"3), }" + b" " * 11, b"300000000000), }"),
            r"A\.npy: is damaged",
        ),
        ("val/cube/new.npy", lambda _: b"", r"does not list val/cube/new\.npy"),
    ],
)
def test_a_changed_export_is_refused(tmp_path, name, change, message):
    export_dataset(cubes(tmp_path / "a.h5"), tmp_path / "out")
    path = tmp_path / "out" / name
    path.write_bytes(change(path.read_bytes() if path.exists() else b""))
    with pytest.raises(InputError, match=message):
        import_export(tmp_path / "out", tmp_path / "b.h5")


@pytest.fixture
def exported(make_dataset, make_pair, tmp_path):
    """Three pairs in kelvin, each with both masks and a depth."""
    mask, depth = np.arange(48).reshape(6, 8) % 5 > 0, np.full((6, 8), 2.5, np.float32)
    known = {"thermal_valid": mask, "depth": depth, "attributes": {"kelvin_per_count": 0.04}}
    items = [replace(make_pair(name, split="test", **known), valid=mask[::-1]) for name in "abc"]
    export_dataset(make_dataset("a.h5", items), tmp_path / "out")
    return items[0]


def restored(tmp_path):
    result = run("import", tmp_path / "out", "-o", tmp_path / "b.h5")
    assert result.exit_code == 0, result.output
    with PairsFile(tmp_path / "b.h5") as file:
        return list(file), result.stderr


@pytest.mark.parametrize("files", ["*/b.*", "thermal/b.png"])
def test_deleting_a_pairs_files_drops_that_pair_alone(exported, tmp_path, files):
    for path in (tmp_path / "out/test").glob(files):
        path.unlink()
    found, notes = restored(tmp_path)
    assert [pair.name for pair in found] == ["a", "c"] and "images of b were deleted" in notes
    assert found[1].attributes == {"kelvin_per_count": 0.04}
    assert np.array_equal(found[1].thermal_valid, exported.thermal_valid)


def test_a_lost_mask_is_refused(exported, tmp_path):
    (tmp_path / "out/test/valid_mask/b.png").unlink()
    with pytest.raises(InputError, match=r"valid_mask/b\.png: is missing.*test/thermal/b\.png"):
        import_export(tmp_path / "out", tmp_path / "b.h5")


def test_masks_are_read_without_the_json_file(exported, tmp_path):
    (tmp_path / "out" / MANIFEST).unlink()
    found, notes = restored(tmp_path)
    for key in ("valid", "thermal_valid", "depth"):
        assert all(np.array_equal(getattr(pair, key), getattr(exported, key)) for pair in found)
    assert len(found) == 3 and "--kelvin-per-count" in notes


def test_cubes_are_not_imported_without_their_masks_and_full_scale(tmp_path):
    export_dataset(cubes(tmp_path / "a.h5"), tmp_path / "out")
    (tmp_path / "out" / MANIFEST).unlink()
    result = run("import", tmp_path / "out", "--as", "cube", "-o", tmp_path / "b.h5")
    assert result.exit_code == 2 and f"without its {MANIFEST}" in result.stderr
