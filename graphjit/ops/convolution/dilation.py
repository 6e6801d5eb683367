"""Dilates any windowed function, by running it on the interleaved sub-images of its input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant_value, convert_to_tensor, int32
from graphjit.ops import array


def same_padding(filter_shape: Any, rates: Sequence[int]) -> Any:
    """[before, after] for each spatial axis, such that a dilated filter keeps the size."""
    known = constant_value(filter_shape)
    excess = ((filter_shape if known is None else np.asarray(known))[: len(rates)] - 1) * np.array(rates, np.int32)
    pair = [excess // 2, excess - excess // 2]
    return array.stack(pair, axis=1) if known is None else np.stack(pair, axis=1).astype(np.int32)


def _for_leading_axes(pairs: Tensor, axes: Sequence[int]) -> Any:
    """Rows for the given axes, with rows of zeros for the others between the batch and the last of them."""
    known, zeros = constant_value(pairs), np.zeros(2, np.int32)
    rows = dict(zip(axes, array.unstack(pairs) if known is None else known))
    filled = [rows.get(axis, zeros) for axis in range(1, axes[-1] + 1)]
    return filled if known is None else np.array(filled)


def with_space_to_batch(
    input: Any,
    dilation_rate: Any,
    padding: str,
    op: Callable[..., Tensor],
    filter_shape: Any = None,
    spatial_dims: Sequence[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """`op(input, num_spatial_dims, padding)`, as if the taps of its windows were `dilation_rate` apart."""
    input = convert_to_tensor(input, name="input")
    dilation_rate = convert_to_tensor(dilation_rate, int32, "dilation_rate")
    rates = constant_value(dilation_rate)
    if rates is None or rates.ndim != 1 or np.any(rates < 1):
        raise ValueError(f"dilation_rate must be a constant vector of positive numbers, not {dilation_rate!r}")
    first = 2 if data_format and data_format.startswith("NC") else 1
    axes = list(range(first, first + len(rates)) if spatial_dims is None else spatial_dims)
    if axes != sorted(set(axes)) or axes[0] < 1 or len(axes) != len(rates):
        raise ValueError(f"spatial_dims must be a rising axis after the batch for each rate, not {spatial_dims}")
    input.shape.with_rank_at_least(axes[-1] + 1)
    if np.all(rates == 1):
        return op(input, len(rates), padding)
    if padding not in ("SAME", "VALID") or padding == "SAME" and filter_shape is None:
        raise ValueError(f"The padding must be VALID, or SAME along with a filter_shape, not {padding!r}")
    base = None
    if padding == "SAME":
        base = same_padding(convert_to_tensor(filter_shape, name="filter_shape"), rates)
    sizes: Any = [input.shape[axis].value for axis in axes]
    if None in sizes:
        sizes = array.gather(array.shape(input), axes)
    paddings, crops = array.required_space_to_batch_paddings(sizes, dilation_rate, base)
    block = [dict(zip(axes, rates.tolist())).get(axis, 1) for axis in range(1, axes[-1] + 1)]
    interleaved = array.space_to_batch_nd(input, block, _for_leading_axes(paddings, axes))
    filtered = op(interleaved, len(rates), "VALID")
    result = array.batch_to_space_nd(filtered, block, _for_leading_axes(crops, axes))
    if result.shape.rank is not None and 1 not in axes:
        result.set_shape([filtered.shape[1] if axis == 1 else None for axis in range(result.shape.rank)])
    return result
