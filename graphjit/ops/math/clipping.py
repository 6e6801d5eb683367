"""Limits on values and on norms. IndexedSlices stay sparse, and only their stored rows count."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from graphjit.graph import (
    Tensor,
    build,
    constant,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    name_scope,
)
from graphjit.ops import array
from graphjit.ops.math.arithmetic import maximum, minimum
from graphjit.ops.math.casts import cast, values_of, with_values
from graphjit.ops.math.norms import global_norm, require_sequence
from graphjit.ops.math.reductions import reduce_sum
from graphjit.ops.math.unary import is_finite, rsqrt, sqrt


def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """t, held between two bounds that broadcast to its shape."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        t = convert_to_tensor_or_indexed_slices(t, name="t")
        clipped = maximum(minimum(values_of(t), clip_value_max), clip_value_min, scope)
        values_of(t).shape.assert_is_compatible_with(clipped.shape)
        return with_values(t, clipped)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """t, scaled down where its Euclidean norm over `axes` exceeds clip_norm."""
    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor_or_indexed_slices(t, name="t")
        values = values_of(t)
        squares = reduce_sum(values * values, axes, keepdims=True)
        positive = squares > 0
        # The root never sees 0, where its slope would make the gradient NaN.
        root = sqrt(build("Select", positive, squares, array.ones_like(squares)))
        length = build("Select", positive, root, squares)
        stretched = values * clip_norm
        values.shape.assert_is_compatible_with(stretched.shape)
        return with_values(t, array.identity(stretched / maximum(length, clip_norm), scope))


def _shrinkage(inverse_norm: Tensor, clip_norm: Any) -> Tensor:
    return minimum(inverse_norm, constant(1, inverse_norm.dtype) / clip_norm)


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    """t, scaled down if its Euclidean norm divided by its number of elements exceeds clip_norm."""
    with name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t, name="t")
        inverse_average = cast(array.size(t), t.dtype) * rsqrt(reduce_sum(t * t))
        return array.identity(t * clip_norm * _shrinkage(inverse_average, clip_norm), scope)


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors, scaled by one factor to a `global_norm` of at most clip_norm, and their norm before that.

    If that norm is not finite, every element becomes NaN.
    """
    require_sequence(t_list)
    if use_norm is None:
        use_norm = global_norm(t_list, name)
    with name_scope(name, "clip_by_global_norm", [*t_list, clip_norm]) as scope:
        length = convert_to_tensor(use_norm)
        scale = clip_norm * _shrinkage(1 / length, clip_norm)
        scale = build("Select", is_finite(length), scale, constant(math.nan, scale.dtype))

        def scaled(position: int, t: Any) -> Any:
            t = convert_to_tensor_or_indexed_slices(t, name=f"t_{position}")
            return with_values(t, array.identity(values_of(t) * scale, f"{scope}_{position}"))

        return [None if t is None else scaled(position, t) for position, t in enumerate(t_list)], use_norm
