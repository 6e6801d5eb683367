"""Makes a module one of TensorFlow's namespaces, and builds the namespaces that have no file.

A public namespace is a file of imports that lists its names in `__all__` and ends with `publish(__name__)`. A listed
name that the file imports only under TYPE_CHECKING is a submodule or a message class, and loads on first use.

Every other namespace, such as `python.ops.math_ops`, is composed from `_table` and from the public names of the same
objects. What a namespace holds depends only on its path, never on what the program has imported.
"""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from graphjit.formats import protos
from graphjit.tf import _names, _table
from graphjit.tf._names import join

ROOT = "graphjit.tf"
ABSENT: Any = object()
_paths: dict[str, str] = {}  # each namespace's path in TensorFlow, by its module's name
_composed: dict[str, Namespace] = {}


class MissingNameError(AttributeError):
    """TensorFlow 1.14 has this attribute, and graphjit does not."""


class MissingModuleError(ModuleNotFoundError):
    """This can be imported from TensorFlow 1.14, and not from graphjit."""


def explain_missing(spelling: str) -> str:
    return f"TensorFlow 1.14 has {spelling}, but graphjit does not implement it"


class Namespace(ModuleType):
    """A module that loads its deferred names when asked, and says which of TensorFlow's names it lacks."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            value = _member(self, name)
            if value is not ABSENT:
                return vars(self).setdefault(name, value)
            if path := tensorflow_path(self, name):
                # Given no name, Python would suggest a look-alike, which is rarely a substitute.
                raise MissingNameError(explain_missing(f"tf.{path}"), name="")
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        # An import assigns each submodule to its parent. That would add a name, or hide a function of the same name.
        if not (isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"):
            super().__setattr__(name, value)

    @property
    def __all__(self) -> list[str]:
        path = _paths[self.__name__]
        children = (name for name in _children(path) if _has_content(join(path, name)))
        return sorted({*_declared(self), *children})

    def __dir__(self) -> list[str]:
        return [*self.__all__, *(name for name in vars(self) if name.startswith("__"))]


def publish(module_name: str, path: str | None = None) -> None:
    """Makes a loaded module a Namespace. One from outside graphjit.tf needs the `path` that TensorFlow has it at."""
    module = sys.modules[module_name]
    _paths[module_name] = module_name[len(ROOT) + 1 :] if path is None else path
    for helper in ("TYPE_CHECKING", "publish"):
        vars(module).pop(helper, None)
    # `from m import x` discards an AttributeError's message. For a package it asks the importer first, which explains.
    vars(module).setdefault("__path__", [])
    module.__class__ = Namespace


def tensorflow_path(namespace: Namespace, name: str) -> str | None:
    """Where TensorFlow 1.14 has this member of the namespace, or None."""
    path = _paths[namespace.__name__]
    return join(path, name) if name in _names.members(path) else None


def file_spec(module: ModuleType, name: str) -> ModuleSpec | None:
    """The spec of the submodule, if there is a source file for it."""
    spec = PathFinder.find_spec(f"{module.__name__}.{name}", vars(module).get("__path__", []))
    return spec if spec is not None and spec.origin else None


def submodule(namespace: Namespace, name: str) -> ModuleType | None:
    """What importing `name` from below the namespace gives."""
    value = _member(namespace, name) if name in _declared(namespace) else None
    if isinstance(value, ModuleType):
        return value
    child = _composed_child(namespace, name)
    return None if child is ABSENT else child


def program_of(namespace: ModuleType) -> ModuleType | None:
    """The module whose code `python -m` runs for this namespace, if there is one."""
    name = _table.PROGRAMS.get(_paths.get(namespace.__name__, ""))
    return None if name is None else importlib.import_module(name)


def _declared(namespace: ModuleType) -> list[str]:
    return vars(namespace)["__all__"]


def _member(namespace: Namespace, name: str) -> Any:
    if name in vars(namespace):
        return vars(namespace)[name]
    if name not in _declared(namespace):
        return _composed_child(namespace, name)
    if file_spec(namespace, name):
        return importlib.import_module(f"{namespace.__name__}.{name}")
    return getattr(protos, name, ABSENT)  # absent if the program has deleted the name


def _composed_child(namespace: Namespace, name: str) -> Any:
    parent = _paths[namespace.__name__]
    path = join(parent, name)
    if name not in _children(parent) or not _has_content(path):
        return ABSENT
    return _composed[path] if path in _composed else _composed.setdefault(path, _compose(path))


@functools.cache
def _children(path: str) -> frozenset[str]:
    """The namespaces right below `path`, in TensorFlow's list or in the table."""
    listed = (key.rpartition(".") for key in _table.WHOLE_MODULES)
    return frozenset(
        [name for name, entry in _names.members(path).items() if entry.is_namespace]
        + [name for parent, _, name in listed if parent == path]
    )


