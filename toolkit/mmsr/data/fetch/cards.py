"""The cards of public datasets, and where the fetched ones are kept."""

from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmsr.errors import InputError
from mmsr.outputs.cache import cache_folder
from mmsr.settings import Settings, read_yaml


class Card(Settings):
    """One public dataset. `name` is the stem of the card's file.

    Attributes:
        kind: `response` is a text file of camera responses; the others become datasets.
        source: the page of the set's makers.
        url: a direct download. A set without one is fetched by hand, as `instructions` say.
        sha256: of the download, where it is known.
    """

    name: str
    title: str
    kind: Literal["pairs", "cubes", "rgb", "response"]
    source: str
    terms: str
    citation: str
    layout: str = ""
    split: str = ""
    url: str | None = Field(default=None, pattern="^https?://")
    sha256: str | None = Field(default=None, pattern="^[0-9a-fA-F]{64}$")
    instructions: str = "Download it from its source."

    @property
    def path(self) -> Path:
        """Where it is once fetched."""
        return cache_folder() / f"{self.name}{'.txt' if self.kind == 'response' else '.h5'}"


def built_in_cards() -> dict[str, Path]:
    """The cards that come with mmsr, by name."""
    folder = Path(str(resources.files("mmsr.datasets")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_card(name: str | Path) -> Card:
    """A built-in card, or a YAML file. Raises `InputError`."""
    known = built_in_cards()
    path = known.get(str(name).lower(), Path(name))
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{name}: no such dataset. Give one of {', '.join(known)}, or a .yaml.")
    content = read_yaml(path)
    if isinstance(content, dict):
        content["name"] = path.stem.lower()
    return Card.parse(content, str(path))


def find_dataset(name: str) -> Path:
    """The file of that name if there is one, or else the fetched dataset.

    Any other name comes back as a path, for its reader to report.

    Raises:
        InputError: it names a public dataset that is not fetched.
    """
    path, key = Path(name), name.lower()
    if path.is_file() or path.name != name:
        return path
    if key not in built_in_cards():
        own = cache_folder() / f"{key}.h5"
        return own if own.is_file() else path
    fetched = load_card(key).path
    if not fetched.is_file():
        raise InputError(f"{name}: is not fetched yet. Run `mmsr data fetch {key}`.")
    return fetched
