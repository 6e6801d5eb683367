"""Ops that count how often values occur."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    float32,
    float64,
    int32,
    int64,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.array.operands import INDEX_TYPE
from graphjit.ops.math.arithmetic import maximum, minimum
from graphjit.ops.math.axes import lowered_count, static_count
from graphjit.ops.math.casts import cast
from graphjit.ops.math.clipping import clip_by_value
from graphjit.ops.math.reductions import reduce_all, reduce_max
from graphjit.ops.math.segments import count_ids, unsorted_segment_sum
from graphjit.ops.math.unary import floor

_WIDE = attr.Type((*INDEX, float32, float64))


@op("Bincount", inputs="arr: int32, size: int32, weights: T", outputs="bins: T", T=_WIDE)
class Bincount(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([static_count(op.inputs[1], "size")])

    def lower(self, ctx: Lowering, values: Node, size: Node, weights: Node) -> Node:
        count = lowered_count(ctx, size, "size")
        prim.check(values < 0, "the values to count must be non-negative")
        if prim.holds(ctx.program, symbolic.equal(weights.size, 0)):
            return count_ids(values, count, weights.dtype)
        return prim.scatter(prim.zeros(ctx.program, [count], weights.dtype), values, weights, "add")


def _bins_needed(values: Tensor) -> Tensor:
    return maximum(reduce_max(values), -1) + 1


def bincount(arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = int32) -> Tensor:
    """How often each of 0, 1, ... occurs, or the sum of its weights. Without weights, maxlength drops larger values."""
    with name_scope(None, "bincount", [arr, weights]):
        arr = convert_to_tensor(arr, int32, "arr")
        size = _bins_needed(arr)
        if minlength is not None:
            size = maximum(size, minlength)
        if maxlength is not None:
            size = minimum(size, maxlength)
        if weights is None:
            return build("Bincount", arr, size, constant([], dtype))
        return unsorted_segment_sum(convert_to_tensor(weights, name="weights"), arr, size)


@op(
    "HistogramFixedWidth",
    inputs="values: T, value_range: T, nbins: int32",
    outputs="out: dtype",
    T=_WIDE,
    dtype=INDEX_TYPE,
)
class HistogramFixedWidth(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_is_compatible_with([2])
        count = static_count(op.inputs[2], "nbins")
        if count == 0:
            raise ValueError("nbins must be positive, but is 0")
        return TensorShape([count])

    def lower(self, ctx: Lowering, values: Node, value_range: Node, nbins: Node) -> Node:
        count = lowered_count(ctx, nbins, "nbins")
        ctx.require(count >= 1, "nbins must be positive, but is {}", count)
        bounds = prim.conform(value_range, [2], "value_range must have shape [2], but has {}", value_range.shape)
        low, high = (prim.reshape(prim.narrow(bounds, 0, k, 1), []) for k in range(2))
        prim.check(~(low < high), lambda found: f"value_range must be increasing, but is {found.tolist()}", bounds)
        width = prim.cast(high - low, np.float64) / count
        place = prim.cast(prim.maximum(values, low) - low, np.float64) / width
        return count_ids(prim.cast(prim.select(place < count, place, count - 1), np.int32), count, ctx.dtype())


def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = int32, name: str | None = None
) -> Tensor:
    """How many values fall in each of nbins equal parts of the range. Those outside it count at its ends."""
    name = "histogram_fixed_width" if name is None else name
    return build("HistogramFixedWidth", values, value_range, nbins, dtype=dtype, name=name)


def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = int32, name: str | None = None
) -> Tensor:
    """For each value, the bin of `histogram_fixed_width` that it falls in."""
    with name_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values = convert_to_tensor(values, name="values")
        bounds = convert_to_tensor(value_range, values.dtype, "value_range")
        share = (values - bounds[0]) / (bounds[1] - bounds[0])
        count = cast(convert_to_tensor(nbins, int32, "nbins"), share.dtype)
        return cast(clip_by_value(floor(count * share), 0, count - 1), dtype)


def _as_vector(x: Tensor, other: Tensor) -> Tensor:
    """Drops the last axis of a column that is paired with a vector."""
    if x.shape.rank is not None and other.shape.rank is not None:
        x = array.squeeze(x, [-1]) if x.shape.rank == other.shape.rank + 1 else x
        x.shape.assert_has_rank(1)
        return x
    return array.reshape(x, [-1])


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """A matrix that counts, or sums the weights of, the examples with each label (row) and prediction (column)."""
    with name_scope(name, "confusion_matrix", [labels, predictions, num_classes, weights]):
        labels, predictions = cast(labels, int64), cast(predictions, int64)
        pairs = array.stack([_as_vector(labels, predictions), _as_vector(predictions, labels)], 1)
        size = _bins_needed(pairs) if num_classes is None else cast(num_classes, int64)
        amounts = array.ones(array.shape(pairs)[:1], dtype) if weights is None else cast(weights, dtype)
        checks = []
        for what, classes in ("labels", pairs[:, 0]), ("predictions", pairs[:, 1]):
            for holds, fault in (classes >= 0, "has negative values"), (classes < size, "fails x < y for num_classes"):
                checks.append(build("Assert", reduce_all(holds), [f"`{what}` {fault}:", classes]))
        with pairs.graph.control_dependencies(checks):
            return build("ScatterNd", pairs, amounts, array.stack([size, size]))
