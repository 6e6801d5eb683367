"""A layer's settings as the plain values of `get_config`, and back."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from graphjit.library.keras.engine import lookup

WEIGHT_OPTIONS = ("initializer", "regularizer", "constraint")
_NAMED_KINDS = ("activation", *WEIGHT_OPTIONS)
_HOMES = ("keras.layers", "keras.models", "keras.layers.cudnn", "feature_column.keras_layers")
_BUILT_IN: dict[str, type] = {}


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("graphjit.")


def register(cls: type) -> None:
    """Lets `deserialize` find Keras' own classes by name. Those of `tf.layers` have the same names, and stay out."""
    if cls.__module__.startswith(("graphjit.library.keras.", "graphjit.library.feature_column.")):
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
    return lookup.serialize(value) if hasattr(value, "get_config") or hasattr(value, "__name__") else value


def serialize(layer: Any) -> dict[str, Any]:
    return {"class_name": type(layer).__name__, "config": layer.get_config()}


def copied(config: Any) -> Any:
    """The config with new lists and dicts. Objects that have no plain form are shared."""
    if type(config) in (list, tuple):
        return type(config)(map(copied, config))
    return {key: copied(value) for key, value in config.items()} if type(config) is dict else config


@contextlib.contextmanager
def naming_layer(name: Any) -> Iterator[None]:
    """An error of the block says which layer it is about."""
    try:
        yield
    except Exception as error:
        if not hasattr(error, "layer_name"):
            vars(error)["layer_name"] = name
            error.add_note(f"This is in layer {name} of the config.")
        raise


def _built_in(name: str) -> type | None:
    name = "BatchNormalization" if name in ("BatchNormalizationV1", "BatchNormalizationV2") else name  # as in 1.13
    for module in _HOMES:
        if name not in _BUILT_IN:
            importlib.import_module(f"graphjit.library.{module}")
    return _BUILT_IN.get(name)


def deserialize(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    """A new layer from what `serialize` gave. `custom_objects` has the program's own classes and functions by name."""
    if not (isinstance(config, Mapping) and isinstance(config.get("class_name"), str) and "config" in config):
        raise ValueError(f"Improper config format: {reprlib.repr(config)}")
    custom, settings = {**lookup.get_custom_objects(), **(custom_objects or {})}, copied(config["config"])
    name = settings.get("name") if isinstance(settings, dict) else None
    with naming_layer(name or config["class_name"]), lookup.CustomObjectScope(custom):
        cls: Any = custom.get(config["class_name"]) or _built_in(config["class_name"])
        if cls is None:
            raise ValueError(f"Unknown layer: {config['class_name']}")
        if not hasattr(cls, "from_config"):
            return cls(**settings)
        if "custom_objects" in inspect.signature(cls.from_config).parameters:
            return cls.from_config(settings, custom_objects=custom)
        return cls.from_config(settings)


def revived(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None) -> dict[str, Any]:
    """The config with new layers in place of the configs of inner ones."""

    def argument(name: str, value: Any) -> Any:
        if name == "cells":
            return [argument("cell", cell) for cell in value]
        is_config = name in ("cell", "layer", "backward_layer") and isinstance(value, dict)
        return deserialize(value, custom_objects) if is_config else value

    return {name: argument(name, value) for name, value in config.items()}
