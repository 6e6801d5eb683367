"""How the Python function of a host call refuses its input."""

from __future__ import annotations

from typing import Any

from graphjit import errors


def demand(condition: Any, cause: str) -> None:
    """Fails the run unless the condition holds."""
    if not condition:
        raise errors.InvalidArgumentError(None, None, cause)
