"""The TensorList ops, which TensorFlow 2 has in place of TensorArrays. `list_values` says how they are computed.

A list is a value: an op that changes one gives a new list, and the old one stays as it was. Its gradient is a list of
the same length, in which an element that was never set is zero.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    INDEX,
    SCALAR,
    UNKNOWN,
    DType,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    graph_of,
    op,
    registry,
    variant,
)
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, equal
from graphjit.ops import array
from graphjit.ops.control.list_history import element_dtype, element_shape, family, history, stated_shape
from graphjit.ops.control.list_values import Reading, TensorList, add_lists

_OF: dict[str, Any] = {"element_dtype": attr.Type()}
_NEW: dict[str, Any] = {"element_dtype": attr.Type(), "shape_type": attr.Type(INDEX)}
_LIST, _RESULT, _STATED = "input_handle: variant", "output_handle: variant", "element_shape: shape_type"
_MOST_UNEQUAL_PIECES = 1 << 14  # each is lowered by itself


def _scalar(ctx: Lowering, x: Node, what: str) -> Dim:
    ctx.require(x.rank == 0, "{} must be a scalar, but has shape {}", what, x.shape)
    return prim.as_integers(x)[0]


def _reading(ctx: Lowering, value: Any, stated: Node | None, promised: TensorShape) -> Reading:
    likely = ctx.findings.lists.ranks.get(family(ctx.op.inputs[0]))
    return Reading(ctx, TensorList.of(ctx, value), ctx.attr("element_dtype"), promised, stated, likely)


def _store(ctx: Lowering, items: TensorList, rows: Node) -> Node:
    ctx.require(rows.rank > 0, "the tensor must be at least a vector")
    ctx.findings.lists.ranks[family(ctx.op.outputs[0])] = rows.rank - 1
    return items.store(ctx, rows, ctx.attr("element_dtype"))


def _first(rows: Node) -> Node:
    return prim.reshape(rows, rows.shape[1:])


def _position(ctx: Lowering, items: TensorList, index: Node, verb: str) -> Dim:
    position = _scalar(ctx, index, "the index")
    for holds in position >= 0, position < items.length:
        ctx.require(holds, "Trying to {} element {} in a list with {} elements.", verb, position, items.length)
    return position


def _length_of(handle: Tensor) -> Tensor:
    """Measured where the list is, so that a backward loop need not keep the list."""
    handle = handle.op.inputs[0] if handle.op.type == "Switch" else handle
    with handle.graph.scopes.setting(control_flow_context=handle.op.control_flow_context, dependencies=()):
        return build("TensorListLength", handle)


def zero_gradient(handle: Tensor, dtype: DType | None = None) -> Tensor:
    """A list of as many zeros as `handle` has elements."""
    return build("TensorListReserve", -1, _length_of(handle), element_dtype=dtype or element_dtype(handle))


class _ListOp(OpDef):
    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        return SCALAR


@op("EmptyTensorList", f"{_STATED}, max_num_elements: int32", "handle: variant", **_NEW)
@op("TensorListReserve", f"{_STATED}, num_elements: int32", "handle: variant", **_NEW)
class Empty(_ListOp):
    differentiable = False

    def lower(self, ctx: Lowering, shape: Node, number: Node) -> Node:
        count = _scalar(ctx, number, "the number of elements")
        if self.name == "EmptyTensorList":
            items = TensorList.new(ctx, shape, most=count)
        else:
            items = TensorList.new(ctx, shape, prim.as_size(ctx.program, count, "the number of elements"))
        return items.holding(items.numbers)


@op("TensorListFromTensor", f"tensor: element_dtype, {_STATED}", _RESULT, **_NEW)
class FromTensor(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        x = op.inputs[0]
        return [build("TensorListStack", grad, array.shape(x)[1:], element_dtype=x.dtype.base_dtype), None]

    def lower(self, ctx: Lowering, x: Node, shape: Node) -> Node:
        items = TensorList.new(ctx, shape)
        return items.holding(_store(ctx, items, x))


def _scattered(ctx: Lowering, items: TensorList, x: Node, indices: Node, most: Dim = -1) -> Node:
    ctx.require(indices.rank == 1 and x.rank > 0, "it cannot put {} at indices of shape {}", x.shape, indices.shape)
    x = prim.conform(x, (indices.size, *x.shape[1:]), "there are {} indices for {} rows", indices.size, x.shape[0])
    prim.check(indices < 0, "Indices in TensorListScatter must all be non-negative.")
    needed = prim.as_integers(prim.maximum(prim.reduce("max", indices), -1))[0] + 1
    cause = "Trying to scatter at index {} in list with size {}"
    ctx.require(symbolic.minimum(most + 1, 1) * (most - needed) >= 0, cause, needed - 1, most)
    length = symbolic.maximum(items.length, symbolic.maximum(needed, most))
    return items.holding(prim.scatter(items.resized(length), indices, _store(ctx, items, x)))


def _gathered(grad: Tensor, x: Tensor, indices: Tensor) -> Tensor:
    return build("TensorListGather", grad, indices, array.shape(x)[1:], element_dtype=x.dtype.base_dtype)


@op("TensorListScatter", f"tensor: element_dtype, indices: int32, {_STATED}", _RESULT, **_NEW)
@op("TensorListScatterV2", f"tensor: element_dtype, indices: int32, {_STATED}, num_elements: int32", _RESULT, **_NEW)
class Scatter(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        return [_gathered(grad, op.inputs[0], op.inputs[1]), *[None] * len(op.inputs[1:])]

    def lower(self, ctx: Lowering, x: Node, indices: Node, shape: Node, number: Node | None = None) -> Node:
        most = -1 if number is None else _scalar(ctx, number, "num_elements")
        ctx.require(most >= -1, "TensorListScatter expects num_elements >= -1, found: {}", most)
        return _scattered(ctx, TensorList.new(ctx, shape), x, indices, most)


@op("TensorListScatterIntoExistingList", f"{_LIST}, tensor: element_dtype, indices: int32", _RESULT, **_OF)
class ScatterInto(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        handle, x, indices = op.inputs
        rest = build("TensorListResize", build(self.name, grad, array.zeros_like(x), indices), _length_of(handle))
        return [rest, _gathered(grad, x, indices), None]

    def lower(self, ctx: Lowering, value: Any, x: Node, indices: Node) -> Node:
        return _scattered(ctx, TensorList.of(ctx, value), x, indices)


@op("TensorListSplit", f"tensor: element_dtype, {_STATED}, lengths: int64", _RESULT, **_NEW)
class Split(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        x, _, lengths = op.inputs
        shape = array.concat([[-1], array.shape(x)[1:]], 0)
        return [build("TensorListConcatV2", grad, shape, lengths, element_dtype=x.dtype.base_dtype)[0], None, None]

    def lower(self, ctx: Lowering, x: Node, shape: Node, lengths: Node) -> Node:
        ctx.require(x.rank > 0 and lengths.rank == 1, "it cannot split {} by lengths {}", x.shape, lengths.shape)
        items = TensorList.new(ctx, shape)
        sizes = [prim.as_size(ctx.program, length, "a length") for length in prim.as_integers(lengths)]
        *starts, total = prim.running_totals(ctx.program, sizes)
        ctx.require(equal(total, x.shape[0]), "the lengths {} do not add up to {}", sizes, x.shape[0])
        pieces = [prim.expand_dims(prim.narrow(x, 0, start, size), 0) for start, size in zip(starts, sizes)]
        return items.holding(prim.concat([items.numbers, *(_store(ctx, items, piece) for piece in pieces)], 0))


@op("TensorListPushBack", f"{_LIST}, tensor: element_dtype", _RESULT, **_OF)
class PushBack(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        shape = -1 if op.inputs[1].dtype is variant else array.shape(op.inputs[1])
        return list(build("TensorListPopBack", grad, shape, element_dtype=op.attrs["element_dtype"]))

    def lower(self, ctx: Lowering, value: Any, x: Node) -> Node:
        items = TensorList.of(ctx, value)
        prim.check((items.most >= 0) & (items.most <= items.length), "Tried to push item into a full list")
        return items.holding(prim.concat([items.numbers, _store(ctx, items, prim.expand_dims(x, 0))], 0))


@op("TensorListPopBack", f"{_LIST}, element_shape: int32", f"{_RESULT}, tensor: element_dtype", **_OF)
class PopBack(_ListOp):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [SCALAR, element_shape(op)]

    def gradient(self, op: Operation, rest: Tensor | None, last: Tensor | None) -> list[Any]:
        rest = zero_gradient(op.outputs[0]) if rest is None else rest
        if last is None:
            return [build("TensorListResize", rest, _length_of(op.inputs[0])), None]
        return [build("TensorListPushBack", rest, last), None]

    def lower(self, ctx: Lowering, value: Any, shape: Node) -> list[Node]:
        reading = _reading(ctx, value, shape, ctx.op.outputs[1].shape)
        ctx.require(reading.items.length > 0, "Trying to pop from an empty list.")
        numbers, last = reading.items.numbers, symbolic.maximum(reading.items.length - 1, 0)
        element = _first(reading.rows(prim.narrow(numbers, 0, last, 1)))
        return [reading.items.holding(prim.narrow(numbers, 0, 0, last)), element]


@op("TensorListGetItem", f"{_LIST}, index: int32, element_shape: int32", "item: element_dtype", **_OF)
class GetItem(_ListOp):
    def shape(self, op: Operation) -> TensorShape:
        return element_shape(op)

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        return [build("TensorListSetItem", zero_gradient(op.inputs[0], grad.dtype), op.inputs[1], grad), None, None]

    def lower(self, ctx: Lowering, value: Any, index: Node, shape: Node) -> Node:
        reading = _reading(ctx, value, shape, ctx.op.outputs[0].shape)
        position = _position(ctx, reading.items, index, "access")
        return _first(reading.rows(prim.narrow(reading.items.numbers, 0, position, 1)))


@op("TensorListSetItem", f"{_LIST}, index: int32, item: element_dtype", _RESULT, **_OF)
class SetItem(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        _, index, x = op.inputs
        own = build("TensorListGetItem", grad, index, array.shape(x), element_dtype=x.dtype.base_dtype)
        return [build(self.name, grad, index, array.zeros_like(own)), None, own]

    def lower(self, ctx: Lowering, value: Any, index: Node, x: Node) -> Node:
        items = TensorList.of(ctx, value)
        place = value.shape[0] - items.length + _position(ctx, items, index, "modify")
        here = prim.equal(prim.iota(ctx.program, value.shape, 0, INT64), place)
        return prim.select(here, _store(ctx, items, prim.expand_dims(x, 0)), value)


@op("TensorListStack", f"{_LIST}, element_shape: int32", "tensor: element_dtype", **_OF, num_elements=attr.Int(-1))
class Stack(_ListOp):
    def shape(self, op: Operation) -> TensorShape:
        count = op.attrs["num_elements"]
        return TensorShape([None if count < 0 else count]).concatenate(element_shape(op))

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        return [build("TensorListFromTensor", grad, -1), None]

    def lower(self, ctx: Lowering, value: Any, shape: Node) -> Node:
        reading, count = _reading(ctx, value, shape, ctx.op.outputs[0].shape[1:]), ctx.attr("num_elements")
        cause = "Operation expected a list with {} elements but got a list with {} elements."
        ctx.require(count < 0 or equal(reading.items.length, count), cause, count, reading.items.length)
        return reading.rows(reading.items.numbers)


@op("TensorListGather", f"{_LIST}, indices: int32, element_shape: int32", "values: element_dtype", **_OF)
class Gather(_ListOp):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[1].shape.with_rank(1).concatenate(element_shape(op))

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        zeros = zero_gradient(op.inputs[0], grad.dtype)
        return [build("TensorListScatterIntoExistingList", zeros, grad, op.inputs[1]), None, None]

    def lower(self, ctx: Lowering, value: Any, indices: Node, shape: Node) -> Node:
        reading = _reading(ctx, value, shape, ctx.op.outputs[0].shape[1:])
        ctx.require(indices.rank == 1, "the indices must be a vector, but have shape {}", indices.shape)
        prim.check_range(indices, reading.items.length)
        return reading.rows(prim.gather(reading.items.numbers, indices))


_JOINED = "tensor: element_dtype, lengths: int64"


@op("TensorListConcat", _LIST, _JOINED, **_OF, element_shape=attr.Shape(None))
@op("TensorListConcatV2", f"{_LIST}, {_STATED}, leading_dims: int64", _JOINED, **_NEW)
class Concat(_ListOp):
    def shape(self, op: Operation) -> list[TensorShape]:
        element = element_shape(op).merge_with(op.attrs.get("element_shape")).with_rank_at_least(1)
        return [TensorShape([None]).concatenate(element[1:]), TensorShape([None])]

    def gradient(self, op: Operation, grad: Tensor, _: Any) -> list[Any]:
        return [build("TensorListSplit", grad, -1, op.outputs[1]), *[None] * len(op.inputs[1:])]

    def lower(self, ctx: Lowering, value: Any, shape: Node | None = None, leading: Node | None = None) -> list[Node]:
        if shape is None and (sizes := ctx.attr("element_shape").sizes) is not None:
            shape = ctx.constant([-1 if size is None else size for size in sizes], np.int32)
        program, reading = ctx.program, _reading(ctx, value, shape, ctx.op.outputs[0].shape)
        numbers, lengths = reading.items.numbers, reading.lengths(leading)
        own = reading.sizes(numbers, may_be_unknown=True)
        ctx.require(len(own) > 0, "Concat requires elements to be at least vectors, and their shape to be known")
        longest = symbolic.maximum(prim.as_integers(prim.reduce("max", lengths))[0], 0)
        if prim.holds(program, equal(prim.as_integers(prim.reduce("add", lengths))[0], longest * numbers.size)):
            rows = reading.rows(numbers, [longest, *own[1:]])
            return [prim.reshape(rows, [longest * numbers.size, *own[1:]]), lengths]
        if (count := prim.static_size(program, numbers.size)) > _MOST_UNEQUAL_PIECES:
            cause = "it joins at most {} elements of unequal length, not {}"
            raise ctx.fail(cause, _MOST_UNEQUAL_PIECES, count, error=errors.ResourceExhaustedError)
        numbers, each = prim.conform(numbers, [count]), enumerate(prim.as_integers(lengths))
        pieces = [reading.rows(prim.narrow(numbers, 0, k, 1), [symbolic.maximum(n, 0), *own[1:]]) for k, n in each]
        return [prim.concat(list(map(_first, pieces)), 0), lengths]


@op("TensorListConcatLists", "input_a: variant, input_b: variant", "output: variant", **_OF)
class ConcatLists(_ListOp):
    def lower(self, ctx: Lowering, a: Any, b: Any) -> Node:
        first, second = TensorList.of(ctx, a), TensorList.of(ctx, b)
        prim.check(prim.not_equal(first.shape, second.shape), "the element shapes of the two lists are not identical")
        return first.holding(prim.concat([first.numbers, second.numbers], 0))


@op("TensorListPushBackBatch", "input_handles: variant, tensor: element_dtype", "output_handles: variant", **_OF)
class PushBackBatch(OpDef):
    def lower(self, ctx: Lowering, *inputs: Any) -> Node:
        raise ctx.fail("graphjit has no tensors of several lists", error=errors.UnimplementedError)


@op("TensorListResize", f"{_LIST}, size: int32", _RESULT)
class Resize(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        return [build(self.name, grad, _length_of(op.inputs[0])), None]

    def lower(self, ctx: Lowering, value: Any, size: Node) -> Node:
        items = TensorList.of(ctx, value)
        return items.holding(items.resized(prim.as_size(ctx.program, _scalar(ctx, size, "the size"), "the size")))


@op("TensorListLength", _LIST, "length: int32")
class Length(_ListOp):
    differentiable = False

    def lower(self, ctx: Lowering, value: Any) -> Node:
        return prim.from_sizes(ctx.program, TensorList.of(ctx, value).length, np.int32)


@op("TensorListElementShape", _LIST, _STATED, shape_type=attr.Type(INDEX))
class ElementShape(OpDef):
    differentiable = False

    def lower(self, ctx: Lowering, value: Any) -> Node:
        items, source = TensorList.of(ctx, value), list(history(ctx.op.inputs[0]))[-1]
        return items.stated_shape(ctx, stated_shape(source).rank)


class _Sum(_ListOp):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [grad] * len(op.inputs)

    def lower(self, ctx: Lowering, terms: list[Any]) -> Node:
        dtype, ranks = element_dtype(*ctx.op.inputs), ctx.findings.lists.ranks
        likely = next((ranks[name] for name in map(family, ctx.op.inputs) if name in ranks), None)
        if likely is not None:
            ranks.setdefault(family(ctx.op.outputs[0]), likely)

        def add(*values: Any) -> Node:
            return add_lists(*[Reading(ctx, TensorList.of(ctx, x), dtype, UNKNOWN, None, likely) for x in values])

        return functools.reduce(add, terms)


class _Zeros(_ListOp):
    differentiable = False

    def lower(self, ctx: Lowering, value: Any) -> Node:
        items = TensorList.of(ctx, value)
        return items.holding(-prim.absolute(items.numbers))


# TensorFlow's op types for numbers serve for lists too.
_SUM = registry.declare(_Sum(), "AddN", "inputs: N*T", "sum: T", N=attr.Int(), T=attr.Type())
_ZEROS = registry.declare(_Zeros(), "ZerosLike", "x: T", "y: T", T=attr.Type())


def _add(definition: OpDef, handles: Sequence[Tensor]) -> Tensor:
    graph, attrs = graph_of(handles), dict[str, Any]()
    definition.bind_flat(handles, attrs)
    return graph.add_op(definition, graph.claim_name(definition.name), handles, attrs).outputs[0]


def add_n(handles: Sequence[Tensor]) -> Tensor:
    """The sum of lists, element by element."""
    return _add(_SUM, handles)


def zeros_like(handle: Tensor) -> Tensor:
    return _add(_ZEROS, [handle])
