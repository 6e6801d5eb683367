"""Checks `tf.gradients` against central differences. A complex number counts as two real ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import convert_to_tensor, get_default_session
from graphjit.library.autodiff import gradients
from graphjit.ops import array

_Jacobians = tuple[np.ndarray, np.ndarray]


def _parts(values: Any) -> np.ndarray:
    flat = np.ravel(values)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def _units(size: int, dtype: Any) -> Any:
    """Each vector that has a single 1 among its real and imaginary parts."""
    for position in range(size):
        for one in (1, 1j) if dtype.is_complex else (1,):
            unit = np.zeros(size, type(one))
            unit[position] = one
            yield unit


def _jacobians(x: Any, x_shape: Any, y: Any, y_shape: Any, start: Any, delta: float, feeds: Any) -> _Jacobians:
    if not all(t.dtype.is_floating or t.dtype.is_complex for t in (x, y)):
        raise TypeError(f"Gradients are checked between floating-point tensors, not {x.dtype.name} and {y.dtype.name}")
    if start is None:
        start = np.random.random_sample(x_shape)
        start = start + 1j * np.random.random_sample(x_shape) if x.dtype.is_complex else start
    point = np.array(start, x.dtype.base_dtype.as_numpy_dtype)
    if list(point.shape) != list(x_shape):
        raise ValueError(f"x_init_value has shape {point.shape}, but x_shape is {x_shape}")
    y = convert_to_tensor(y)
    size = int(np.prod([int(size) for size in y_shape]))
    upstream = array.placeholder(y.dtype.base_dtype, [size])  # flat, since only the size of y_shape has to be right
    (gradient,) = gradients(array.identity(y), x, array.reshape(upstream, array.shape(y)))
    if gradient is None:
        raise ValueError(f"{y.name} has no gradient with respect to {x.name}")
    gradient = convert_to_tensor(gradient)
    reals = _parts(point)
    symbolic, numeric = np.zeros((2, reals.size, size * (1 + y.dtype.is_complex)), reals.dtype)
    for column, unit in enumerate(_units(size, y.dtype)):
        symbolic[:, column] = _parts(gradient.eval({**feeds, x: point, upstream: unit}))
    for row, unit in enumerate(_units(point.size, x.dtype)):
        above, below = (y.eval({**feeds, x: point + step * unit.reshape(point.shape)}) for step in (delta, -delta))
        numeric[row] = _parts(above - below) / (2 * delta)
    return symbolic, numeric


def compute_gradient(
    x: Any, x_shape: Any, y: Any, y_shape: Any, x_init_value: Any = None, delta: float = 1e-3, init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:  # fmt: skip
    """The Jacobian from `tf.gradients` and that from central differences, each [size of x, size of y].

    For a list `x` there is one pair for each tensor. It runs in the default session.
    """
    for target in init_targets or ():
        target.run()
    feeds = extra_feed_dict or {}
    if not isinstance(x, list):
        return _jacobians(x, x_shape, y, y_shape, x_init_value, delta, feeds)
    starts = [None] * len(x) if x_init_value is None else x_init_value
    return [_jacobians(one, shape, y, y_shape, start, delta, feeds) for one, shape, start in zip(x, x_shape, starts)]


def max_error(grad1: Sequence[np.ndarray], grad2: Sequence[np.ndarray]) -> float:
    return np.max([np.abs(a - b).max(initial=0) for a, b in zip(grad1, grad2)], initial=0)


def _compute_error(grad: Any) -> float:
    return max_error(*zip(*(grad if isinstance(grad, list) else [grad])))


def compute_gradient_error(
    x: Any, x_shape: Any, y: Any, y_shape: Any, x_init_value: Any = None, delta: float = 1e-3, init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> float:  # fmt: skip
    """The greatest difference between the two Jacobians of `compute_gradient`."""
    return _compute_error(compute_gradient(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict))


def compute_gradient_of_function(f: Callable[..., Any], x: Sequence[Any], delta: float = 1e-3) -> tuple[Any, ...]:
    """The checker of `compat.v2`: the symbolic Jacobians of `f(*x)`, and the numeric ones."""
    if not isinstance(x, list):
        raise ValueError(f"`x` must be a list of values convertible to a Tensor, not {x!r}")
    values = get_default_session().run([convert_to_tensor(item) for item in x])
    xs = [array.placeholder(value.dtype, value.shape) for value in values]
    y, feeds = convert_to_tensor(f(*xs)), dict(zip(xs, values))
    shapes = [value.shape for value in values]
    return tuple(zip(*compute_gradient(xs, shapes, y, y.eval(feeds).shape, values, delta, None, feeds)))
