"""The import hook behind graphjit's namespaces and, after `install()`, behind the name `tensorflow`.

An import under either name gives the module that attribute access gives, so no module is ever loaded twice.
"""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from graphjit.compat import namespaces, old_numpy
from graphjit.compat.namespaces import ABSENT, ROOT
from graphjit.compat.table import INTERNAL

_ALIAS = "tensorflow"


class _NamespaceLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        namespaces.attach(module)


class _ExistingModuleLoader:
    """Swaps the blank module of an import for an existing one, whose name and spec stay as they are."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = self._module


def _spec_of_existing(fullname: str, module: ModuleType) -> ModuleSpec:
    loader: Any = _ExistingModuleLoader(module)
    return ModuleSpec(fullname, loader, is_package=True)


def _horovod_spec(fullname: str) -> ModuleSpec:
    if fullname == "horovod":
        package = ModuleType(fullname, "Horovod's TensorFlow API, as graphjit implements it.")
        vars(package).update(__path__=[], __version__="0.28.1", __spec__=ModuleSpec(fullname, None, is_package=True))
        return _spec_of_existing(fullname, package)
    if fullname != "horovod.tensorflow":
        raise ModuleNotFoundError(f"graphjit has horovod.tensorflow, but not {fullname}", name=fullname)
    return _spec_of_existing(fullname, importlib.import_module(f"{ROOT}.horovod"))


class _Finder:
    def __init__(self) -> None:
        self.roots = {ROOT}

    def find_spec(self, fullname: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        parts = fullname.split(".")
        if parts[0] == "horovod" and _ALIAS in self.roots:
            return _horovod_spec(fullname)
        if parts[0] not in self.roots or fullname == ROOT:
            return None
        if fullname == _ALIAS:
            return _spec_of_existing(fullname, sys.modules[ROOT])
        parent_name, _, name = fullname.rpartition(".")
        parent = sys.modules[parent_name]
        spec = namespaces.file_spec(parent, name)
        if spec is not None and parent_name == parent.__name__:
            if parts[1] not in INTERNAL and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _NamespaceLoader(fullname, spec.loader.path)
            return spec

        member = namespaces.find(parent, name)
        if isinstance(member, ModuleType):
            return _spec_of_existing(fullname, member)
        if member is ABSENT and (known := namespaces.tensorflow_path(parent, name)):
            spelling = f"{_ALIAS}.{known}"
            raise namespaces.MissingModuleError(namespaces.explain_missing(spelling), name=spelling)
        if spec is not None:  # a file that shares its name with a function: the next finder would load a second copy
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
        return None


_finder = _Finder()


def register() -> None:
    """Puts the hook ahead of every other, so that it also wins over an installed TensorFlow."""
    sys.meta_path[:] = [_finder, *(finder for finder in sys.meta_path if finder is not _finder)]


def install() -> None:
    """From now on, `import tensorflow` and every path below it give graphjit, and NumPy has its old names.

    `horovod.tensorflow` gives `graphjit.horovod`. Calling it again does nothing.
    """
    old_numpy.restore_names()
    graphjit = sys.modules[ROOT]
    if sys.modules.get(_ALIAS) is not graphjit:
        loaded = [name for name in list(sys.modules) if name.startswith(f"{_ALIAS}.")]
        if loaded and _ALIAS not in _finder.roots:
            warnings.warn("TensorFlow is imported already; code that holds it goes on using it", stacklevel=2)
        for name in loaded:
            del sys.modules[name]
        sys.modules[_ALIAS] = graphjit
    _finder.roots.add(_ALIAS)
    register()
    # The workers that multiprocessing spawns inherit sys.path and nothing else.
    folder = os.path.join(os.path.dirname(__file__), "alias")
    if folder not in sys.path:
        sys.path.insert(1, folder)
