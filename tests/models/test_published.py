"""Checkpoints with the key names of the authors' RGB networks."""

from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

from mmsr.errors import InputError
from mmsr.models.architectures import ARCHITECTURES
from mmsr.models.thermal.published import load_published
from mmsr.models.thermal.single_image import GREY_LEVELS
from mmsr.models.weights import load_weights
from mmsr.train.run import train_model

PLAIN, UP, DOWN, BACK = (64, 64, 3), (256, 64, 3), (4, 64, 1), (64, 4, 1)
ENDS = {"head.0": (64, 3, 3), "tail.0.0": UP, "tail.1": (3, 64, 3)}
MODULE = {
    **{f"r{r}.body.{i}": (32 << r, 32 << r, 3) for r in (1, 2, 3) for i in (0, 2)},
    **{f"ca.c{level}.body.0": (4, 64, 3) for level in (1, 2, 3)},
    "ca.c4.body.0": (64, 12, 3),
    "g.body.0": (64, 512, 1),
}
LAYERS = {
    "rcan": ENDS
    | dict.fromkeys(["body.0.body.0.body.0", "body.0.body.0.body.2"], PLAIN)
    | {"body.0.body.0.body.3.conv_du.0": DOWN, "body.0.body.0.body.3.conv_du.2": BACK}
    | dict.fromkeys(["body.0.body.1", "body.1"], PLAIN),
    "san": ENDS
    | dict.fromkeys(["RG.0.rcab.0.conv_first.0", "RG.0.rcab.0.conv_first.2"], PLAIN)
    | {"RG.0.soca.conv_du.0": DOWN, "RG.0.soca.conv_du.2": BACK, "RG.0.conv_last": PLAIN}
    | {f"non_local.non_local.{name}": (8, 64, 1) for name in ("theta", "phi.0", "g.0")}
    | {"non_local.non_local.W": (64, 8, 1)},
    "drln": {"head": (64, 3, 3), "upsample.up.body.0": UP, "tail": (3, 64, 3)}
    | {f"b{n}.{name}": shape for n in (1, 2, 3) for name, shape in MODULE.items()}
    | {f"c{n}.body.0": (64, 64 * (n + 1), 3) for n in (1, 2, 3)},
}
SIZES = {name: {"groups": 1, "blocks": 1} for name in LAYERS} | {"drln": {"short": 1, "long": 0}}


def checkpoint(path, name):
    torch.manual_seed(0)
    tensors = {"gamma": torch.rand(1)} if name == "san" else {}
    for layer, (outputs, inputs, side) in LAYERS[name].items():
        tensors[f"{layer}.weight"] = torch.randn(outputs, inputs, side, side) / (side * inputs**0.5)
        tensors[f"{layer}.bias"] = torch.randn(outputs)
    torch.save(tensors, path)
    return tensors


def loaded(path, name, scale=2):
    network = ARCHITECTURES[name](scale, **SIZES[name], **ARCHITECTURES[name].descriptor.wiring)
    load_published(path, name, network)
    return network


@pytest.mark.parametrize("name", LAYERS)
def test_every_tensor_finds_its_place(tmp_path, name):
    theirs = checkpoint(tmp_path / "rgb.pt", name)
    ours = loaded(tmp_path / "rgb.pt", name).state_dict().values()
    unfolded = [own for own in ours if any(torch.equal(own, each) for each in theirs.values())]
    assert len(ours) == len(theirs) == len(unfolded) + 3


def test_the_folded_network_gives_the_rgb_ones_mean_for_a_grey_picture(tmp_path):
    theirs, low = checkpoint(tmp_path / "rgb.pt", "rcan"), torch.randn(1, 1, 5, 7)

    def conv(layer, values):
        return F.conv2d(values, theirs[f"{layer}.weight"], theirs[f"{layer}.bias"], padding="same")

    head, block = conv("head.0", GREY_LEVELS * low.expand(-1, 3, -1, -1)), "body.0.body.0.body"
    branch = conv(f"{block}.2", conv(f"{block}.0", head).relu())
    squeezed = conv(f"{block}.3.conv_du.0", branch.mean((2, 3), keepdim=True)).relu()
    group = conv("body.0.body.1", head + branch * conv(f"{block}.3.conv_du.2", squeezed).sigmoid())
    rgb = conv("tail.1", F.pixel_shuffle(conv("tail.0.0", head + conv("body.1", head + group)), 2))
    found = loaded(tmp_path / "rgb.pt", "rcan")(low)
    torch.testing.assert_close(found, rgb.mean(1, keepdim=True) / GREY_LEVELS, atol=1e-4, rtol=0)


def test_pickled_code_is_never_run_and_another_network_is_refused(tmp_path):
    class Touching:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"head.0.weight": Touching()}, tmp_path / "code.pt")
    with pytest.raises(InputError, match="more than tensors"):
        loaded(tmp_path / "code.pt", "rcan")
    assert not (tmp_path / "ran").exists()
    checkpoint(tmp_path / "san.pt", "san")
    with pytest.raises(InputError, match=r"san\.pt: has no `body"):
        loaded(tmp_path / "san.pt", "rcan")


def test_a_recipe_starts_from_a_checkpoint_beside_it(tmp_path):
    theirs = checkpoint(tmp_path / "rgb.pt", "rcan")
    (tmp_path / "tuned.yaml").write_text(
        "like: rcan\ninit: rgb.pt\narguments: {groups: 1, blocks: 1}\n"
        "profiles: {quick: {budget: {steps: 1}, patch: 32, validations: 1}}"
    )
    data = Path(__file__).parents[1] / "released/examples/pairs.h5"
    run = train_model(tmp_path / "tuned.yaml", [data], tmp_path / "run", scale=4)
    network, card = load_weights(run.weights)
    assert "rgb.pt" in card.started_from and network.bicubic is None
    torch.testing.assert_close(
        network.upsampler[2].weight, theirs["tail.0.0.weight"], atol=0.01, rtol=0
    )
