"""Classes that were written for BasicSR, and losses of one's own, run unchanged."""

from pathlib import Path

import pytest
import torch

from mmsr.errors import InputError, OutputError
from mmsr.models.adapter import adapted
from mmsr.models.architectures import ARCHITECTURES
from mmsr.models.bicubic import Bicubic
from mmsr.models.descriptor import Descriptor
from mmsr.models.own import register_own
from mmsr.models.registry import Blueprint, count_parameters
from mmsr.models.weights import load_weights
from mmsr.train.losses import pixel_loss
from mmsr.train.recipe import built_in_recipes, load_recipe
from mmsr.train.run import train_model

from ..train.samples import write_blocks

REGISTRY = """
NAMES = set()
def register(network):
    assert network.__name__ not in NAMES
    NAMES.add(network.__name__)
    return network
"""
NETWORK = """
from torch import nn
from {parts} import KERNEL
from {registry} import register

@register
class Net(nn.Module):
    def __init__(self, num_in_ch=3, widths=(4,), window=1, upscale=2, **kwargs):
        super().__init__()
        self.window, self.head = window, nn.Conv2d(num_in_ch, sum(widths), KERNEL, padding="same")
        self.tail = nn.Conv2d(sum(widths), num_in_ch * upscale**2, 1)
        self.shuffle = nn.PixelShuffle(upscale)

    def forward(self, x, return_features=False):
        features = self.head(x)
        windows = features.view(-1, self.window, x.shape[3] // self.window, self.window)
        features = windows.view(features.shape)
        return features if return_features else self.shuffle(self.tail(features))
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def write_recipe(arguments="as_rgb: true", loss="l1", patch=24):
    profile = f"budget: {{steps: 2}}, batch: 2, patch: {patch}, learning_rate: 0.01, loss: '{loss}'"
    write(
        {
            "net.py": NETWORK.format(parts="own_blocks", registry="own_registry"),
            "own_blocks.py": "KERNEL = 3",
            "own_registry.py": REGISTRY,
            "mine.yaml": f"architecture: net.py:Net\narguments: {{{arguments}}}\nprofiles:\n"
            f"  quick: &quick {{{profile}, validations: 1}}\n  cpu: *quick",
        }
    )


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return write_blocks(tmp_path_factory.mktemp("pairs") / "pairs.h5")


@pytest.mark.parametrize(
    ("parts", "registry", "packages"),
    [
        (".blocks", "..registry", []),
        (".blocks", "own_sr.registry", ["own_sr", "own_sr/archs"]),
        ("own_sr.archs.blocks", "own_sr.registry", ["own_sr", "own_sr/archs"]),
        ("own_sr.archs.blocks", "own_sr.registry", []),
    ],
)
def test_a_class_in_several_files_is_imported_again_and_follows_their_edits(
    parts, registry, packages
):
    write(
        {f"{each}/__init__.py": "from .archs import net" * ("/" not in each) for each in packages}
    )
    write({"own_sr/archs/net.py": NETWORK.format(parts=parts, registry=registry)})
    write({"own_sr/registry.py": REGISTRY})
    names, counts = [], []
    for kernel in (1, 1, 3):
        write({"own_sr/archs/blocks.py": f"KERNEL = {kernel}"})
        names.append(register_own("own_sr/archs/net.py:Net", Path("mine.yaml")))
        blueprint = Blueprint(architecture=names[-1], arguments={"widths": [1, 1]})
        counts.append(count_parameters(blueprint.build(4, "").head))
    assert names[0] == names[1] != names[2] and counts == [8, 8, 56]


class Nearest(torch.nn.Module):
    def __init__(self, upscale):
        super().__init__()
        self.upscale = upscale

    def forward(self, x):
        assert x.shape[1] == 3 and x.shape[2] % 4 == x.shape[3] % 4 == 0
        gains = torch.tensor([0.5, 1, 1.5]).view(3, 1, 1)
        return gains * x.repeat_interleave(self.upscale, 2).repeat_interleave(self.upscale, 3)


@pytest.mark.parametrize("shape", [(2, 1, 5, 7), (2, 5, 2, 4)])
def test_padding_grey_channels_and_the_skip_leave_the_known_output(shape):
    low = torch.rand(shape)
    network = adapted(Nearest)(scale=3, size_multiple=4, as_rgb=True, bicubic_skip=True)
    nearest = torch.nn.functional.interpolate(low, scale_factor=3)
    torch.testing.assert_close(network(low, None), nearest + Bicubic(3)(low))


def test_a_guide_is_padded_with_its_input_and_the_constructor_keeps_its_own_names():
    class Guided(torch.nn.Module):
        def __init__(self, scale, as_rgb):
            super().__init__()
            self.gain = as_rgb

        def forward(self, low, guide=None):
            assert (low.shape[2:], guide.shape[2:]) == ((4, 8), (8, 16))
            return self.gain * guide[:, :1]

    network, guide = adapted(Guided)(scale=2, as_rgb=5, size_multiple=4), torch.rand(1, 3, 6, 10)
    assert network(torch.rand(1, 1, 3, 5), guide).equal(5 * guide[:, :1])


@pytest.mark.parametrize(
    ("fault", "message", "mended"),
    [
        ("widths: [2, 2]", "`as_rgb: true`", "widths: [2, 2], as_rgb: true"),
        ("num_in_ch: 1, window: 3", "validation.*`size_multiple: N`", "{}, size_multiple: 3"),
        ("as_rgb: true, upscale: 4", "`upscale` is 4 and the scale is 8", "as_rgb: true"),
    ],
)
def test_a_refusals_remedy_trains_weights_that_load(pairs, fault, message, mended):
    write_recipe(fault)
    with pytest.raises(InputError, match=message):
        train_model("mine.yaml", pairs, "run")
    write_recipe(mended.format(fault))
    network = load_weights(train_model("mine.yaml", pairs, "run").weights)[0]
    assert network(torch.rand(1, 1, 5, 7), None).shape == (1, 1, 40, 56)


def test_only_a_descriptor_allows_cuda_graphs():
    class Described(Nearest):
        descriptor = Descriptor(cuda_graphs=True)

    assert adapted(Described).descriptor.cuda_graphs and not adapted(Nearest).descriptor.cuda_graphs
    assert not adapted(type("Child", (Described,), {})).descriptor.cuda_graphs
    recipes = [each for each in map(load_recipe, built_in_recipes()) if each.profiles]
    assert all(r.descriptor.cuda_graphs == (r.architecture in ARCHITECTURES) for r in recipes)


def test_an_own_loss_is_what_trains_and_editing_it_makes_a_new_run(pairs):
    def train(body, **options):
        write({"loss.py": f"def mine(estimate, truth, valid):\n    return {body}"})
        return train_model("mine.yaml", pairs, "run", **options)

    def tail(run):
        return load_weights(run.weights)[0].tail.weight

    write_recipe()
    plain = tail(train_model("mine.yaml", pairs, "plain"))
    write_recipe(loss="loss.py:mine")
    l1 = "((estimate - truth).abs() * valid).sum() / valid.sum()"
    torch.testing.assert_close(tail(train(l1)), plain)
    assert train(l1 + "  # L1").reused
    with pytest.raises(OutputError, match="--overwrite"):
        train("estimate.mean()")
    assert not tail(train("estimate.mean()", overwrite=True)).allclose(plain, atol=1e-3)
    ones = torch.ones(1, 1, 2, 2)
    assert pixel_loss(3 * ones, ones, ones, load_recipe("mine.yaml").training("cpu")) == 3


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("lambda estimate, truth: 0", "TypeError"),
        ("lambda estimate, *_: estimate", "returns torch.Size"),
        ("lambda estimate, *_: estimate.mean().item()", "returns float"),
        ("lambda estimate, truth, _: truth.mean()", "does not require grad"),
    ],
)
def test_a_faulty_loss_is_refused_before_training(pairs, loss, message):
    write({"loss.py": f"mine = {loss}"})
    write_recipe(loss="loss.py:mine")
    with pytest.raises(InputError, match=f"mine: its loss `loss.py:mine` fails .*{message}"):
        train_model("mine.yaml", pairs, "run")
    assert not Path("run").exists()


def test_an_unknown_loss_lists_the_choices():
    write_recipe(loss="huber")
    with pytest.raises(InputError, match=r"`huber` is unknown.* l1, .*FILE.py:NAME"):
        load_recipe("mine.yaml")
