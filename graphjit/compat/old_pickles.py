"""Lets the pickles that graphjit 0.1 wrote find their classes.

A pickle names a class by the module that defined it, such as `graphjit.recurrent.base` for an LSTMStateTuple. Those
modules are now below `graphjit.library`. `pickle.load` imports the old name and reads one attribute from it.
"""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from graphjit.tf._namespace import file_spec

# The libraries whose classes and functions a program may have stored, in its state or in its settings.
_MOVED = (
    "contrib", "data", "distributions", "estimator", "image", "keras", "layers", "linalg", "losses", "metrics",
    "recurrent", "train", "variables",
)  # fmt: skip
_MOVED_ELSEWHERE = {"graphjit.io.tf_record": "graphjit.formats.tf_record"}


def _moved_module(old_name: str) -> ModuleType | None:
    if old_name in _MOVED_ELSEWHERE:
        return importlib.import_module(_MOVED_ELSEWHERE[old_name])
    package, *parts = old_name.split(".")
    if package != "graphjit" or parts[0] not in _MOVED:
        return None
    module = importlib.import_module("graphjit.library")
    for part in parts:
        if file_spec(module, part) is None:
            return None
        module = importlib.import_module(f"{module.__name__}.{part}")
    return module


def stand_in(old_name: str, parent: ModuleType) -> ModuleType | None:
    """A module that gives only what the moved module itself defines. None if no module had this name."""
    moved = _moved_module(old_name)
    if moved is None:
        return None

    def __getattr__(name: str) -> Any:
        value = vars(moved).get(name)
        if callable(value) and getattr(value, "__module__", None) == moved.__name__:
            return value
        raise AttributeError(f"module {old_name!r} has no attribute {name!r}")

    # Named as the parent's own submodule, it is not added to the parent's names.
    module = ModuleType(f"{parent.__name__}.{old_name.rpartition('.')[2]}", "This module only serves old pickles.")
    vars(module).update(__getattr__=__getattr__, __path__=[], __spec__=ModuleSpec(old_name, None, is_package=True))
    return module
