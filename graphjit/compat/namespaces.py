"""What happens when a program asks one of graphjit's namespaces for a name that the module does not hold.

`find` tries, in order: the tables of aliases and of message classes; a submodule that is not loaded yet; the same
object under another of TensorFlow's names; and a namespace composed of such objects, if there is at least one. When
all fail, the error says whether TensorFlow 1.14 has the name. Names that a module does hold never come here.
"""

from __future__ import annotations

import collections
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from graphjit.compat import names
from graphjit.compat.names import join
from graphjit.compat.table import ALIASES, DEFINED_IN, MESSAGES
from graphjit.formats import protos

ROOT = "graphjit"
ABSENT: Any = object()
_other_paths: dict[str, dict[str, None]] = collections.defaultdict(dict)  # by module name; ordered sets
_compositions: dict[str, ModuleType] = {}


class MissingNameError(AttributeError):
    """TensorFlow 1.14 has this attribute, and graphjit does not."""


class MissingModuleError(ModuleNotFoundError):
    """This can be imported from TensorFlow 1.14, and not from graphjit."""


def explain_missing(spelling: str) -> str:
    return f"TensorFlow 1.14 has {spelling}, but graphjit does not implement it"


def _paths(module_name: str) -> list[str]:
    """Every path at which TensorFlow programs may reach the module."""
    parent, _, name = module_name.rpartition(".")
    if not parent:
        return [""]
    return [*(join(path, name) for path in _paths(parent)), *_other_paths.get(module_name, ())]


def tensorflow_path(module: ModuleType, name: str) -> str | None:
    """Where TensorFlow 1.14 has this member of the module, or None."""
    return next((join(path, name) for path in _paths(module.__name__) if name in names.members(path)), None)


def attach(module: ModuleType) -> None:
    """Makes a loaded module a namespace, along with the modules of graphjit's that it exports."""
    _hook(module)
    if module.__name__.count(".") > 1 + module.__name__.startswith(f"{ROOT}.library.") and not module.__path__:
        return  # an implementation file, whose imports are its own business
    for name, member in list(vars(module).items()):
        is_ours = isinstance(member, ModuleType) and member.__name__.startswith(f"{ROOT}.")
        if is_ours and member.__name__ != f"{module.__name__}.{name}":
            for path in _paths(module.__name__):
                _adopt(member, join(path, name))


def _adopt(module: ModuleType, path: str) -> ModuleType:
    _other_paths[module.__name__][path] = None
    _hook(module)
    return module


def _hook(module: ModuleType) -> None:
    own_hook = vars(module).get("__getattr__")
    if getattr(own_hook, "__module__", None) == __name__:
        return

    def __getattr__(name: str) -> Any:
        if own_hook is not None:
            try:
                return own_hook(name)
            except AttributeError:
                pass
        if not name.startswith("_"):
            value = find(module, name)
            if value is not ABSENT:
                setattr(module, name, value)
                return value
            if path := tensorflow_path(module, name):
                # Given no name, Python would suggest a look-alike, which is rarely a substitute.
                raise MissingNameError(explain_missing(f"tf.{path}"), name="")
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)

    vars(module)["__getattr__"] = __getattr__
    # `from m import x` discards an AttributeError's message. For a package it asks the importer first, which explains.
    vars(module).setdefault("__path__", [])


def file_spec(module: ModuleType, name: str) -> ModuleSpec | None:
    """The spec of the submodule, if there is a source file for it."""
    spec = PathFinder.find_spec(f"{module.__name__}.{name}", vars(module).get("__path__", []))
    return spec if spec is not None and spec.origin else None


def _own_member(module: ModuleType, name: str) -> Any:
    if name in vars(module):
        return vars(module)[name]
    for path in _paths(module.__name__):
        if target := ALIASES.get(join(path, name)):
            return _adopt(importlib.import_module(target), join(path, name))
        if name in MESSAGES.get(path, "").split():
            return getattr(protos, name)
    return importlib.import_module(f"{module.__name__}.{name}") if file_spec(module, name) else ABSENT


def _own_value(path: str) -> Any:
    value = sys.modules[ROOT]
    for name in path.split("."):
        value = _own_member(value, name) if isinstance(value, ModuleType) else ABSENT
    return value


def _equivalent(path: str, name: str) -> Any:
    """What graphjit holds elsewhere for a name, not itself a namespace, that TensorFlow has at `path`."""
    for synonym in names.members(path)[name].synonyms:
        if (value := _own_value(synonym)) is not ABSENT:
            return value
    for source in DEFINED_IN.get(path, ()):
        if name in (members := vars(importlib.import_module(source))):
            return members[name]
    return ABSENT


def _has_content(path: str) -> bool:
    """Whether graphjit has a function or a class of this namespace. Constants alone, as in `tf.lite`, do not count."""
    return any(alias == path or alias.startswith(f"{path}.") for alias in ALIASES) or any(
        _has_content(join(path, name)) if entry.is_namespace else callable(_equivalent(path, name))
        for name, entry in names.members(path).items()
    )


def _composed(module_name: str, path: str) -> ModuleType:
    if module_name in _compositions:
        return _compositions[module_name]
    module = ModuleType(module_name, f"The part of TensorFlow's `{path}` that graphjit implements.")
    module.__spec__ = ModuleSpec(module_name, None, is_package=True)
    # Filled at once, for dir() and `import *`.
    for name, entry in names.members(path).items():
        if not entry.is_namespace and (value := _equivalent(path, name)) is not ABSENT:
            setattr(module, name, value)
    _hook(module)
    return _compositions.setdefault(module_name, module)


def find(module: ModuleType, name: str) -> Any:
    """The member of a namespace, or ABSENT."""
    if (value := _own_member(module, name)) is not ABSENT:
        return value
    for path in _paths(module.__name__):
        entry = names.members(path).get(name)
        if entry is None:
            continue
        if not entry.is_namespace:
            if (value := _equivalent(path, name)) is not ABSENT:
                return value
        elif _has_content(join(path, name)):
            return _composed(f"{module.__name__}.{name}", join(path, name))
    return ABSENT
