"""Ops that rank elements along an axis. Of equal elements, the first ranks first."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    INDEX,
    NUMBERS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    int32,
    int64,
    name_scope,
    op,
    unknown_shape,
)
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    either,
    read_axis,
    replaced,
    require_rank,
    require_rank_at_least,
    static_axis,
    static_list,
)
from graphjit.ops.math import sequences
from graphjit.ops.math.axes import lowered_count, static_count
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import widen
from graphjit.ops.math.heaps import largest_in_heap_order
from graphjit.ops.math.logic import equal, invert
from graphjit.ops.math.segments import unsorted_segment_sum
from graphjit.ops.math.unary import negative

_ARG_EXTREME: dict[str, Any] = {
    "inputs": "input: T, dimension: Tidx",
    "outputs": "output: output_type",
    "T": attr.Type(NUMBERS),
    "Tidx": INDEX_TYPE,
    "output_type": attr.Type(INDEX, int64),
}
_TOP_K: dict[str, Any] = {"outputs": "values: T, indices: int32", "sorted": attr.Bool(True), "T": attr.Type(NUMBERS)}


@op("ArgMax", **_ARG_EXTREME)
@op("ArgMin", **_ARG_EXTREME)
class ArgExtreme(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        sizes, axis = op.inputs[0].shape.sizes, static_list(op.inputs[1], rank=0)
        if sizes is None:
            return UNKNOWN
        if axis is None or len(sizes) <= 1:
            return unknown_shape(max(len(sizes) - 1, 0))
        return TensorShape(replaced(sizes, static_axis(axis, len(sizes))))

    def lower(self, ctx: Lowering, x: Node, dimension: Node) -> Node:
        axis = read_axis(ctx, dimension, x.rank)
        length = x.shape[axis]
        ctx.require(length >= 1, "Reduction axis {} is empty in shape {}", axis, x.shape)
        combiner, worst = ("max", -math.inf) if self.name == "ArgMax" else ("min", math.inf)
        if x.dtype.kind == "f":  # NaN never wins
            x = widen(x)
            x = prim.select(prim.equal(x, x), x, worst)
        best = prim.reduce(combiner, x, [axis], keepdims=True)
        # Positions as narrow as the values fill as many vector lanes.
        position = prim.iota(
            ctx.program, x.shape, axis, np.int32 if prim.holds(ctx.program, length < 2**31) else np.int64
        )
        return prim.cast(prim.reduce("min", prim.select(prim.equal(x, best), position, length), [axis]), ctx.dtype())


def arg_max(input: Any, dimension: Any, output_type: Any = int64, name: str | None = None) -> Tensor:
    return build("ArgMax", input, dimension, output_type=output_type, name=name)


def arg_min(input: Any, dimension: Any, output_type: Any = int64, name: str | None = None) -> Tensor:
    return build("ArgMin", input, dimension, output_type=output_type, name=name)


def _axis_or_first(axis: Any, dimension: Any) -> Any:
    axis = either("axis", axis, "dimension", dimension)
    return 0 if axis is None else axis


def argmax(
    input: Any, axis: Any = None, name: str | None = None, dimension: Any = None, output_type: Any = int64
) -> Tensor:
    """The position of the largest element along `axis`, which is 0 unless given. NaN is passed over."""
    return arg_max(input, _axis_or_first(axis, dimension), output_type, name)


def argmin(
    input: Any, axis: Any = None, name: str | None = None, dimension: Any = None, output_type: Any = int64
) -> Tensor:
    """The position of the smallest element along `axis`, which is 0 unless given. NaN is passed over."""
    return arg_min(input, _axis_or_first(axis, dimension), output_type, name)


@op("TopKV2", inputs="input: T, k: int32", **_TOP_K)
@op("TopK", inputs="input: T", k=attr.Int(minimum=0), **_TOP_K)
class TopK(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        shape = op.inputs[0].shape.with_rank_at_least(1)
        k = op.attrs["k"] if self.name == "TopK" else static_count(op.inputs[1], "k")
        length = shape[-1].value
        if k is not None and length is not None and length < k:
            raise ValueError(f"The input must have last dimension >= k = {k}, but it is {length}")
        return shape[:-1].concatenate([k])

    def gradient(self, op: Operation, grad: Tensor, _: Any) -> list[Tensor | None]:
        x, indices = op.inputs[0], op.outputs[1]
        sizes = array.shape(x)
        rows = array.reshape(sequences.range(build("Prod", sizes[:-1], 0)), array.concat([sizes[:-1], [1]], 0))
        flat = unsorted_segment_sum(grad, rows * sizes[-1] + indices, array.size(x))
        return [array.reshape(flat, sizes), None][: len(op.inputs)]

    def lower(self, ctx: Lowering, x: Node, count: Node | None = None) -> list[Node]:
        require_rank_at_least(ctx, x, 1)
        k = ctx.attr("k") if count is None else lowered_count(ctx, count, "k")
        ctx.require(x.shape[-1] >= k, "the last axis must have at least k = {} elements, but has {}", k, x.shape[-1])
        if ctx.attr("sorted") or isinstance(k, int) and k <= 1:
            indices = prim.top_k(x, k)
        else:
            inputs, shape = [x, prim.from_sizes(ctx.program, k, np.int64)], (*x.shape[:-1], k)
            (indices,) = prim.host(ctx.program, largest_in_heap_order, inputs, [(np.int32, shape)])
        starts = prim.from_index(
            ctx.program, indices.shape, lambda *i: symbolic.flatten([*i[:-1], 0], x.shape), np.int64
        )
        return [prim.gather(prim.reshape(x, [x.size]), starts + prim.cast(indices, np.int64)), indices]


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> Any:
    """The `values` and `indices` of the k largest elements along the last axis, largest first.

    Unless `sorted`, they come in TensorFlow's order, which is slower to find.
    """
    return build("TopKV2", input, k, sorted=sorted, name=name)


@op("InTopKV2", inputs="predictions: float32, targets: T, k: T", outputs="precision: bool", T=INDEX_TYPE)
@op("InTopK", inputs="predictions: float32, targets: T", outputs="precision: bool", k=attr.Int(), T=INDEX_TYPE)
class InTopK(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(2)[:1].merge_with(op.inputs[1].shape)

    def lower(self, ctx: Lowering, scores: Node, targets: Node, k: Node | None = None) -> Node:
        require_rank(ctx, scores, 2, "predictions")
        cause = "targets of shape {} do not fit predictions of shape {}"
        targets = prim.cast(prim.conform(targets, scores.shape[:1], cause, targets.shape, scores.shape), np.int64)
        limit = ctx.attr("k") if k is None else prim.cast(require_rank(ctx, k, 0, "k"), np.int64)
        is_target = prim.equal(prim.iota(ctx.program, scores.shape, 1, np.int64), prim.expand_dims(targets, 1))
        own = prim.reduce("max", prim.select(is_target, scores, -math.inf), [1], keepdims=True)
        better = prim.reduce("add", prim.cast(scores > own, np.int64), [1])
        finite = prim.reduce("and", prim.absolute(scores) < math.inf, [1])
        return (better < limit) & finite & (targets >= 0) & (targets < scores.shape[1])


def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> Tensor:
    """For each row, whether fewer than k classes score higher than its target. False if a score is not finite."""
    with name_scope(name, "in_top_k", [predictions, targets]):
        return build("InTopKV2", predictions, targets, k, name=name)


def _swap_with_last(x: Tensor, axis: int) -> Tensor:
    rank = x.shape.rank
    if axis == -1 or rank is not None and static_axis(axis, rank) == rank - 1:
        return x
    if rank is not None:
        order = list(range(rank))
        order[axis], order[-1] = order[-1], order[axis]
        return array.transpose(x, order)
    count = array.rank(x)
    axes, chosen, last = sequences.range(count), axis if axis >= 0 else count + axis, count - 1
    return array.transpose(
        x, axes + (cast(equal(axes, chosen), int32) - cast(equal(axes, last), int32)) * (last - chosen)
    )


def _sorted(values: Any, axis: Any, direction: str, want_positions: bool) -> Tensor:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', not {direction!r}")
    known = constant_value(convert_to_tensor(axis, name="axis"))
    if known is None or known.ndim:
        raise ValueError(f"axis must be a constant scalar, not {axis!r}")
    x, position = convert_to_tensor(values, name="values"), int(known)
    # TensorFlow negates the keys and the values to ascend, and transposes for any axis but the last.
    count = 7 + 3 * (position not in (-1, (x.shape.rank or 0) - 1)) + (direction == "ASCENDING") * (2 - want_positions)
    with x.graph.counted_as(count):
        return _in_order(x, position, direction, want_positions)


def _in_order(x: Tensor, axis: int, direction: str, want_positions: bool) -> Tensor:
    reverse_order = invert if x.dtype.is_integer else negative  # negation would wrap at an integer type's limit
    keys = _swap_with_last(reverse_order(x) if direction == "ASCENDING" else x, axis)
    length = keys.shape.with_rank_at_least(1)[-1].value
    result = _swap_with_last(top_k(keys, array.shape(keys)[-1] if length is None else length)[want_positions], axis)
    return reverse_order(result) if direction == "ASCENDING" and not want_positions else result


def sort(values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    with name_scope(name, "sort", [values]):
        return _sorted(values, axis, direction, want_positions=False)


def argsort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", stable: bool = False, name: str | None = None
) -> Tensor:
    """The int32 positions that would sort the values. The order is always stable."""
    with name_scope(name, "argsort", [values]):
        return _sorted(values, axis, direction, want_positions=True)
