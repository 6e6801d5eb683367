"""The import hook that gives `graphjit.tf.X` the names `graphjit.X` and, after `install()`, `tensorflow.X`.

An import under any of the names gives the module that attribute access gives, so no module is ever loaded twice.
"""

from __future__ import annotations

import copyreg
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from graphjit import tf
from graphjit.compat import estimator_package, legacy, old_pickles
from graphjit.compat.legacy.patching import reduce_module
from graphjit.tf import _namespace
from graphjit.tf._namespace import Namespace

_PACKAGE = "graphjit"
_ALIAS = "tensorflow"
ALIAS_FOLDER = os.path.join(os.path.dirname(__file__), "alias")


class _ExistingModuleLoader:
    """Swaps the blank module of an import for an existing one, whose name and spec stay as they are."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = self._module

    def get_code(self, fullname: str) -> CodeType | None:
        """What `python -m` runs."""
        program: Any = _namespace.program_of(self._module)
        return None if program is None else program.__loader__.get_code(program.__name__)


def _spec_of_existing(fullname: str, module: ModuleType) -> ModuleSpec:
    loader: Any = _ExistingModuleLoader(module)
    program = _namespace.program_of(module)
    return ModuleSpec(fullname, loader, origin=program.__file__ if program else None, is_package=program is None)


def _horovod_spec(fullname: str) -> ModuleSpec:
    if fullname == "horovod":
        package = ModuleType(fullname, "Horovod's TensorFlow API, as graphjit implements it.")
        vars(package).update(__path__=[], __version__="0.28.1", __spec__=ModuleSpec(fullname, None, is_package=True))
        return _spec_of_existing(fullname, package)
    if fullname != "horovod.tensorflow":
        raise ModuleNotFoundError(f"graphjit has horovod.tensorflow, but not {fullname}", name=fullname)
    return _spec_of_existing(fullname, importlib.import_module("graphjit.horovod"))


class _Finder:
    def __init__(self) -> None:
        self.roots = {_PACKAGE}

    def find_spec(self, fullname: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        root = fullname.partition(".")[0]
        if root == "horovod" and _ALIAS in self.roots:
            return _horovod_spec(fullname)
        if root == estimator_package.NAME and _ALIAS in self.roots:
            return _spec_of_existing(fullname, estimator_package.module_named(fullname))
        if root not in self.roots or fullname == _PACKAGE:
            return None
        if fullname == _ALIAS:
            return _spec_of_existing(fullname, tf)
        parent_name, _, name = fullname.rpartition(".")
        parent = sys.modules[parent_name]
        file = _namespace.file_spec(parent, name)
        if file is not None and parent_name == parent.__name__:
            return file

        namespace = tf if parent_name == _PACKAGE else parent
        module = _namespace.submodule(namespace, name) if isinstance(namespace, Namespace) else None
        if module := module or old_pickles.stand_in(fullname, parent):
            return _spec_of_existing(fullname, module)
        if file is not None:  # it is not one of TensorFlow's names, and the next finder would load a second copy
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
        return None


_finder = _Finder()
copyreg.pickle(Namespace, reduce_module)


def register() -> None:
    """Puts the hook ahead of every other, so that it also wins over an installed TensorFlow."""
    sys.meta_path[:] = [_finder, *(finder for finder in sys.meta_path if finder is not _finder)]


def install() -> None:
    """From now on, `import tensorflow` gives `graphjit.tf`, and Python's libraries behave as they did in 2019.

    `horovod.tensorflow` gives `graphjit.horovod`. Calling it again does nothing.
    """
    legacy.install()
    if sys.modules.get(_ALIAS) is not tf:
        loaded = [name for name in list(sys.modules) if name.startswith(f"{_ALIAS}.")]
        if loaded and _ALIAS not in _finder.roots:
            warnings.warn("TensorFlow is imported already; code that holds it goes on using it", stacklevel=2)
        for name in loaded:
            del sys.modules[name]
        sys.modules[_ALIAS] = tf
    _finder.roots.add(_ALIAS)
    register()
    # For the workers of libraries such as joblib, which inherit sys.path and nothing else.
    if ALIAS_FOLDER not in sys.path:
        sys.path.insert(1, ALIAS_FOLDER)
