"""The lowerings of TensorArray and stack ops, onto the run's keyed stores.

A handle is known at compile time, but for the number of its instance when a loop makes it. So is the shape of a list's
elements, as far as it is the same in every iteration; any other size is read back with the element. A list that several
segments use is *shared*. No one lowering sees all of its writes, so its counters record the ranks and the sizes too.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import ListId
from graphjit.compiler.ir.signals import Restart
from graphjit.compiler.ir.sources import Ref
from graphjit.compiler.lowering.frames import ENTER, SWITCH
from graphjit.graph import TensorShape
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, equal

if TYPE_CHECKING:
    from graphjit.compiler.lowering.context import Lowering

LOWERINGS: dict[str, Callable[..., Any]] = {}
_MOST_UNEQUAL_PIECES = 1 << 14  # each is lowered by itself
# Counters of a list, beside its elements. A rank is kept plus one, and the size of axis k at _SIZES - k.
_LENGTH, _INSTANCES, _PIECES, _RANK, _SIZES = -1, -2, -3, -4, -5
_UNWRITTEN = "it reads an element of a TensorArray that has not been written"
_REWRITTEN = "Could not write to TensorArray index {} because it has already been written to."
_NEVER_PUSHED = "it pops from a stack to which nothing has been pushed"
_FORGET = -(1 << 32)  # added to a counter of ranks, so that it takes the next value whatever it was


def _lowers(op_type: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda function: LOWERINGS.setdefault(op_type, function)


@dataclass(frozen=True)
class _Declaration:
    """What the graph says of a list, and where it is kept."""

    name: str
    id: ListId
    dtype: np.dtype
    shape: tuple[int | None, ...] | None = None  # of an element
    grows: bool = False
    identical: bool = False  # whether all elements must have one shape
    forward: _Declaration | None = None  # the list whose gradients this one sums

    @property
    def is_shared(self) -> bool:
        return isinstance(self.id.home, str)


@dataclass(eq=False)
class _List:
    declared: _Declaration
    counts_shapes: bool  # whether counters keep the shapes of its elements, in place of `sizes`
    size: Dim | None = None  # None: the store counts it
    sizes: list[Dim | None] | None = None  # of the elements written so far; None where they may differ
    was_read: bool = False
    pieces: int | None = None  # how many elements a split has made
    forward: _List | None = None
    gradients: dict[str, _List] = field(default_factory=dict)
    pushed: Any = None  # for a stack: what `_pop` needs to know of its one push

    @staticmethod
    def shared(declared: _Declaration) -> _List:
        return _List(declared, True, forward=None if declared.forward is None else _List.shared(declared.forward))


@dataclass(frozen=True)
class _Handle:
    items: _List
    instance: Dim

    @property
    def key(self) -> prim.Key:
        return prim.Key(self.items.declared.id, self.instance)

    @property
    def forward(self) -> _Handle:
        return _Handle(self.items.forward or self.items, self.instance)

    @property
    def ranks(self) -> prim.Key:
        """A list of counters with the rank of each element."""
        number, home = self.items.declared.id
        return prim.Key(ListId(~number, home), self.instance)


class SharedHandle(NamedTuple):
    """A handle as it passes between segments."""

    declared: _Declaration
    counted: bool  # whether an array beside it has the number of its instance


def exported(ctx: Lowering, value: Any) -> tuple[SharedHandle | None, Node | None]:
    """For a handle, what a later segment needs. If its list is not shared yet, the next lowering will make it so."""
    if not isinstance(value, _Handle):
        return None, None
    ctx.findings.shared.add(value.forward.items.declared.name)
    instance = None if value.instance == 0 else prim.from_sizes(ctx.program, value.instance, np.int64)
    return SharedHandle(value.items.declared, instance is not None), instance


def imported(value: Any, instance: Callable[[], Node]) -> Any:
    """The handle that `exported` has described. Any other value stays as it is."""
    if not isinstance(value, SharedHandle):
        return value
    return _Handle(_List.shared(value.declared), prim.as_integers(instance())[0] if value.counted else 0)


def _list_id(ctx: Lowering, name: str, home: int | str) -> ListId:
    if isinstance(home, str):  # every segment must arrive at the same number
        return ListId(int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:7]), home)
    numbers = ctx.findings.list_numbers
    return ListId(numbers.setdefault(name, len(numbers)), home)


def _outlives_its_iteration(ctx: Lowering) -> bool:
    """Whether the handle that is being made goes onto a stack, for the sake of a gradient."""
    tensors = [ctx.op.outputs[0]]
    for tensor in tensors:
        for user in tensor.consumers():
            if ctx.segment is not None and user not in ctx.segment.step.needed:
                continue
            if user.type == "StackPushV2" and user.inputs[1] is tensor:
                return True
            if user.type in ("Identity", "Merge", "TensorArrayGradV3", *ENTER, *SWITCH):
                tensors += [x for x in user.outputs if x.dtype is tensor.dtype and x not in tensors]
    return False


def _new_list(ctx: Lowering, dtype: np.dtype, **details: Any) -> _Handle:
    """A list that one iteration makes and uses up is kept in a store that the next iteration empties."""
    name, program, segment = ctx.op.name, ctx.program, ctx.segment
    shared = segment is not None and (name in ctx.findings.shared or ctx.op.outputs[0] in segment.exports)
    repeated = program.depth > 0 or shared and ctx.in_loop
    lasting = repeated and _outlives_its_iteration(ctx)
    home: int | str = 0 if lasting else program.depth
    if segment is not None and shared:
        ctx.findings.shared.add(name)
        home = "" if lasting else segment.loop
    declared = _Declaration(name, _list_id(ctx, name, home), dtype, **details)
    items = _List(declared, shared or name in ctx.findings.mixed_ranks)
    return _Handle(items, prim.tally(program, prim.Key(declared.id, 0), _INSTANCES, add=1) if lasting else 0)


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
    forward = handle.forward
    return prim.tally(ctx.program, forward.key, _LENGTH) if forward.items.size is None else forward.items.size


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


def _count_shape(ctx: Lowering, handle: _Handle, where: Dim | Node, shape: Sequence[Dim]) -> None:
    program = ctx.program
    ctx.findings.lists.ranks[handle.items.declared.name] = len(shape)
    prim.tally(program, handle.key, _RANK, least=len(shape) + 1)
    if handle.items.declared.identical:
        for axis, size in enumerate(shape):
            prim.tally(program, handle.key, _SIZES - axis, least=size)
    elif not isinstance(where, Node):
        prim.tally(program, handle.ranks, where, add=_FORGET, least=len(shape) + 1)


def _counted_shape(ctx: Lowering, handle: _Handle, where: Dim | Node) -> list[Dim | None] | None:
    """What `_count_shape` has recorded. A rank that the graph does not give costs a plan for each value."""
    program, declared, sizes = ctx.program, handle.items.declared, handle.items.declared.shape
    promised = ctx.op.outputs[0].shape.rank if ctx.op.type != "TensorArrayConcatV3" else None
    if ctx.op.type == "TensorArrayGatherV3":  # if it gathers nothing, only the graph knows the sizes
        sizes = TensorShape(sizes).merge_with(ctx.attr("element_shape")).sizes
    if sizes is None and promised is not None:
        sizes = (None,) * (promised - (ctx.op.type == "TensorArrayGatherV3"))
    if sizes is None:
        rank = prim.tally(program, handle.key, _RANK)
        if not declared.identical and not isinstance(where, Node):  # a scatter leaves only the list's rank
            own = prim.tally(program, handle.ranks, where)
            rank = own + rank * (1 - symbolic.minimum(own, 1))
        likely = ctx.findings.lists.ranks.get(declared.name) if ctx.segment else None
        if likely is None or not prim.assume(program, equal(rank, likely + 1)):
            likely = prim.static_size(program, rank) - 1
        if likely < 0:
            return None
        sizes = (None,) * likely
    if not declared.identical:
        return list(sizes)
    return [prim.tally(program, handle.key, _SIZES - k) if size is None else size for k, size in enumerate(sizes)]


def _note_shape(ctx: Lowering, handle: _Handle, where: Dim | Node, shape: tuple[Dim, ...]) -> None:
    items, (name, wanted) = handle.items, (handle.items.declared.name, handle.items.declared.shape)
    cause = "an element of shape {} does not fit a TensorArray whose elements have shape {}"
    ctx.require(wanted is None or len(wanted) == len(shape), cause, shape, wanted)
    for size, declared in zip(shape, wanted or ()):
        ctx.require(declared is None or equal(size, declared), cause, shape, wanted)
    if items.counts_shapes:
        _count_shape(ctx, handle, where, shape)
        return
    if items.sizes is not None and len(items.sizes) != len(shape):
        ctx.require(not items.declared.identical, cause, shape, items.sizes)
        ctx.findings.mixed_ranks.add(name)
        raise Restart
    ragged = ctx.findings.ragged
    sizes: list[Dim | None] = []
    for axis, size in enumerate(shape):
        declared = wanted[axis] if wanted else None
        steady = _steady(ctx, size) if declared is None else declared
        if items.sizes is not None and items.sizes[axis] not in (steady, None):
            ragged.add((name, axis))
            if items.was_read:
                raise Restart
        sizes.append(None if (name, axis) in ragged or items.sizes and items.sizes[axis] is None else steady)
    items.sizes = sizes


def _element_sizes(ctx: Lowering, handle: _Handle, where: Dim | Node) -> Sequence[Dim | None] | None:
    items = handle.items
    items.was_read = True
    if items.counts_shapes:
        return _counted_shape(ctx, handle, where)
    return items.declared.shape if items.sizes is None else items.sizes


def _read(ctx: Lowering, handle: _Handle, where: Dim | Node) -> Node:
    program, forward, declared = ctx.program, handle.forward, handle.items.declared
    _check_positions(ctx, handle, where, growing=False)
    sizes = _element_sizes(ctx, forward, where)
    if sizes is None and isinstance(where, Node) and "element_shape" in ctx.op.attrs:
        sizes = ctx.attr("element_shape").sizes
    if sizes is None and declared.forward is not None:  # gradients were written, but no elements
        sizes = handle.items.sizes
    if sizes is None and (rest := ctx.op.attrs.get("element_shape_except0")) and rest.is_fully_defined():
        sizes = (0, *rest.as_list())
    if sizes is None:
        raise ctx.fail("it reads from a TensorArray to which nothing has been written, and whose shape is unknown")
    if declared.forward is not None and None in sizes:  # a missing gradient has the shape of its element
        sizes = prim.get(program, forward.key, where, sizes, declared.dtype)[0].shape[isinstance(where, Node) :]
    x, found = prim.get(program, handle.key, where, sizes, declared.dtype)
    ctx.require(found >= 0, "the elements of the TensorArray differ in shape")
    has_shape = declared.shape is not None and None not in declared.shape
    if declared.identical and not has_shape and handle.items.counts_shapes and not isinstance(where, Node):
        ctx.require(prim.tally(program, handle.key, _RANK) >= 1, _UNWRITTEN)
    zeros_will_do = declared.forward is not None or has_shape or declared.identical
    if not zeros_will_do and not isinstance(where, Node) or None in sizes or declared.dtype.hasobject:
        ctx.require(equal(found, where.shape[0] if isinstance(where, Node) else 1), _UNWRITTEN)
    return prim.from_numbers(x, declared.dtype, declared.is_shared)


def _write(ctx: Lowering, handle: _Handle, where: Dim | Node, x: Node) -> Node:
    declared, many = handle.items.declared, isinstance(where, Node)
    ctx.require(x.dtype == declared.dtype, "it writes {} to a TensorArray of {}", x.dtype, declared.dtype)
    _check_positions(ctx, handle, where, growing=declared.grows)
    if isinstance(where, Node):
        x = prim.conform(
            x, (*where.shape, *x.shape[1:]), "{} indices do not fit values of shape {}", where.size, x.shape
        )
    if declared.forward is not None:
        handle.items.sizes = [_steady(ctx, size) for size in x.shape[many:]]
        prim.put(handle.key, where, x + prim.get(ctx.program, handle.key, where, x.shape[many:], x.dtype)[0])
    else:
        _note_shape(ctx, handle, where, x.shape[many:])
        ctx.require(equal(prim.put(handle.key, where, x), 0), _REWRITTEN, "(one of several)" if many else where)
    return _flow(ctx)


@_lowers("TensorArrayV3")
def _create(ctx: Lowering, size: Node) -> list[Any]:
    length = prim.as_size(ctx.program, _scalar(ctx, size, "the size"), "the size of a TensorArray")
    grows, shape, identical = ctx.attr("dynamic_size"), ctx.attr("element_shape"), ctx.attr("identical_element_shapes")
    handle = _new_list(ctx, ctx.attr("dtype").numpy, shape=shape.sizes, grows=grows, identical=identical)
    handle.items.size = None if grows or handle.items.declared.is_shared else _steady(ctx, length)
    if handle.items.size is None:
        prim.tally(ctx.program, handle.key, _LENGTH, least=length)
    return [handle, _flow(ctx)]


@_lowers("TensorArrayGradV3")
def _gradient(ctx: Lowering, handle: Any, flow: Node) -> list[Any]:
    items, source, forward = _handle(ctx, handle).items, ctx.attr("source"), handle.forward.items
    if source not in items.gradients:
        name = f"{items.declared.name} for {source}"
        list_id = _list_id(ctx, name, items.declared.id.home)
        declared = _Declaration(name, list_id, items.declared.dtype, forward=forward.declared)
        items.gradients[source] = replace(_List.shared(declared), forward=forward)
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
    count, forward = _size(ctx, handle), handle.forward
    if handle.items.forward is not None:  # this is the gradient of a split, to which later writes add nothing
        pieces_made = forward.items.pieces
        count = prim.tally(program, forward.key, _PIECES) if pieces_made is None else pieces_made
    sizes = forward.items.sizes
    if sizes and sizes[0] is None or forward.items.counts_shapes and not forward.items.declared.identical:
        # The pieces may differ in length, so each number of them gets a plan.
        if (number := prim.static_size(program, count)) > _MOST_UNEQUAL_PIECES:
            cause = "it joins at most {} elements of unequal length, not {}"
            raise ctx.fail(cause, _MOST_UNEQUAL_PIECES, number, error=errors.ResourceExhaustedError)
        pieces = [_read(ctx, handle, k) for k in range(number)]
        ctx.require(all(x.rank for x in pieces), "scalars cannot be concatenated; use stack")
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
    *starts, total = prim.running_totals(ctx.program, sizes)
    ctx.require(equal(total, value.shape[0]), "the lengths {} do not add up to {}", sizes, value.shape[0])
    for index, (start, size) in enumerate(zip(starts, sizes)):
        _write(ctx, _handle(ctx, handle), index, prim.narrow(value, 0, start, size))
    if _handle(ctx, handle).items.declared.is_shared:
        prim.tally(ctx.program, handle.key, _PIECES, least=len(sizes))
    else:
        handle.items.pieces = len(sizes)
    return _flow(ctx)


@_lowers("TensorArrayCloseV3")
@_lowers("StackCloseV2")
def _close(ctx: Lowering, handle: Any) -> None:
    """Its store is emptied when the iteration or the run ends."""


@_lowers("StackV2")
def _stack(ctx: Lowering, max_size: Node) -> _Handle:
    return _new_list(ctx, ctx.attr("elem_type").numpy)


@_lowers("StackPushV2")
def _push(ctx: Lowering, handle: Any, value: Any) -> Any:
    """Keeps only what the pop cannot know: of a shape, the sizes that change; of a handle, its instance."""
    stack, program = _handle(ctx, handle), ctx.program
    items = stack.items
    if items.declared.is_shared:
        _push_shared(ctx, stack, value)
        return value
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
    if stack.items.declared.is_shared:
        return _pop_shared(ctx, stack)
    if stack.items.pushed is None:
        raise ctx.fail(_NEVER_PUSHED)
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


def _push_shared(ctx: Lowering, stack: _Handle, value: Any) -> None:
    """A handle or a variable is the same in every run, so the step remembers it, and the stack has its instance."""
    assert ctx.segment is not None
    described, instance = exported(ctx, value)
    if described is not None and not described.declared.is_shared:
        raise Restart
    ctx.findings.lists.pushed[stack.items.declared.name] = described or (value.op if isinstance(value, Ref) else None)
    if (x := value if isinstance(value, Node) else instance) is not None:
        position = prim.tally(ctx.program, stack.key, _LENGTH, add=1)
        _count_shape(ctx, stack, position, x.shape)
        prim.put(stack.key, position, x)


def _pop_shared(ctx: Lowering, stack: _Handle) -> Any:
    assert ctx.segment is not None
    declared, pushed = stack.items.declared, ctx.findings.lists.pushed

    def pop(dtype: np.dtype, sizes: Sequence[Dim | None] | None) -> Node:
        position = prim.tally(ctx.program, stack.key, _LENGTH, add=-1) - 1
        sizes = _counted_shape(ctx, stack, position) if sizes is None else sizes
        x, found = prim.get(ctx.program, stack.key, position, sizes or (), dtype)
        ctx.require(equal(found, 1), "it pops from an empty stack")
        return prim.from_numbers(x, dtype, shared=True)

    if declared.name not in pushed:
        raise ctx.fail(_NEVER_PUSHED)
    if pushed[declared.name] is None:
        return _of_dtype(ctx, pop(declared.dtype, None))
    return ctx.from_static(pushed[declared.name], lambda: pop(np.dtype(np.int64), ()))