def _has_content(path: str) -> bool:
    """Whether graphjit has a function or a class of this namespace. Constants alone, as in `tf.lite`, do not count."""
    return (
        any(f"{key}.".startswith(f"{path}.") for key in (*_table.WHOLE_MODULES, *_table.DEFINED_IN))
        or bool(_whole_modules(path))
        or any(
            _has_content(join(path, name)) if entry.is_namespace else callable(_equivalent(path, name))
            for name, entry in _names.members(path).items()
        )
    )


def _whole_modules(path: str) -> list[ModuleType]:
    """The modules that the table gives for `path`, or else the matching submodules of those for its parent."""
    if path in _table.WHOLE_MODULES:
        return [importlib.import_module(f"graphjit.{name}") for name in _table.WHOLE_MODULES[path].split()]
    parent, _, name = path.rpartition(".")
    packages = _whole_modules(parent) if parent else []
    return [importlib.import_module(f"{package.__name__}.{name}") for package in packages if file_spec(package, name)]


def _public_value(path: str) -> Any:
    """What a namespace's file lists at this path, or ABSENT."""
    value: Any = sys.modules[ROOT]
    for name in path.split("."):
        value = _member(value, name) if isinstance(value, Namespace) and name in _declared(value) else ABSENT
    return value


def _equivalent(path: str, name: str) -> Any:
    """What graphjit holds elsewhere for a name, not itself a namespace, that TensorFlow has at `path`."""
    for synonym in _names.members(path)[name].synonyms:
        if (value := _public_value(synonym)) is not ABSENT:
            return value
    for source in _table.DEFINED_IN.get(path, "").split():
        value = getattr(importlib.import_module(f"graphjit.{source}"), name, ABSENT)
        if value is not ABSENT and not isinstance(value, ModuleType):
            return value
    return ABSENT


def _contents(module: ModuleType) -> dict[str, Any]:
    """A module's own names, private ones included, without modules and without what it imports from other projects."""
    if isinstance(module, Namespace):
        found = {name: _member(module, name) for name in _declared(module) if not file_spec(module, name)}
    else:
        found = {
            name: value
            for name, value in list(vars(module).items())
            if not name.startswith("__") and str(getattr(value, "__module__", "graphjit")).startswith("graphjit")
        }
    return {name: value for name, value in found.items() if not isinstance(value, ModuleType)}


def _compose(path: str) -> Namespace:
    members: dict[str, Any] = {}
    for module in reversed(_whole_modules(path)):
        members |= _contents(module)
    for name, entry in _names.members(path).items():
        if name not in members and not entry.is_namespace and (value := _equivalent(path, name)) is not ABSENT:
            members[name] = value
    namespace = Namespace(f"{ROOT}.{path}", f"The part of TensorFlow's `{path}` that graphjit implements.")
    spec = ModuleSpec(namespace.__name__, None, is_package=True)
    public = [name for name in members if not name.startswith("_")]
    vars(namespace).update(members, __all__=public, __path__=[], __spec__=spec)
    _paths[namespace.__name__] = path
    return namespace
