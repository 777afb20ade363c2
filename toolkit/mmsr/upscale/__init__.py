"""Super-resolution of people's own pictures and cubes.

`mmsr.upscale(values, guide, scale=4)` works on arrays: see `mmsr.upscale.arrays.upscale`.
`mmsr.upscale.files.upscale_files` works on files and folders.
"""

import sys
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    """Importing this package binds it to `mmsr.upscale`, so it must be the function as well."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from mmsr.upscale.arrays import upscale

        return upscale(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
