"""The rule for the pictures beside an output: mmsr redraws its own when they are out of date."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from mmsr.outputs.atomic import atomic_path
from mmsr.outputs.claim import claim


def is_own(path: Path, style: str) -> bool:
    """Whether mmsr drew a file, with the choices that `style` stands for."""
    return _stamp(path)[0] == style


def keep_drawn(
    path: Path, style: str, content: str, draw: Callable[[], Any], source: Path, overwrite: bool
) -> Path:
    """Save the matplotlib figure that `draw` makes, unless the file shows this `content` already.

    Raises:
        OutputError: something else is there, and may not be replaced.
    """
    with claim(path, lambda: is_own(path, style), inputs=[source], overwrite=overwrite) as own:
        if not own or _stamp(path)[1] != content:
            figure = draw()
            with atomic_path(path) as scratch:
                stamp = {"mmsr": style, "mmsr-content": content}
                figure.savefig(scratch, format="png", metadata=stamp)
    return path


def _stamp(path: Path) -> tuple[str | None, str | None]:
    with suppress(OSError), Image.open(path) as picture:
        return picture.info.get("mmsr"), picture.info.get("mmsr-content")
    return None, None
