"""Means and variances along axes, and normalising by them. All are made of ordinary ops, which fuse."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant, convert_to_tensor, float16, float32, is_tensor, name_scope
from graphjit.ops import array, math
from graphjit.ops.array.operands import either


def _widened(x: Tensor) -> Tensor:
    """Sums of squares overflow float16 too soon."""
    return math.cast(x, float32) if x.dtype.base_dtype is float16 else x


def _finish(mean: Tensor, variance: Tensor, x: Tensor, axes: Any, keepdims: Any) -> tuple[Tensor, Tensor]:
    if not keepdims:
        mean, variance = array.squeeze(mean, axes), array.squeeze(variance, axes)
    return math.cast(mean, x.dtype), math.cast(variance, x.dtype)


def moments(
    x: Any, axes: Any, shift: Any = None, name: str | None = None, keep_dims: Any = None, keepdims: Any = None
) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance along `axes`. Two passes are accurate enough to need no `shift`."""
    keepdims = either("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x)
        wide = _widened(x)
        mean = math.reduce_mean(wide, axes, keepdims=True, name="mean")
        # The deviations sum to zero, so the variance's gradient through the mean is zero.
        squares = math.squared_difference(wide, array.stop_gradient(mean))
        return _finish(mean, math.reduce_mean(squares, axes, keepdims=True, name="variance"), x, axes, keepdims)


def weighted_moments(
    x: Any,
    axes: Any,
    frequency_weights: Any,
    name: str | None = None,
    keep_dims: Any = None,
    keepdims: Any = None,
) -> tuple[Tensor, Tensor]:
    """Like `moments`, with each element counted as often as its weight says. The weights broadcast against x."""
    keepdims = either("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "weighted_moments", [x, frequency_weights, axes]):
        x, weights = convert_to_tensor(x, name="x"), convert_to_tensor(frequency_weights, name="frequency_weights")
        wide = _widened(x)
        weights = math.cast(weights, wide.dtype)

        def total(terms: Tensor, name: str) -> Tensor:
            return math.reduce_sum(terms, axes, keepdims=True, name=name)

        first = total(weights * wide, "weighted_input_sum")
        share = math.reciprocal(total(weights + array.zeros_like(wide), "sum_of_weights"), name="inv_weight_sum")
        mean = math.multiply(first, share)
        second = total(weights * math.squared_difference(wide, mean), "weighted_distsq")
        return _finish(mean, math.multiply(second, share), x, axes, keepdims)


def sufficient_statistics(
    x: Any, axes: Any, shift: Any = None, keep_dims: Any = None, name: str | None = None, keepdims: Any = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares of `x - shift` along `axes`, and the shift."""
    keepdims, axes = bool(either("keepdims", keepdims, "keep_dims", keep_dims)), list(dict.fromkeys(axes))
    with name_scope(name, "sufficient_statistics", [x, shift]):
        x = convert_to_tensor(x, name="x")
        sizes = [x.shape[axis].value for axis in axes]
        if None in sizes:
            positions = [axis if axis >= 0 else axis + (x.shape.rank or array.rank(x)) for axis in axes]
            count = math.reduce_prod(array.gather(math.cast(array.shape(x), x.dtype), positions), name="count")
        else:
            count = constant(int(np.prod(np.array(sizes, np.int64))), x.dtype)
        if shift is None:
            deviations, squares = x, math.square(x)
        else:
            shift = convert_to_tensor(shift, name="shift")
            deviations, squares = math.subtract(x, shift), math.squared_difference(x, shift)
        first = math.reduce_sum(deviations, axes, keepdims=keepdims, name="mean_ss")
        return count, first, math.reduce_sum(squares, axes, keepdims=keepdims, name="var_ss"), shift


def normalize_moments(
    counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance, from what `sufficient_statistics` gives."""
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = math.reciprocal(counts, name="divisor")
        centre = math.multiply(mean_ss, share, name="mean" if shift is None else "shifted_mean")
        mean = centre if shift is None else math.add(centre, shift, name="mean")
        return mean, math.subtract(math.multiply(variance_ss, share), math.square(centre), name="variance")


def batch_normalization(
    x: Any, mean: Any, variance: Any, offset: Any, scale: Any, variance_epsilon: Any, name: str | None = None
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`. `scale` and `offset` may be None."""
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = x if is_tensor(x) else convert_to_tensor(x)
        # Folding the statistics into one factor and one term leaves a single multiply-add for each element of x.
        factor = math.rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor = factor * scale
        scaled = x * math.cast(factor, x.dtype)
        return scaled + math.cast(-mean * factor if offset is None else offset - mean * factor, x.dtype)


def batch_norm_with_global_normalization(
    t: Any = None,
    m: Any = None,
    v: Any = None,
    beta: Any = None,
    gamma: Any = None,
    variance_epsilon: Any = None,
    scale_after_normalization: Any = None,
    name: str | None = None,
    input: Any = None,
    mean: Any = None,
    variance: Any = None,
) -> Tensor:
    """The older spelling of `batch_normalization`, in which `gamma` counts only with `scale_after_normalization`."""
    x = either("input", input, "t", t)
    mean, variance = either("mean", mean, "m", m), either("variance", variance, "v", v)
    scale = gamma if scale_after_normalization else None
    return batch_normalization(x, mean, variance, beta, scale, variance_epsilon, name)
