"""The base of the Keras layers that compute as a class of `tf.layers` does."""

from __future__ import annotations

import inspect
from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer, resolved


class Adapted:
    """Listed before that class and `Layer`, it gives the constructor's arguments their Keras meanings."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        construct: Any = super().__init__
        signature = inspect.signature(construct)
        arguments = signature.bind(*args, **kwargs).arguments
        arguments |= arguments.pop("kwargs", {})
        if "data_format" in signature.parameters and arguments.get("data_format") is None:
            arguments["data_format"] = "channels_last" if getattr(self, "rank", 2) == 1 else backend.image_data_format()
        for name in signature.parameters:
            if name.endswith("_initializer") and arguments.get(name, signature.parameters[name].default) is None:
                arguments[name] = "glorot_uniform"
        construct(**resolved(arguments))


class Elementwise(Layer):
    """A layer that keeps its input's shape and mask."""

    supports_masking = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        return as_shape(input_shape)
