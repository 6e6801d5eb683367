"""`tf.keras.metrics`: objects that gather a figure over many batches, and the functions that they average."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.library.keras import losses
from graphjit.library.keras.engine.lookup import deserialize_keras_object
from graphjit.library.keras.engine.lookup import serialize as serialize
from graphjit.library.keras.metrics import base, confusion, means
from graphjit.library.keras.metrics.base import *
from graphjit.library.keras.metrics.confusion import *
from graphjit.library.keras.metrics.means import *


def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    known = {name: getattr(module, name) for module in (base, confusion, means) for name in module.__all__}
    return deserialize_keras_object(config, vars(losses) | known, custom_objects, "metric function")


def get(identifier: Any) -> Any:
    return deserialize(identifier)
