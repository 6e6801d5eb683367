"""`tf.keras.optimizers`. They update resource variables, and keep their hyperparameters in variables too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.library.keras.engine import lookup
from graphjit.library.keras.engine.calls import accepts
from graphjit.library.keras.optimizers import legacy
from graphjit.library.keras.optimizers.base import Optimizer
from graphjit.library.keras.optimizers.legacy import TFOptimizer
from graphjit.library.keras.optimizers.rules import SGD, Adadelta, Adagrad, Adam, Adamax, Ftrl, Nadam, RMSprop
from graphjit.library.train.optimizer import Optimizer as TrainOptimizer

_BUILT_IN = {cls.__name__.lower(): cls for cls in (SGD, Adadelta, Adagrad, Adam, Adamax, Ftrl, Nadam, RMSprop)}


def serialize(optimizer: Any) -> Any:
    return lookup.serialize(optimizer)


def deserialize(config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    name, custom = config["class_name"], {**lookup.get_custom_objects(), **(custom_objects or {})}
    if (cls := custom.get(name) or _BUILT_IN.get(name.lower())) is None:
        raise ValueError(f"Unknown optimizer: {name}")
    if name not in custom:
        config["class_name"] = name.lower()  # TensorFlow changes the caller's dict in the same way.
    return cls.from_config(config["config"], *[custom] * accepts(cls.from_config, "custom_objects"))


def get(identifier: Any) -> Any:
    """An optimizer of `tf.train` gets an adapter."""
    if isinstance(identifier, Optimizer | legacy.Optimizer):
        return identifier
    if isinstance(identifier, TrainOptimizer):
        return TFOptimizer(identifier)
    if not isinstance(identifier, str | dict):
        raise ValueError(f"Could not interpret optimizer identifier: {identifier!r}")
    return deserialize({"class_name": identifier, "config": {}} if isinstance(identifier, str) else identifier)
