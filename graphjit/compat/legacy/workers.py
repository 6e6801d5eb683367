"""Gives the workers of `multiprocessing` the Python that their parent has, and starts them as Python 3.7 did."""

from __future__ import annotations

import os
import sys
from typing import Any

from graphjit.compat.legacy.patching import wrap

_STARTUP = os.path.join(os.path.dirname(os.path.dirname(__file__)), "alias", "_graphjit_startup.py")


class _Startup:
    """Unpickling this runs the start-up file, before the worker imports any of the program."""

    def __reduce__(self) -> tuple[Any, ...]:
        import runpy

        return runpy.run_path, (_STARTUP,)


def restore_spawned(spawn: Any) -> None:
    wrap(spawn, "get_preparation_data", lambda prepare, name: prepare(name) | {"graphjit": _Startup()})


def restore_fork(multiprocessing: Any) -> None:
    """Python 3.14 stopped forking by default, which breaks a program that has no test of `__name__`."""
    if sys.version_info >= (3, 14) and sys.platform == "linux":
        # `set_start_method` would keep the program from calling it too.
        multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")
