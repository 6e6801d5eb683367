"""The lowerings of TensorArray and stack ops, onto the run's keyed store.

A handle is known at compile time, but for the number of its instance when a loop makes it. So is the shape of a list's
elements, as far as it is the same in every iteration; any other size is read back with the element.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.nodes import Node, Outdated, Ref
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, equal

if TYPE_CHECKING:
    from graphjit.compiler.lowering import Lowering

LOWERINGS: dict[str, Callable[..., Any]] = {}
_MOST_UNEQUAL_PIECES = 1 << 14  # each is lowered by itself
_INSTANCES, _LENGTH = -2, -1  # counters of a list, beside its elements


def _lowers(op_type: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: LOWERINGS.setdefault(op_type, function)


@dataclass(eq=False)
class _List:
    name: str
    number: int
    dtype: np.dtype
    declared: tuple[int | None, ...] | None = None  # the shape of an element, as the graph gives it
    size: Dim | None = None  # None: the store counts it
    grows: bool = False
    sizes: list[Dim | None] | None = None  # of the elements written so far; None where they may differ
    was_read: bool = False
    forward: _List | None = None  # the list whose gradients this one sums
    gradients: dict[str, _List] = field(default_factory=dict)
    pushed: Any = None  # for a stack: what `_pop` needs to know of its one push


@dataclass(frozen=True)
class _Handle:
    items: _List
    instance: Dim

    @property
    def key(self) -> prim.Key:
        return prim.Key(self.items.number, self.instance)


def _new_list(ctx: Lowering, name: str, dtype: np.dtype, **details: Any) -> _List:
    numbers = ctx.lessons.list_numbers
    return _List(name, numbers.setdefault(name, len(numbers)), dtype, **details)


def _new_handle(ctx: Lowering, items: _List) -> _Handle:
    if ctx.program.parent is None:
        return _Handle(items, 0)
    return _Handle(items, prim.tally(ctx.program, prim.Key(items.number, 0), _INSTANCES, add=1))


def _steady(ctx: Lowering, size: Dim) -> Dim | None:
    """The size, if no loop can change it."""
    root = ctx.program.root
    return size if all(leaf in root.input_symbols or leaf in root.bound for leaf in symbolic.leaves(size)) else None


def _handle(ctx: Lowering, value: Any) -> _Handle:
    if not isinstance(value, _Handle):
        raise ctx.fail("its handle is not that of a TensorArray or a stack made in this run")
    return value


def _scalar(ctx: Lowering, x: Node, what: str) -> Dim:
    ctx.require(x.rank == 0, "{} must be a scalar, but has shape {}", what, x.shape)
    return prim.as_integers(x)[0]


def _flow(ctx: Lowering) -> Node:
    """Flow values only order ops. As a constant, they cost nothing."""
    return ctx.constant(0, np.float32)


def _size(ctx: Lowering, handle: _Handle) -> Dim:
    items = handle.items.forward or handle.items
    return (
        prim.tally(ctx.program, prim.Key(items.number, handle.instance), _LENGTH) if items.size is None else items.size
    )


def _check_positions(ctx: Lowering, handle: _Handle, where: Dim | Node, growing: bool) -> None:
    if isinstance(where, Node):
        ctx.require(where.rank == 1, "the indices must be a vector, but have shape {}", where.shape)
    if growing:
        last = prim.as_integers(prim.reduce("max", where))[0] if isinstance(where, Node) else where
        prim.tally(ctx.program, handle.key, _LENGTH, least=last + 1)
    size = _size(ctx, handle)
    if isinstance(where, Node):
        prim.check_range(where, size)
    else:
        for condition in (where >= 0, where < size):
            ctx.require(condition, "index {} is outside a TensorArray of size {}", where, size)


def _note_shape(ctx: Lowering, items: _List, shape: tuple[Dim, ...]) -> None:
    cause = "an element of shape {} does not fit a TensorArray whose elements have shape {}"
    for known in (items.declared, items.sizes):
        ctx.require(known is None or len(known) == len(shape), cause, shape, known)
    for size, declared in zip(shape, items.declared or ()):
        ctx.require(declared is None or equal(size, declared), cause, shape, items.declared)
    ragged = ctx.lessons.ragged
    sizes: list[Dim | None] = []
    for axis, size in enumerate(shape):
        declared = items.declared[axis] if items.declared else None
        steady = _steady(ctx, size) if declared is None else declared
        if items.sizes is not None and items.sizes[axis] not in (steady, None):
            ragged.add((items.name, axis))
            if items.was_read:
                raise Outdated
        sizes.append(None if (items.name, axis) in ragged or items.sizes and items.sizes[axis] is None else steady)
    items.sizes = sizes


def _read(ctx: Lowering, handle: _Handle, where: Dim | Node) -> Node:
    items, program = handle.items, ctx.program
    _check_positions(ctx, handle, where, growing=False)
    source = items.forward or items
    source.was_read = True
    sizes: Sequence[Dim | None] | None = source.sizes if source.sizes is not None else source.declared
    if sizes is None and isinstance(where, Node) and "element_shape" in ctx.op.attrs:
        sizes = ctx.attr("element_shape").sizes
    if sizes is None:
        raise ctx.fail("it reads from a TensorArray to which nothing has been written, and whose shape is unknown")
    if source is not items and None in sizes:  # a missing gradient has the shape of its element
        sizes = prim.get(program, prim.Key(source.number, handle.instance), where, sizes, source.dtype)[0].shape
        sizes = sizes[isinstance(where, Node) :]
    x, found = prim.get(program, handle.key, where, sizes, items.dtype)
    ctx.require(found >= 0, "the elements of the TensorArray differ in shape")
    zeros_will_do = source is not items or items.declared is not None and None not in items.declared
    if not zeros_will_do and not isinstance(where, Node) or None in sizes or items.dtype.hasobject:
        wanted = where.shape[0] if isinstance(where, Node) else 1
        ctx.require(equal(found, wanted), "it reads an element of a TensorArray that has not been written")
    return prim.from_numbers(x, items.dtype)


def _write(ctx: Lowering, handle: _Handle, where: Dim | Node, x: Node) -> Node:
    items, many = handle.items, isinstance(where, Node)
    ctx.require(x.dtype == items.dtype, "it writes {} to a TensorArray of {}", x.dtype, items.dtype)
    _check_positions(ctx, handle, where, growing=items.grows)
    if isinstance(where, Node):
        x = prim.conform(
            x, (*where.shape, *x.shape[1:]), "{} indices do not fit values of shape {}", where.size, x.shape
        )
    if items.forward is not None:
        prim.put(handle.key, where, x + prim.get(ctx.program, handle.key, where, x.shape[many:], x.dtype)[0])
    else:
        _note_shape(ctx, items, x.shape[many:])
        ctx.require(equal(prim.put(handle.key, where, x), 0), "it writes an element of a TensorArray a second time")
    return _flow(ctx)


@_lowers("TensorArrayV3")
def _create(ctx: Lowering, size: Node) -> list[Any]:
    length = prim.as_size(ctx.program, _scalar(ctx, size, "the size"), "the size of a TensorArray")
    grows, declared = ctx.attr("dynamic_size"), ctx.attr("element_shape").sizes
    items = _new_list(ctx, ctx.op.name, ctx.attr("dtype").numpy, declared=declared, grows=grows)
    items.size = None if grows else _steady(ctx, length)
    handle = _new_handle(ctx, items)
    if items.size is None:
        prim.tally(ctx.program, handle.key, _LENGTH, least=length)
    return [handle, _flow(ctx)]


@_lowers("TensorArrayGradV3")
def _gradient(ctx: Lowering, handle: Any, flow: Node) -> list[Any]:
    items, source = _handle(ctx, handle).items, ctx.attr("source")
    if source not in items.gradients:
        name = f"{items.name} for {source}"
        items.gradients[source] = _new_list(ctx, name, items.dtype, forward=items.forward or items)
    return [_Handle(items.gradients[source], handle.instance), _flow(ctx)]


@_lowers("TensorArrayReadV3")
def _read_one(ctx: Lowering, handle: Any, index: Node, flow: Node) -> Node:
    return _of_dtype(ctx, _read(ctx, _handle(ctx, handle), _scalar(ctx, index, "the index")))


@_lowers("TensorArrayGatherV3")
def _gather(ctx: Lowering, handle: Any, indices: Node, flow: Node) -> Node:
    return _of_dtype(ctx, _read(ctx, _handle(ctx, handle), indices))


def _of_dtype(ctx: Lowering, x: Node) -> Node:
    ctx.require(x.dtype == ctx.dtype(), "it reads {} where {} was written", ctx.dtype(), x.dtype)
    return x


@_lowers("TensorArrayWriteV3")
def _write_one(ctx: Lowering, handle: Any, index: Node, value: Node, flow: Node) -> Node:
    return _write(ctx, _handle(ctx, handle), _scalar(ctx, index, "the index"), value)


@_lowers("TensorArrayScatterV3")
def _scatter(ctx: Lowering, handle: Any, indices: Node, value: Node, flow: Node) -> Node:
    return _write(ctx, _handle(ctx, handle), indices, value)


@_lowers("TensorArraySizeV3")
def _length(ctx: Lowering, handle: Any, flow: Node) -> Node:
    return prim.from_sizes(ctx.program, _size(ctx, _handle(ctx, handle)), np.int32)


@_lowers("TensorArrayConcatV3")
def _concat(ctx: Lowering, handle: Any, flow: Node) -> list[Node]:
    handle, program = _handle(ctx, handle), ctx.program
    count, sizes = _size(ctx, handle), (handle.items.forward or handle.items).sizes
    if sizes and sizes[0] is None:  # pieces of unequal length, so each number of them gets a plan
        if (number := prim.static_size(program, count)) > _MOST_UNEQUAL_PIECES:
            cause = "it joins at most {} elements of unequal length, not {}"
            raise ctx.fail(cause, _MOST_UNEQUAL_PIECES, number, error=errors.ResourceExhaustedError)
        pieces = [_read(ctx, handle, k) for k in range(number)]
        if pieces:
            lengths = prim.from_sizes(program, [piece.shape[0] for piece in pieces], np.int64)
            return [_of_dtype(ctx, prim.concat(pieces, 0)), lengths]
    rows = _of_dtype(ctx, _read(ctx, handle, prim.iota(program, [count], 0, np.int64)))
    ctx.require(rows.rank > 1, "scalars cannot be concatenated; use stack")
    lengths = prim.broadcast_to(prim.from_sizes(program, rows.shape[1], np.int64), rows.shape[:1])
    return [prim.reshape(rows, (rows.shape[0] * rows.shape[1], *rows.shape[2:])), lengths]


@_lowers("TensorArraySplitV3")
def _split(ctx: Lowering, handle: Any, value: Node, lengths: Node, flow: Node) -> Node:
    ctx.require(value.rank > 0 and lengths.rank == 1, "it cannot split {} by lengths {}", value.shape, lengths.shape)
    sizes = [prim.as_size(ctx.program, length, "a length") for length in prim.as_integers(lengths)]
    ctx.require(equal(sum(sizes), value.shape[0]), "the lengths {} do not add up to {}", sizes, value.shape[0])
    start: Dim = 0
    for index, size in enumerate(sizes):
        _write(ctx, _handle(ctx, handle), index, prim.narrow(value, 0, start, size))
        start += size
    return _flow(ctx)


@_lowers("TensorArrayCloseV3")
@_lowers("StackCloseV2")
def _close(ctx: Lowering, handle: Any) -> None:
    """The store is emptied when the run ends."""


@_lowers("StackV2")
def _stack(ctx: Lowering, max_size: Node) -> _Handle:
    return _new_handle(ctx, _new_list(ctx, ctx.op.name, ctx.attr("elem_type").numpy))


@_lowers("StackPushV2")
def _push(ctx: Lowering, handle: Any, value: Any) -> Any:
    """Keeps only what the pop cannot know: of a shape, the sizes that change; of a handle, its instance."""
    stack, program = _handle(ctx, handle), ctx.program
    items = stack.items
    if items.pushed is not None and items.pushed[0] is not ctx.op:
        raise ctx.fail("a stack may have only one op that pushes", error=errors.UnimplementedError)
    x, template = value, None
    if isinstance(value, _Handle):
        template = np.array([value.instance], object)
    elif isinstance(value, Node):
        template = prim.known_sizes(value)
    if template is not None:
        changing = [size for size in template.flat if _steady(ctx, size) is None]
        template = np.array([_steady(ctx, size) for size in template.flat], object).reshape(template.shape)
        x = prim.from_sizes(program, changing, np.int64) if changing else None
    elif isinstance(value, Ref) or prim.constant_value(value) is not None:
        x = None
    items.pushed = ctx.op, value, template
    items.sizes = None if x is None else [_steady(ctx, size) for size in x.shape]
    if x is not None:
        prim.put(stack.key, prim.tally(program, stack.key, _LENGTH, add=1), x)
    return value


@_lowers("StackPopV2")
def _pop(ctx: Lowering, handle: Any) -> Any:
    stack, program = _handle(ctx, handle), ctx.program
    if stack.items.pushed is None:
        raise ctx.fail("it pops from a stack to which nothing has been pushed")
    (_, value, template), sizes, x = stack.items.pushed, stack.items.sizes, None
    if sizes is not None:
        dtype = value.dtype if template is None else np.dtype(np.int64)
        x, found = prim.get(program, stack.key, prim.tally(program, stack.key, _LENGTH, add=-1) - 1, sizes, dtype)
        ctx.require(equal(found, 1), "it pops from an empty stack")
    if template is not None:
        changing = iter([] if x is None else prim.as_integers(x))
        numbers = [next(changing) if size is None else size for size in template.flat]
        if isinstance(value, _Handle):
            return _Handle(value.items, numbers[0])
        return _of_dtype(ctx, prim.from_sizes(program, np.array(numbers, object).reshape(template.shape), value.dtype))
    if x is not None:
        return _of_dtype(ctx, prim.from_numbers(x, value.dtype))
    return value if isinstance(value, Ref) else _of_dtype(ctx, ctx.constant(prim.constant_value(value)))
