import pytest

from mmsr.errors import InputError
from mmsr.models.architectures import ARCHITECTURES
from mmsr.models.bicubic import Bicubic
from mmsr.models.own import load_function, register_own
from mmsr.models.registry import Blueprint, count_parameters
from mmsr.models.weights import load_weights, save_weights

from .own_network import SOURCE
from .test_weights import CARD


def test_a_file_is_found_beside_the_recipe_and_named_by_its_source(tmp_path):
    names = []
    for source in (SOURCE, SOURCE, SOURCE.replace("kernel=3", "kernel=5")):
        (tmp_path / "net.py").write_text(source)
        names.append(register_own("net.py:MyNet", tmp_path / "mine.yaml"))
    counts = [count_parameters(Blueprint(architecture=name).build(8, "")) for name in names]
    assert names[0] == names[1] != names[2] and counts == [28, 28, 76]


def test_a_class_is_found_in_a_package(tmp_path, monkeypatch):
    (tmp_path / "own_lab").mkdir()
    (tmp_path / "own_lab" / "net.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    name = register_own("own_lab.net:MyNet", tmp_path / "mine.yaml")
    assert count_parameters(Blueprint(architecture=name, arguments={"kernel": 1}).build(8, "")) == 4


@pytest.mark.parametrize("place", ["{folder}/own_unasked.py", "own_unasked"])
def test_a_weights_file_imports_nothing(tmp_path, monkeypatch, place):
    (tmp_path / "own_unasked.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    card = CARD.model_copy(update={"architecture": place.format(folder=tmp_path) + ":MyNet"})
    save_weights(tmp_path / "w.safetensors", Bicubic(4), card)
    with pytest.raises(InputError, match="only a recipe may import"):
        load_weights(tmp_path / "w.safetensors")
    assert not (tmp_path / "own_unasked.ran").exists()


@pytest.mark.parametrize(
    ("source", "architecture", "cause"),
    [
        (SOURCE, "other.py:MyNet", "FileNotFoundError"),
        (SOURCE, "own_absent:MyNet", "ModuleNotFoundError"),
        (SOURCE, "net.py:Other", "class named `Other`"),
        (SOURCE, "net.py:Path", "class named `Path`"),
        ("def", "net.py:MyNet", "SyntaxError"),
    ],
    ids=["file", "module", "class", "not-a-network", "syntax"],
)
def test_a_fault_is_named(tmp_path, source, architecture, cause):
    (tmp_path / "net.py").write_text(source)
    with pytest.raises(InputError, match=f"mine.yaml: .*{cause}"):
        register_own(architecture, tmp_path / "mine.yaml")


def test_each_recipe_gets_the_modules_beside_its_own_network(tmp_path):
    counts = []
    for folder, kernel in (("a", 1), ("b", 5), ("b", 3)):
        (tmp_path / folder / "own_parts").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "own_parts/sizes.py").write_text("from own_side import SIDE")
        (tmp_path / folder / "own_side.py").write_text(f"SIDE = {kernel}")
        source = "from own_parts import sizes" + SOURCE.replace("kernel=3", "kernel=sizes.SIDE")
        (tmp_path / folder / "net.py").write_text(source)
        name = register_own("net.py:MyNet", tmp_path / folder / "mine.yaml")
        counts.append((count_parameters(Blueprint(architecture=name).build(8, "")), name))
    assert [count for count, _ in counts] == [4, 76, 28] and len(dict(map(reversed, counts))) == 3


def test_weights_outlive_comments_and_the_recipe_can_vouch_for_other_code(tmp_path):
    def load(source, architecture="kept.py:MyNet"):
        """As a new process would, in which only the present source is known."""
        (tmp_path / "kept.py").write_text(source)
        ARCHITECTURES.pop(name, None)
        register_own(architecture, tmp_path / "mine.yaml")
        return load_weights(tmp_path / "w.safetensors")[0]

    (tmp_path / "kept.py").write_text(SOURCE)
    name = register_own("kept.py:MyNet", tmp_path / "mine.yaml")
    card = CARD.model_copy(update={"architecture": name, "arguments": {}})
    save_weights(tmp_path / "w.safetensors", trained := card.build(card.scale, ""), card)
    commented = SOURCE.replace("guide):", 'guide):  # Eq. 1\n        """Adds detail."""\n')
    assert load(commented).detail.weight.equal(trained.detail.weight)
    with pytest.raises(InputError, match=f"other code .* `architecture: {name}`"):
        load(SOURCE + "VERSION = 2")
    assert load(SOURCE + "VERSION = 2", name).detail.weight.equal(trained.detail.weight)


def test_a_function_is_named_by_its_code_and_by_what_it_imports(tmp_path):
    found = []
    for power, comment in ((2, ""), (2, "  # squared"), (3, "")):
        (tmp_path / "own_power.py").write_text(f"POWER = {power}")
        (tmp_path / "f.py").write_text(f"from own_power import *\nf = lambda x: x**POWER{comment}")
        found.append(load_function("f.py:f", tmp_path / "table.yaml"))
    assert [function(2) for function, _ in found] == [4, 4, 8]
    assert found[0][1] == found[1][1] != found[2][1]
    for wrong in ("f.py", "f.py:g", "f.py:POWER"):
        with pytest.raises(InputError, match=r"table.yaml: .* no function"):
            load_function(wrong, tmp_path / "table.yaml")
