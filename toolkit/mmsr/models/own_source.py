"""Which files hold a user's network, and a digest of their code."""

import ast
import importlib.util
import site
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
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


def code_digest(files: Iterable[Path]) -> str:
    """A digest that comments, docstrings, layout and the files' location do not change."""
    return fingerprint(sorted((file.name, _parsed(file.read_bytes())[0]) for file in set(files)))


def _imported_by(files: Iterable[Path]) -> Iterator[str]:
    return (name for file in files for name in _parsed(file.read_bytes())[1])


@lru_cache(4096)
def _parsed(source: bytes) -> tuple[str, tuple[str, ...]]:
    """A file's bare code, and the modules that it imports by their absolute names."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return "", ()  # It cannot run, so it is no part of a network that does.
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
        elif isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.unparse(tree), tuple(names)
