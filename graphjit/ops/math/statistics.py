"""Reductions that are formulas over the basic ones."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, int64, name_scope
from graphjit.ops import array
from graphjit.ops.array.operands import either
from graphjit.ops.math.arithmetic import add, subtract
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import keep_where
from graphjit.ops.math.logic import not_equal
from graphjit.ops.math.reductions import reduce_max, reduce_mean, reduce_sum
from graphjit.ops.math.unary import exp, is_finite, log, sqrt, square


def reduce_logsumexp(
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """log(sum(exp(x))), shifted by the largest element so that it neither overflows nor underflows."""
    axis = either("axis", axis, "reduction_indices", reduction_indices)
    keepdims = either("keepdims", keepdims, "keep_dims", keep_dims)
    x = convert_to_tensor(input_tensor)
    with name_scope(name, "ReduceLogSumExp", [x]):
        largest = reduce_max(x, axis, keepdims=True)
        shift = array.stop_gradient(keep_where(is_finite(largest), largest))
        shifted = log(reduce_sum(exp(subtract(x, shift)), axis, keepdims))
        return add(shifted, shift if keepdims else array.reshape(shift, array.shape(shifted)))


def reduce_variance(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The mean squared distance from the mean."""
    with name_scope(name, "reduce_variance", [input_tensor]):
        return reduce_mean(square(input_tensor - reduce_mean(input_tensor, axis, keepdims=True)), axis, keepdims)


def reduce_std(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The root of `reduce_variance`."""
    with name_scope(name, "reduce_std", [input_tensor]):
        return sqrt(reduce_variance(input_tensor, axis, keepdims))


def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: Any = None,
) -> Tensor:
    """How many elements are not zero, False or the empty string."""
    x = either("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [x]):
        x = convert_to_tensor(x, name="input")
        flags = cast(not_equal(x, array.zeros([], x.dtype)), int64)
        return cast(reduce_sum(flags, axis, keepdims, None, reduction_indices, keep_dims), dtype)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The float32 share of the elements that are zero, which is NaN if there are none."""
    with name_scope(name, "zero_fraction", [value]):
        value = convert_to_tensor(value, name="value")
        size = array.size(value, out_type=int64)
        return array.identity(cast(size - count_nonzero(value), float32) / cast(size, float32), "fraction")
