"""graphjit runs TensorFlow 1.x programs on fused native kernels.

TensorFlow 1.14's API is the package `graphjit.tf`. This module gives each of its names too, so that
`import graphjit as tf` works.
"""

import importlib as _importlib
import importlib.machinery as _machinery
import os as _os
import sys as _sys
import typing as _typing


class _CheckoutFinder:
    """Finds graphjit.kernels and graphjit.bench in a checkout, where they lie beside this package and not inside it."""

    root = _os.path.dirname(__path__[0])

    @classmethod
    def find_spec(cls, fullname: str, path: object = None, target: object = None) -> _typing.Any:
        if fullname in ("graphjit.kernels", "graphjit.bench"):
            return _machinery.PathFinder.find_spec(fullname, [cls.root])
        return None


if not _os.path.isfile(_os.path.join(__path__[0], "kernels", "__init__.py")):
    _sys.meta_path.insert(0, _CheckoutFinder)

from graphjit import tf  # noqa: E402
from graphjit.tf import __compiler_version__, __git_version__, __version__  # noqa: E402

if _typing.TYPE_CHECKING:
    from graphjit.tf import *
else:

    def __getattr__(name: str) -> _typing.Any:
        if name in ("bench", "horovod"):
            return _importlib.import_module(f"graphjit.{name}")
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'graphjit' has no attribute {name!r}", name=name, obj=_sys.modules[__name__])
        return getattr(tf, name)

    def __dir__() -> list[str]:
        return dir(tf)
