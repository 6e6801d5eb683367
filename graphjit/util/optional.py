"""Packages that only a few features need."""

from __future__ import annotations

import importlib
from typing import Any


def scipy_module(name: str, needed_by: str) -> Any:
    """`scipy.<name>`, or an ImportError that says what needs it."""
    try:
        return importlib.import_module(f"scipy.{name}")
    except ImportError as error:
        raise ImportError(f"{needed_by} needs SciPy: pip install scipy", name="scipy") from error


def pillow_module(needed_by: str) -> Any:
    """`PIL.Image`, or an ImportError that says what needs it."""
    try:
        return importlib.import_module("PIL.Image")
    except ImportError as error:
        raise ImportError(f"{needed_by} needs Pillow: pip install pillow", name="PIL") from error
