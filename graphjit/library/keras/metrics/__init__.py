"""`tf.keras.metrics`: objects that gather a figure over many batches, and the functions that they average."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.library.keras import losses
from graphjit.library.keras.engine import lookup
from graphjit.library.keras.metrics import base, confusion, means
from graphjit.library.keras.metrics.base import *
from graphjit.library.keras.metrics.confusion import *
from graphjit.library.keras.metrics.means import *
from graphjit.util import nest


def clone_metric(metric: Any) -> Any:
    """A Metric like this one, with a state of its own. A name or a function has none, and stands for itself."""
    return type(metric).from_config(metric.get_config()) if isinstance(metric, base.Metric) else metric


def clone_metrics(metrics: Any) -> Any:
    return nest.map_structure(clone_metric, metrics)


def serialize(metric: Any) -> Any:
    return lookup.serialize(metric)


def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    known = {name: getattr(module, name) for module in (base, confusion, means) for name in module.__all__}
    return lookup.deserialize_keras_object(config, vars(losses) | known, custom_objects, "metric function")


def get(identifier: Any) -> Any:
    return deserialize(identifier)
