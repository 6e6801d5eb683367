"""Scalar routines for work that is no loop nest: hashing, parsing, sorting and searching.

They are written in a small subset of Python, which `language.py` describes, and go through the kernels' compiler and
disk cache. numba's own front end would take seconds for each, and would have to be imported to load them again.
"""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphjit.kernels.cpu.routines import (
        base64,
        boxes,
        distances,
        examples,
        hashes,
        key_index,
        language,
        matching,
        numbers,
        prefix_search,
        records,
        sorting,
        splitting,
        strings,
        tables,
        translation,
    )


def __getattr__(name: str) -> ModuleType:
    """Each module loads when it is first used, since most programs need none."""
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
