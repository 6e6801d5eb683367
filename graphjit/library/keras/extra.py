"""The packages of the `keras` extra. Modules that stand on them import without them, and fail when they are used."""

from __future__ import annotations

import importlib
from typing import Any, NoReturn


def _refuse(package: str, needed_by: str) -> NoReturn:
    raise ImportError(f'{needed_by} needs {package}: pip install "graphjit[keras]"', name=package)


class _Absent:
    """Stands for a package that is not installed. Its members can be subclassed, but not called."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> type:
        return type(name, (), {"__new__": lambda *args, **kwargs: _refuse(self._package, name)})


def optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        return _Absent(error.name or module)


def required(module: str, needed_by: str) -> Any:
    found = optional(module)
    return _refuse(found._package, needed_by) if isinstance(found, _Absent) else found
