"""What the tools' command lines have in common."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from graphjit import errors

SWITCH: dict[str, Any] = {"nargs": "?", "const": True, "type": lambda text: text.lower() in ("true", "1")}


def names(text: str | None) -> list[str]:
    return [name for name in (text or "").replace(" ", "").split(",") if name]


def exit_status(work: Callable[[], object]) -> int:
    try:
        work()
    except (errors.OpError, AssertionError, KeyError, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0
