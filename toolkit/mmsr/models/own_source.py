"""Which files hold a user's network, and a digest of their code."""

import ast
import importlib.util
import site
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from mmsr.outputs.fingerprint import fingerprint

_LIBRARIES = ("mmsr", "numpy", "torch", "__main__")
"""Never part of a user's network, even where they run from a source tree."""
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def module_files(name: str) -> list[Path]:
    """The source of a top-level module, or of all of a package. Nothing is imported."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(name):
            folders = spec.submodule_search_locations or ()
            files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
            files = files or [Path(spec.origin or "")]
            return [file for file in files if file.suffix == ".py" and file.is_file()]
    return []


def own_imports(files: Iterable[Path], names: Iterable[str] = ()) -> dict[str, list[Path]]:
    """The user's modules and packages among `names`, and those that any of this code imports.

    The standard library and installed packages do not count as the user's.
    """
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    found: dict[str, list[Path]] = {name: [] for name in _LIBRARIES}
    waiting = [*names, *_imported_by(files)]
    while waiting:
        if (name := waiting.pop().partition(".")[0]) not in found:
            own = module_files(name)
            found[name] = [] if own and any(map(own[0].is_relative_to, installed)) else own
            waiting += _imported_by(found[name])
    return {name: own for name, own in found.items() if own}


def package_of(file: Path) -> Path | None:
    """The top-level package that a file lies in, if the file imports other parts of it."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents))
    if not (packages and file.is_file()):
        return None
    imported = {name.partition(".")[0] for name in _imported_by([file])}
    return packages[-1] if packages[-1].name in imported or relative_files(file) - {file} else None


def relative_files(file: Path) -> set[Path]:
    """A file, and all that it reaches through relative imports."""
    found, waiting = set(), [file]
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            for level, name in _parsed(file.read_bytes())[2]:
                place = file.parents[min(level, len(file.parents)) - 1]
                for part in filter(None, name.split(".")):
                    waiting += [place / f"{part}.py", (place := place / part) / "__init__.py"]
    return found


def code_digest(files: Iterable[Path]) -> str:
    """A digest that comments, docstrings, layout and the files' location do not change."""
    return fingerprint(sorted((file.name, _parsed(file.read_bytes())[0]) for file in set(files)))


def _imported_by(files: Iterable[Path]) -> Iterator[str]:
    return (name for file in files for name in _parsed(file.read_bytes())[1])


@lru_cache(4096)
def _parsed(source: bytes) -> tuple[str, tuple[str, ...], tuple[tuple[int, str], ...]]:
    """A file's bare code, its absolute imports, and its relative ones with their levels."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return "", (), ()  # It cannot run, so it is no part of a network that does.
    names: list[str] = []
    relative: list[tuple[int, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
        elif isinstance(node, ast.ImportFrom):
            relative += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
        elif isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.unparse(tree), tuple(names), tuple(relative)
