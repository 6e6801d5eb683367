"""Layers that make one tensor of a list, and the functions that make and call them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.ops import array, math

__all__ = [
    "Add", "Average", "Concatenate", "Dot", "Maximum", "Minimum", "Multiply", "Subtract", "add", "average",
    "concatenate", "dot", "maximum", "minimum", "multiply", "subtract",
]  # fmt: skip


class _Merge(Layer):
    """Inputs of a lower rank get new axes after the batch axis. A step is masked if it is in any input."""

    _combine: Any
    _takes_a_pair = False

    def call(self, inputs: Any) -> Any:
        if not isinstance(inputs, list | tuple):
            raise ValueError(f"A merge layer should be called on a list of inputs, but {self.name} got {inputs!r}")
        if len(inputs) != 2 if self._takes_a_pair else len(inputs) < 2:
            wanted = "exactly 2 inputs" if self._takes_a_pair else "a list of at least 2 inputs"
            raise ValueError(f"This layer should be called on {wanted}, but {self.name} got {len(inputs)}")
        return self._merged(list(inputs))

    def _merged(self, inputs: list[Any]) -> Any:
        rank = max(x.shape.rank or 0 for x in inputs)
        for index, x in enumerate(inputs):
            for _ in range(rank - (x.shape.rank or rank)):
                inputs[index] = array.expand_dims(inputs[index], 1)
        return functools.reduce(type(self)._combine, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if mask is not None and not (isinstance(mask, list | tuple) and isinstance(inputs, list | tuple)):
            raise ValueError("`mask` should be a list. `inputs` should be a list. Each input has its own mask")
        if mask is not None and len(mask) != len(inputs):
            raise ValueError("The lists `inputs` and `mask` should have the same length.")
        masks = [math.cast(each, "bool") for each in mask or () if each is not None]
        return functools.reduce(math.logical_and, masks) if masks else None


class Add(_Merge):
    _combine = math.add


class Subtract(_Merge):
    _combine, _takes_a_pair = math.subtract, True


class Multiply(_Merge):
    _combine = math.multiply


class Maximum(_Merge):
    _combine = math.maximum


class Minimum(_Merge):
    _combine = math.minimum


class Average(Add):
    def _merged(self, inputs: list[Any]) -> Any:
        return super()._merged(inputs) / len(inputs)


class Concatenate(_Merge):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "axis")

    def _merged(self, inputs: list[Any]) -> Any:
        try:
            return array.concat(inputs, self.axis)
        except ValueError as error:
            raise ValueError(f"Layer {self.name} needs inputs with matching shapes off its axis: {error}") from None

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        is_masked = isinstance(inputs, list | tuple) and isinstance(mask, list | tuple) and len(mask) == len(inputs)
        is_masked = is_masked and any(each is not None for each in mask)
        if not is_masked or self.axis in (-1, len(inputs[0].shape) - 1):
            return super().compute_mask(inputs, mask)
        masks = [array.ones_like(x[..., 0], "bool") if own is None else own for x, own in zip(inputs, mask)]
        return array.concat([math.cast(each, "bool") for each in masks], self.axis % len(inputs[0].shape))


class Dot(_Merge):
    """Contracts two examples along `axes`. With `normalize`, that gives the cosine between them."""

    _takes_a_pair = True

    def __init__(self, axes: Any, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes, self.normalize = axes, normalize

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "axes", "normalize")

    def _merged(self, inputs: list[Any]) -> Any:
        given = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        axes = [axis % len(x.shape) for axis, x in zip(given, inputs, strict=True)]
        x, y = map(backend.l2_normalize, inputs, axes) if self.normalize else inputs
        return backend.batch_dot(x, y, axes)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None


def _as_function(layer_class: type[Layer]) -> Callable[..., Any]:
    return lambda inputs, **kwargs: layer_class(**kwargs)(inputs)


add, subtract, multiply, average = map(_as_function, (Add, Subtract, Multiply, Average))
maximum, minimum = map(_as_function, (Maximum, Minimum))


def concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Any:
    return Concatenate(axis, **kwargs)(inputs)


def dot(inputs: Any, axes: Any, normalize: bool = False, **kwargs: Any) -> Any:
    return Dot(axes, normalize, **kwargs)(inputs)
