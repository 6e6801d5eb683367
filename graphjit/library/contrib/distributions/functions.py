"""Helpers for the parameters and samples of distributions."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from math import isqrt
from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, constant_value, convert_to_tensor, float64, int32, name_scope
from graphjit.ops import array, control, math
from graphjit.ops.array.operands import static_axis

_ROUNDINGS = {"lower": math.ceil, "higher": math.floor, "nearest": math.round}  # of a place counted from the largest


def softplus_inverse(x: Any, name: str | None = None) -> Tensor:
    """log(exp(x) - 1), without overflow or cancellation."""
    with name_scope(name, "softplus_inverse", [x]):
        x = convert_to_tensor(x, name="x")
        return x + math.log(-math.expm1(-x))


def matrix_diag_transform(matrix: Any, transform: Callable[..., Any] | None = None, name: str | None = None) -> Tensor:
    """The matrices, with `transform` applied to their diagonals."""
    with name_scope(name, "matrix_diag_transform", [matrix]):
        matrix = convert_to_tensor(matrix, name="matrix")
        return matrix if transform is None else array.matrix_set_diag(matrix, transform(array.matrix_diag_part(matrix)))


def tridiag(below: Any = None, diag: Any = None, above: Any = None, name: str | None = None) -> Tensor:
    """Matrices with the given main diagonal and its two neighbours, and zeros elsewhere."""
    if below is None and diag is None and above is None:
        raise ValueError("Must specify at least one of below, diag and above")

    def beside(values: Any) -> Tensor:
        values = convert_to_tensor(values)
        zero = array.zeros_like(math.reduce_sum(values, -1, keepdims=True))
        return array.matrix_diag(array.concat([zero, values, zero], -1))

    with name_scope(name, "tridiag", [below, diag, above]):
        terms = [] if diag is None else [array.matrix_diag(diag)]
        terms += [] if below is None else [beside(below)[..., :-1, 1:]]
        terms += [] if above is None else [beside(above)[..., 1:, :-1]]
        return sum(terms[1:], terms[0])


def reduce_weighted_logsumexp(
    logx: Any, w: Any = None, axis: Any = None, keep_dims: bool = False, return_sign: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    """log |sum(w * exp(logx))|, without overflow, and if asked the sum's sign."""
    with name_scope(name, "reduce_weighted_logsumexp", [logx, w]):
        logx = convert_to_tensor(logx, name="logx")
        w = convert_to_tensor(1.0 if w is None else w, logx.dtype.base_dtype, "w")
        sizes = logx + math.log(math.abs(w))
        peak = math.reduce_max(sizes, axis, keepdims=True)
        peak = array.stop_gradient(array.where(math.is_finite(peak), peak, array.zeros_like(peak)))
        total = math.reduce_sum(math.sign(w) * math.exp(sizes - peak), axis, keepdims=keep_dims)
        result = math.log(math.abs(total)) + (peak if keep_dims else math.reduce_sum(peak, axis))
        return (result, math.sign(total)) if return_sign else result


class SeedStream:
    """Each call gives another seed, which depends on `seed` and `salt`. They are all None if `seed` is."""

    def __init__(self, seed: Any, salt: str) -> None:
        self.original_seed: Any = seed.original_seed if isinstance(seed, SeedStream) else seed
        self.salt, self._calls = salt, 0

    def __call__(self) -> int | None:
        self._calls += 1
        digest = hashlib.sha512(repr((self.original_seed, self._calls, self.salt)).encode()).digest()
        return None if self.original_seed is None else int.from_bytes(digest)


def fill_triangular(x: Any, upper: bool = False, name: str | None = None) -> Tensor:
    """Triangular matrices of order n from vectors of n (n + 1) / 2 elements, which spiral in clockwise."""
    with name_scope(name, "fill_triangular", [x]):
        x = convert_to_tensor(x, name="x")
        count, shape = x.shape.with_rank_at_least(1)[-1].value, array.shape(x)
        known = None if count is None else isqrt(2 * count)
        if known is not None and known * (known + 1) != 2 * count:
            raise ValueError(f"{count} elements do not fill a triangle")
        order = math.cast(math.sqrt(math.cast(2 * shape[-1], float64)), int32) if known is None else known
        first, second = (x, x[..., order:]) if upper else (x[..., order:], x)
        square = array.reshape(
            array.concat([first, second[..., ::-1]], -1), array.concat([shape[:-1], [order, order]], 0)
        )
        square.set_shape(x.shape[:-1].concatenate([known, known]))
        return array.matrix_band_part(square, *((0, -1) if upper else (-1, 0)))


def fill_triangular_inverse(x: Any, upper: bool = False, name: str | None = None) -> Tensor:
    """The vectors from which `fill_triangular` makes these matrices."""
    with name_scope(name, "fill_triangular_inverse", [x]):
        x = convert_to_tensor(x, name="x")
        known, shape = x.shape.with_rank_at_least(2)[-1].value, array.shape(x)
        order = shape[-1] if known is None else known
        count = order * (order + 1) // 2
        sources = array.reshape(fill_triangular(math.range(count) + 1, upper), [-1]) - 1  # -1 outside the triangle
        places = math.unsorted_segment_sum(math.range(order * order), sources, count)
        result = array.gather(array.reshape(x, array.concat([shape[:-2], [order * order]], 0)), places, axis=-1)
        result.set_shape(x.shape[:-2].concatenate([None if known is None else count]))
        return result


def percentile(
    x: Any,
    q: Any,
    axis: Any = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    """The element q percent of the way from the least to the greatest: the "nearest", "lower" or "higher" one."""
    rounding = _ROUNDINGS.get(interpolation or "nearest")
    if rounding is None:
        raise ValueError(f"interpolation must be one of {list(_ROUNDINGS)}, not {interpolation!r}")
    with name_scope(name, "percentile", [x, q]):
        x, q = convert_to_tensor(x, name="x"), math.cast(q, float64)
        q.shape.assert_has_rank(0)
        if validate_args:
            q = control.with_dependencies([control.Assert((q >= 0) & (q <= 100), ["q is not in [0, 100]:", q])], q)
        if axis is None:
            rows = array.reshape(x, [-1])
            kept_shape = array.ones_like(array.shape(x))
            static = TensorShape(None if x.shape.rank is None else [1] * x.shape.rank)
        else:
            given, rank = constant_value(convert_to_tensor(axis, name="axis")), x.shape.rank
            if given is None or rank is None:
                raise ValueError("percentile over some axes needs them to be constant, and x to have a known rank")
            axes = [static_axis(k, rank) for k in np.ravel(given).tolist()]
            others, shape = [k for k in range(rank) if k not in axes], array.shape(x)
            rows = array.reshape(array.transpose(x, others + axes), [*(shape[k] for k in others), -1])
            rows.set_shape([*(x.shape[k] for k in others), None])
            kept_shape = array.stack([1 if k in axes else shape[k] for k in range(rank)])
            static = TensorShape([1 if k in axes else x.shape[k] for k in range(rank)])
        size = array.shape(rows)[-1]
        place = math.cast(rounding(math.cast(size - 1, float64) * (1 - q / 100)), int32)
        result = math.top_k(rows, size)[0][..., math.clip_by_value(place, 0, size - 1)]
        if keep_dims:
            result = array.reshape(result, kept_shape)
            result.set_shape(static)
        return result
