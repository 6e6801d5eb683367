"""The environment variables that help to find a fault in the compiler. They are read each time that a plan is made."""

from __future__ import annotations

import os
from collections.abc import Collection


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def checks_numerics() -> bool:
    return _is_set("GRAPHJIT_CHECK_NUMERICS")


def verifies() -> bool:
    return _is_set("GRAPHJIT_VERIFY")


def checks_views() -> bool:
    """These checks are kernels, so there is a setting that leaves them out."""
    return verifies() and os.environ["GRAPHJIT_VERIFY"] != "structure"


def prints_passes() -> bool:
    return _is_set("GRAPHJIT_PRINT_PASSES")


def chosen(variable: str, names: Collection[str]) -> set[str]:
    """Those that the variable lists, with commas between them."""
    listed = {name.strip() for name in os.environ.get(variable, "").split(",")} - {""}
    if unknown := sorted(listed - {*names, "all"}):
        raise ValueError(f"{variable} cannot name {unknown[0]!r}; it takes all, or any of {', '.join(names)}")
    return set(names) if "all" in listed else listed
