"""`tf.keras.optimizers`. They update resource variables, and keep their hyperparameters in variables too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.library.keras.engine.lookup import serialize as serialize
from graphjit.library.keras.optimizers.base import Optimizer
from graphjit.library.keras.optimizers.rules import SGD, Adadelta, Adagrad, Adam, Adamax, Ftrl, Nadam, RMSprop

_BUILT_IN = {cls.__name__.lower(): cls for cls in (SGD, Adadelta, Adagrad, Adam, Adamax, Ftrl, Nadam, RMSprop)}


def deserialize(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Optimizer:
    name = config["class_name"]
    if (cls := (custom_objects or {}).get(name) or _BUILT_IN.get(name.lower())) is None:
        raise ValueError(f"Unknown optimizer: {name}")
    return cls.from_config(config["config"], custom_objects)


def get(identifier: Any) -> Optimizer:
    if isinstance(identifier, Optimizer):
        return identifier
    if not isinstance(identifier, str | dict):
        raise ValueError(f"Could not interpret optimizer identifier: {identifier!r}")
    return deserialize({"class_name": identifier, "config": {}} if isinstance(identifier, str) else identifier)
