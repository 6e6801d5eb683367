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


def stand_in(old_name: str, parent: ModuleType) -> ModuleType | None:
    """A module that gives only what the moved module itself defines. None if no module had this name."""
    package, *parts = old_name.split(".")
    if package != "graphjit" or parts[0] not in _MOVED:
        return None
    moved = importlib.import_module("graphjit.library")
    for part in parts:
        if file_spec(moved, part) is None:
            return None
        moved = importlib.import_module(f"{moved.__name__}.{part}")

    def __getattr__(name: str) -> Any:
        value = vars(moved).get(name)
        if callable(value) and getattr(value, "__module__", None) == moved.__name__:
            return value
        raise AttributeError(f"module {old_name!r} has no attribute {name!r}")

    module = ModuleType(f"{parent.__name__}.{parts[-1]}", "This module only serves old pickles.")
    vars(module).update(__getattr__=__getattr__, __path__=[], __spec__=ModuleSpec(old_name, None, is_package=True))
    return module
