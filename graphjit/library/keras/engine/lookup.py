"""Finds activations, initializers and the like by name, or from the dict that `serialize` made."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def serialize(thing: Any) -> Any:
    if hasattr(thing, "get_config"):
        return {"class_name": type(thing).__name__, "config": thing.get_config()}
    return None if thing is None else thing.__name__


def look_up(identifier: Any, namespace: Mapping[str, Any], what: str, instantiate: bool = False) -> Any:
    """A callable, or None, stands for itself. With `instantiate`, what a name stands for is called first."""
    if identifier is None or callable(identifier):
        return identifier
    name = identifier.get("class_name") if isinstance(identifier, dict) else identifier
    found = namespace.get(name) if isinstance(name, str) else None
    if not callable(found):
        raise ValueError(f"Unknown {what}: {identifier!r}")
    if isinstance(identifier, dict):
        return found(**identifier["config"])
    return found() if instantiate else found
