"""A layer's settings as the plain values of `get_config`, and back."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from graphjit.library.keras.engine import lookup

WEIGHT_OPTIONS = ("initializer", "regularizer", "constraint")
_NAMED_KINDS = ("activation", *WEIGHT_OPTIONS)
_BUILT_IN: dict[str, type] = {}


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("graphjit.")


def register(cls: type) -> None:
    """Lets `deserialize` find Keras' own classes by name. Those of `tf.layers` have the same names, and stay out."""
    if cls.__module__.startswith("graphjit.library.keras."):
        _BUILT_IN[cls.__name__] = cls


def entries(layer: Any, *names: str) -> dict[str, Any]:
    """The layer's attributes of these names, as entries of its config."""
    return {name: plain(name, getattr(layer, name)) for name in names}


def weight_entries(layer: Any, *roles: str) -> dict[str, Any]:
    """The entries for the initializer, the regularizer and the constraint of each role, such as "kernel"."""
    return entries(layer, *(f"{role}_{what}" for what in WEIGHT_OPTIONS for role in roles))


def holds_objects(name: str) -> bool:
    """Whether the entry of this name stands for layers, or for an activation, an initializer or the like."""
    return name in ("cell", "cells", "layer", "backward_layer") or name.endswith(_NAMED_KINDS)


def plain(name: str, value: Any) -> Any:
    """Layers, activations, initializers and the like become names or dicts. One that has neither stays as it is."""
    if name == "cells":
        return [plain("cell", cell) for cell in value]
    if not holds_objects(name):
        return value
    if isinstance(value, type):  # such as `tf.zeros_initializer`, given without a call
        return value.__name__
    return lookup.serialize(value) if hasattr(value, "get_config") or hasattr(value, "__name__") else value


def serialize(layer: Any) -> dict[str, Any]:
    return {"class_name": type(layer).__name__, "config": layer.get_config()}


def deserialize(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    """A new layer from what `serialize` gave. `custom_objects` has the program's own classes and functions by name."""
    known = {**_BUILT_IN, **lookup.get_custom_objects(), **(custom_objects or {})}
    if (cls := known.get(config["class_name"])) is None:
        raise ValueError(f"Unknown layer: {config['class_name']}")
    if "custom_objects" in inspect.signature(cls.from_config).parameters:
        return cls.from_config(dict(config["config"]), custom_objects=custom_objects)
    return cls.from_config(dict(config["config"]))


def revived(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None) -> dict[str, Any]:
    """The config as a constructor's arguments. Constructors look up the built-in activations and the like."""

    def argument(name: str, value: Any) -> Any:
        if name == "cells":
            return [argument("cell", cell) for cell in value]
        if name in ("cell", "layer", "backward_layer") and isinstance(value, dict):
            return deserialize(value, custom_objects)
        key = value.get("class_name") if isinstance(value, dict) else value
        if name.endswith(_NAMED_KINDS) and custom_objects and isinstance(key, str) and key in custom_objects:
            return lookup.look_up(value, {}, name, custom_objects=custom_objects)
        return value

    return {name: argument(name, value) for name, value in config.items()}
