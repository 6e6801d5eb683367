"""The dense, embedding and reshaping layers, and Lambda."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import TensorShape, as_shape
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import track_variable
from graphjit.library.keras.core_layers.bases import Elementwise
from graphjit.library.keras.core_layers.core import Dense, Dropout, Flatten
from graphjit.library.keras.engine import code, configs, lookup
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.variables import variable_creator_scope
from graphjit.ops import array, math, nn
from graphjit.util import nest

__all__ = ["Dense", "Dropout", "Embedding", "Flatten", "Lambda", "Masking", "Permute", "RepeatVector", "Reshape"]

_MODULE_KEYS = {"function": "module", "output_shape": "output_shape_module", "mask": "mask_module"}


class Masking(Elementwise):
    """Masks, and zeroes, the steps whose values all equal `mask_value`."""

    def __init__(self, mask_value: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "mask_value")

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return math.reduce_any(math.not_equal(inputs, self.mask_value), -1)

    def call(self, inputs: Any) -> Any:
        return inputs * math.cast(array.expand_dims(self.compute_mask(inputs), -1), inputs.dtype)


class Embedding(Layer):
    """Looks up a row for each index. With `mask_zero`, the index 0 is padding, which later layers skip."""

    def __init__(
        self, input_dim: int, output_dim: int, embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None, activity_regularizer: Any = None, embeddings_constraint: Any = None,
        mask_zero: bool = False, input_length: int | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        defaults: dict[str, Any] = {"input_shape": (input_length,), "dtype": backend.floatx()}
        super().__init__(activity_regularizer=activity_regularizer, **defaults | kwargs)
        self.input_dim, self.output_dim = input_dim, output_dim
        self.mask_zero, self.input_length = mask_zero, input_length
        self._configure_weight("embeddings", embeddings_initializer, embeddings_regularizer, embeddings_constraint)

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "input_dim", "output_dim", "activity_regularizer", "mask_zero", "input_length")
        return super().get_config() | settings | configs.weight_entries(self, "embeddings")

    def build(self, input_shape: Any) -> None:
        self.embeddings = self._add_configured("embeddings", (self.input_dim, self.output_dim))
        self.built = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return math.not_equal(inputs, 0) if self.mask_zero else None

    def call(self, inputs: Any) -> Any:
        is_index = backend.dtype(inputs) in ("int32", "int64")
        return nn.embedding_lookup(self.embeddings, inputs if is_index else math.cast(inputs, "int32"))

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return as_shape(input_shape).concatenate([self.output_dim])


class Lambda(Layer):
    """Calls `function(inputs, **arguments)`. The variables that it makes are the layer's, and later calls reuse them.

    `output_shape`, the shape of an example or a function of the input's shape, is what `compute_output_shape` gives.
    """

    def __init__(
        self, function: Callable[..., Any], output_shape: Any = None, mask: Any = None, arguments: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.function, self.mask, self.arguments = function, mask, arguments or {}
        self._output_shape = output_shape
        self._made: dict[str | None, Any] = {}

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | {"arguments": self.arguments}
        functions = {"function": self.function, "output_shape": self._output_shape}
        for key, value in (functions if self.mask is None else functions | {"mask": self.mask}).items():
            if isinstance(value, types.FunctionType):
                stored, kind = code.func_dump(value), "lambda"
            else:
                stored, kind = (getattr(value, "__name__", value), "function") if callable(value) else (value, "raw")
            module = getattr(value, "__module__", None) if callable(value) else None
            config |= {key: stored, f"{key}_type": kind, _MODULE_KEYS[key]: module}
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Lambda:
        """A function in `custom_objects` under the layer's name takes the place of the config's bytecode."""
        config, custom = dict(config), {**lookup.get_custom_objects(), **(custom_objects or {})}
        is_replaced = config.get("name") in custom
        for key, module_key in _MODULE_KEYS.items():
            kind, module = config.pop(f"{key}_type", "raw"), sys.modules.get(config.pop(module_key, None))
            if is_replaced and key == "function":
                config[key] = custom[config["name"]]
            elif is_replaced and key == "output_shape" and kind == "lambda":
                config[key] = None  # calling the function shows it
            elif kind == "lambda":
                names = {"K": backend, "np": np} | (vars(module) if module else {}) | custom
                config[key] = code.stored_function(config[key], f"The Lambda layer {config.get('name')}", names)
            elif kind == "function":
                config[key] = lookup.look_up(config[key], {}, "function in Lambda layer", custom_objects=custom)
            elif kind != "raw":
                raise TypeError(f"Unknown function type: {kind!r}")
        for name, value in (config.get("arguments") or {}).items():
            if isinstance(value, dict) and value.get("type") == "ndarray":  # as Keras writes an array
                config["arguments"] = config["arguments"] | {name: np.array(value["value"])}
        return cls(**config)

    def _shared_variable(self, create: Callable[..., Any], **arguments: Any) -> Any:
        if (name := arguments["name"]) not in self._made:
            self._made[name] = track_variable(create(**arguments))
        return self._made[name]

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        offered = {"mask": mask, "training": training}
        taken = {name: value for name, value in offered.items() if accepts(self.function, name)}
        with variable_creator_scope(self._shared_variable):
            return self.function(inputs, **self.arguments | taken)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self._output_shape is None:
            return super().compute_output_shape(input_shape)
        if callable(self._output_shape):
            return _each_shape(lambda shape: shape, self._output_shape(_each_shape(_as_tuple, input_shape)))
        batch = nest.flatten(_each_shape(lambda shape: shape[:1], input_shape))[0]
        return _each_shape(batch.concatenate, self._output_shape)


def _as_tuple(shape: TensorShape) -> tuple[int | None, ...]:
    return tuple(shape.as_list())


def _each_shape(function: Callable[[TensorShape], Any], shapes: Any) -> Any:
    if isinstance(shapes, list | tuple) and any(isinstance(each, list | tuple | TensorShape) for each in shapes):
        return type(shapes)(_each_shape(function, each) for each in shapes)
    return function(as_shape(shapes))


class Reshape(Layer):
    """Reshapes each example. One size may be -1."""

    def __init__(self, target_shape: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_shape = tuple(target_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "target_shape")

    def call(self, inputs: Any) -> Any:
        return array.reshape(inputs, [array.shape(inputs)[0], *self.target_shape])

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        shape = as_shape(input_shape)
        sizes = [int(size) for size in self.target_shape]
        total, known = shape[1:].num_elements(), TensorShape([size for size in sizes if size != -1]).num_elements()
        if total is not None and ((not known or total % known) if -1 in sizes else total != known):
            raise ValueError(f"Layer {self.name} cannot give examples of shape {shape[1:]} the shape {tuple(sizes)}")
        rest = None if total is None or not known else total // known
        return TensorShape([shape[0], *(rest if size == -1 else size for size in sizes)])


class Permute(Layer):
    """Reorders the axes of each example, which count from 1."""

    def __init__(self, dims: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims, self.input_spec = tuple(dims), InputSpec(ndim=len(dims) + 1)
        if sorted(dims) != list(range(1, len(dims) + 1)):
            raise ValueError(f"Invalid permutation `dims`: {dims} must hold each of 1 to {len(dims)}")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "dims")

    def call(self, inputs: Any) -> Any:
        return array.transpose(inputs, (0, *self.dims))


class RepeatVector(Layer):
    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n, self.input_spec = n, InputSpec(ndim=2)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "n")

    def call(self, inputs: Any) -> Any:
        return backend.repeat(inputs, self.n)
