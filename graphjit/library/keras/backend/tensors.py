"""Keras' spellings of the ops that make, reduce and rearrange tensors."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import constant as _constant
from graphjit.graph import control_dependencies, convert_to_tensor, is_tensor
from graphjit.library import autodiff
from graphjit.library.control_flow import cond
from graphjit.library.keras.backend.state import floatx, track_variable
from graphjit.library.variables import Variable
from graphjit.ops import array, math, random, state
from graphjit.ops.parsing import SparseTensor, sparse_placeholder, sparse_tensor_to_dense
from graphjit.ops.printing import print_v2
from graphjit.ops.sparse import sparse_concat, sparse_tensor_dense_matmul

__all__ = [
    "all", "any", "arange", "argmax", "argmin", "batch_dot", "batch_flatten", "clip", "concatenate", "constant",
    "count_params", "cumprod", "cumsum", "dot", "dtype", "expand_dims", "eye", "flatten", "gather", "gradients",
    "int_shape", "is_keras_tensor", "is_placeholder", "is_sparse", "l2_normalize", "logsumexp", "max", "mean", "min",
    "ndim", "one_hot", "ones", "ones_like", "permute_dimensions", "placeholder", "pow", "print_tensor", "prod",
    "random_binomial", "random_normal", "random_normal_variable", "random_uniform", "random_uniform_variable", "repeat",
    "repeat_elements", "reshape", "reverse", "shape", "sqrt", "squeeze", "stack", "std", "stop_gradient", "sum",
    "switch", "tile", "to_dense", "transpose", "truncated_normal", "update", "update_add", "update_sub", "var",
    "variable", "zeros", "zeros_like",
]  # fmt: skip


def variable(value: Any, dtype: Any = None, name: str | None = None, constraint: Any = None) -> Any:
    """A SciPy sparse matrix gives a SparseTensor."""
    if hasattr(value, "tocoo"):
        entries = value.tocoo()
        return SparseTensor(np.stack([entries.row, entries.col], 1), entries.data, entries.shape)
    return track_variable(Variable(value, dtype=dtype or floatx(), name=name, constraint=constraint, use_resource=True))


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Any:
    return _constant(value, dtype or floatx(), shape, name or "Const")


def placeholder(
    shape: Any = None, ndim: int | None = None, dtype: Any = None, sparse: bool = False, name: str | None = None
) -> Any:
    make = sparse_placeholder if sparse else array.placeholder
    return make(dtype or floatx(), [None] * ndim if ndim and not shape else shape, name)


def is_placeholder(x: Any) -> bool:
    return is_tensor(x) and x.op.type == "Placeholder"


def is_sparse(tensor: Any) -> bool:
    return isinstance(tensor, SparseTensor)


def to_dense(tensor: Any) -> Any:
    return sparse_tensor_to_dense(tensor) if is_sparse(tensor) else tensor


def is_keras_tensor(x: Any) -> bool:
    """Whether a Keras layer made it."""
    if not is_tensor(x):
        raise ValueError(f"Expected a symbolic tensor, but got {x!r}")
    return hasattr(x, "_keras_call")


def _filled(fill: Callable[..., Any]) -> Callable[..., Any]:
    def make(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
        """A variable, or a tensor if the shape is not static."""
        value = fill(shape, dtype=dtype or floatx())
        return variable(value, dtype, name) if value.shape.is_fully_defined() else value

    return make


zeros, ones = _filled(array.zeros), _filled(array.ones)


def eye(size: Any, dtype: Any = None, name: str | None = None) -> Any:
    return _filled(array.eye)(size, dtype, name)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Any:
    return math.cast(math.range(start, stop, step), dtype)


def seed_for(seed: int | None, limit: int = 10**7) -> int:
    """Keras draws a missing seed from NumPy, so `np.random.seed` alone makes its random ops repeatable."""
    return int(np.random.randint(limit)) if seed is None else seed


def random_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return random.random_normal(shape, mean, stddev, dtype or floatx(), seed_for(seed))


def truncated_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return random.truncated_normal(shape, mean, stddev, dtype or floatx(), seed_for(seed))


def random_uniform(shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return random.random_uniform(shape, minval, maxval, dtype or floatx(), seed_for(seed))


def random_binomial(shape: Any, p: Any = 0.0, dtype: Any = None, seed: Any = None) -> Any:
    return math.cast(random_uniform(shape, dtype=dtype, seed=seed) <= p, dtype or floatx())


# Static facts


def int_shape(x: Any) -> tuple[int | None, ...] | None:
    if isinstance(x.shape, tuple):
        return x.shape
    return None if x.shape.rank is None else tuple(x.shape.as_list())


def ndim(x: Any) -> int | None:
    return x.shape.rank


def dtype(x: Any) -> str:
    return x.dtype.base_dtype.name


def count_params(x: Any) -> Any:
    return np.prod(x.shape.as_list())


def sizes_of(x: Any) -> list[Any]:
    """Each size as a number if it is static, and else as a tensor."""
    return [array.shape(x)[axis] if size is None else size for axis, size in enumerate(x.shape.as_list())]


# Arithmetic


def _numeric(x: Any) -> Any:
    x = convert_to_tensor(x)
    return math.cast(x, floatx()) if x.dtype.is_bool else x


def _reduction(reduce: Callable[..., Any], prepare: Callable[[Any], Any] = convert_to_tensor) -> Callable[..., Any]:
    return lambda x, axis=None, keepdims=False: reduce(prepare(x), axis, keepdims)


sum, prod, max, min = map(_reduction, (math.reduce_sum, math.reduce_prod, math.reduce_max, math.reduce_min))
mean, var, std = (_reduction(f, _numeric) for f in (math.reduce_mean, math.reduce_variance, math.reduce_std))
any, all = (_reduction(f, lambda x: math.cast(x, "bool")) for f in (math.reduce_any, math.reduce_all))
logsumexp = _reduction(math.reduce_logsumexp)
cumsum, cumprod = math.cumsum, math.cumprod


def argmax(x: Any, axis: int = -1) -> Any:
    return math.argmax(x, axis)


def argmin(x: Any, axis: int = -1) -> Any:
    return math.argmin(x, axis)


def clip(x: Any, min_value: Any, max_value: Any) -> Any:
    low, high = -np.inf if min_value is None else min_value, np.inf if max_value is None else max_value
    both_numbers = isinstance(low, int | float) and isinstance(high, int | float)
    return math.clip_by_value(x, low, builtins.max(low, high) if both_numbers else high)


def pow(x: Any, a: Any) -> Any:
    return math.pow(x, a)


def sqrt(x: Any) -> Any:
    """Negative values count as 0."""
    return math.sqrt(clip(x, 0.0, None))


def l2_normalize(x: Any, axis: Any = None) -> Any:
    return math.l2_normalize(x, axis)


def dot(x: Any, y: Any) -> Any:
    """Contracts the last axis of `x` with the last but one of `y`."""
    if is_sparse(x):
        return sparse_tensor_dense_matmul(x, y)
    x, y = convert_to_tensor(x), convert_to_tensor(y)
    if builtins.max(x.shape.rank or 0, y.shape.rank or 0) <= 2:
        return math.matmul(x, y)
    return math.tensordot(x, y, [[len(x.shape) - 1], [len(y.shape) - 2]])


def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    """A matrix product for each example. An axis other than the usual one of a product transposes that matrix."""
    x, y = convert_to_tensor(x), convert_to_tensor(y)
    ranks = len(x.shape), len(y.shape)
    axes = (ranks[0] - 1, ranks[1] - 2) if axes is None else (axes, axes) if isinstance(axes, int) else axes
    rank = builtins.max(ranks)
    x, y = (array.reshape(t, sizes_of(t) + [1] * (rank - len(t.shape))) if len(t.shape) < rank else t for t in (x, y))
    if rank == 2:
        product = sum(x * y, axes[0]) if axes[0] == axes[1] else sum(array.transpose(x) * y, axes[1])
    else:
        product = math.matmul(x, y, adjoint_a=axes[0] != rank - 1, adjoint_b=axes[1] == rank - 1)
    if added := abs(ranks[0] - ranks[1]):
        first = ranks[0] + ranks[1] - 3 if ranks[0] > ranks[1] else ranks[0] - 1
        product = array.squeeze(product, list(range(first, first + added)))
    return array.expand_dims(product, 1) if product.shape.rank == 1 else product


def gradients(loss: Any, variables: Any) -> Any:
    return autodiff.gradients(loss, variables)


def stop_gradient(variables: Any) -> Any:
    many = isinstance(variables, list | tuple)
    return [array.stop_gradient(x) for x in variables] if many else array.stop_gradient(variables)


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    """A branch for a scalar condition. Any other chooses elementwise, along the leading axes."""
    condition = math.cast(condition, "bool")
    branches = [e if callable(e) else (lambda e=e: e) for e in (then_expression, else_expression)]
    if not condition.shape.rank:
        return cond(condition, branches[0], branches[1])
    a, b = (convert_to_tensor(branch()) for branch in branches)
    if len(condition.shape) > len(a.shape):
        raise ValueError(f"Rank of `condition` should be less than or equal to that of the values: {condition.shape}")
    aligned = array.reshape(condition, sizes_of(condition) + [1] * (len(a.shape) - len(condition.shape)))
    return array.where(array.broadcast_to(aligned, array.shape(a)), a, b)


# Rearranging


def concatenate(tensors: Any, axis: int = -1) -> Any:
    if builtins.all(map(is_sparse, tensors)):
        return sparse_concat(axis, list(tensors))
    return array.concat([to_dense(x) for x in tensors], axis)


def permute_dimensions(x: Any, pattern: Any) -> Any:
    return array.transpose(x, pattern)


def expand_dims(x: Any, axis: int = -1) -> Any:
    return array.expand_dims(x, axis)


def squeeze(x: Any, axis: int) -> Any:
    return array.squeeze(x, [axis])


def flatten(x: Any) -> Any:
    return array.reshape(x, [-1])


def batch_flatten(x: Any) -> Any:
    return array.reshape(x, [-1, math.reduce_prod(array.shape(x)[1:])])


def reverse(x: Any, axes: Any) -> Any:
    return array.reverse(x, [axes] if isinstance(axes, int) else axes)


def one_hot(indices: Any, num_classes: Any) -> Any:
    return array.one_hot(indices, num_classes)


def repeat(x: Any, n: Any) -> Any:
    """[batch, size] becomes [batch, n, size]."""
    return array.tile(array.expand_dims(x, 1), [1, n, 1])


def repeat_elements(x: Any, rep: int, axis: int) -> Any:
    """As `np.repeat`."""
    sizes = sizes_of(x)
    axis %= len(sizes)
    tiled = array.tile(array.expand_dims(x, axis + 1), [rep if i == axis + 1 else 1 for i in range(len(sizes) + 1)])
    return array.reshape(tiled, [size * rep if i == axis else size for i, size in enumerate(sizes)])


def gather(reference: Any, indices: Any) -> Any:
    return array.gather(reference, indices)


def reshape(x: Any, shape: Any) -> Any:
    return array.reshape(x, shape)


def shape(x: Any) -> Any:
    return array.shape(x)


def stack(x: Any, axis: int = 0) -> Any:
    return array.stack(x, axis)


def tile(x: Any, n: Any) -> Any:
    return array.tile(x, [n] if isinstance(n, int) else n)


def transpose(x: Any) -> Any:
    return array.transpose(x)


def zeros_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    return array.zeros_like(x, dtype, name)


def ones_like(x: Any, dtype: Any = None, name: str | None = None) -> Any:
    return array.ones_like(x, dtype, name)


def print_tensor(x: Any, message: str = "") -> Any:
    with control_dependencies([print_v2(message, x, output_stream=sys.stdout)]):
        return array.identity(x)


# Variables


def update(x: Any, new_x: Any) -> Any:
    return state.assign(x, new_x)


def update_add(x: Any, increment: Any) -> Any:
    return state.assign_add(x, increment)


def update_sub(x: Any, decrement: Any) -> Any:
    return state.assign_sub(x, decrement)


def random_uniform_variable(
    shape: Any, low: Any, high: Any, dtype: Any = None, name: str | None = None, seed: int | None = None
) -> Any:
    return variable(random_uniform(shape, low, high, dtype, seed_for(seed, 10**9)), dtype, name)


def random_normal_variable(
    shape: Any, mean: Any, scale: Any, dtype: Any = None, name: str | None = None, seed: int | None = None
) -> Any:
    return variable(random_normal(shape, mean, scale, dtype, seed_for(seed, 10**9)), dtype, name)
