"""Finds activations, initializers and the like by name, or from the dict that `serialize` made."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_custom_objects: dict[str, Any] = {}


def get_custom_objects() -> dict[str, Any]:
    """The program's own classes and functions by name. They are found before Keras' own."""
    return _custom_objects


class CustomObjectScope:
    """Adds to `get_custom_objects()` for the length of a `with` block."""

    def __init__(self, *args: Mapping[str, Any]) -> None:
        self.custom_objects = args

    def __enter__(self) -> CustomObjectScope:
        self._before = dict(_custom_objects)
        for objects in self.custom_objects:
            _custom_objects.update(objects)
        return self

    def __exit__(self, *exception: object) -> None:
        _custom_objects.clear()
        _custom_objects.update(self._before)


def custom_object_scope(*args: Mapping[str, Any]) -> CustomObjectScope:
    return CustomObjectScope(*args)


def serialize(instance: Any) -> Any:
    if hasattr(instance, "get_config") and not isinstance(instance, type):
        return {"class_name": type(instance).__name__, "config": instance.get_config()}
    if not (instance is None or hasattr(instance, "__name__")):
        raise ValueError(f"Cannot serialize {instance!r}: it has neither a get_config method nor a name")
    return instance and instance.__name__


def look_up(
    identifier: Any, namespace: Mapping[str, Any], what: str, instantiate: bool = False,
    custom_objects: Mapping[str, Any] | None = None,
) -> Any:  # fmt: skip
    """A callable, or None, stands for itself. With `instantiate`, what a name stands for is called first."""
    if identifier is None or callable(identifier):
        return identifier
    name = identifier.get("class_name") if isinstance(identifier, dict) else identifier
    custom = {**_custom_objects, **(custom_objects or {})}
    found = custom.get(name, namespace.get(name)) if isinstance(name, str) else None
    if not callable(found):
        raise ValueError(f"Unknown {what}: {identifier!r}")
    if isinstance(identifier, dict):
        with CustomObjectScope(custom):
            config = identifier["config"]
            return found.from_config(dict(config)) if hasattr(found, "from_config") else found(**config)
    return found() if (isinstance(found, type) if name in custom else instantiate) else found


def deserialize_keras_object(
    identifier: Any, module_objects: Mapping[str, Any] | None = None, custom_objects: Mapping[str, Any] | None = None,
    printable_module_name: str = "object",
) -> Any:  # fmt: skip
    found = look_up(identifier, module_objects or {}, printable_module_name, custom_objects=custom_objects)
    return found() if isinstance(identifier, str) and isinstance(found, type) else found
