"""The ops of iterators. An iterator is an object in the Session's state, and its handle is the name that it has there.

`IteratorGetNext` is a supplier: the Session draws its element before the step, at the cost of one `next` on an iterator
written in C. Only one that has to wait for other ops of its step is a host call.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.drawn_inputs import Drawn, InputOp, InputSource
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, op
from graphjit.ops.data.blocks import Applied, Rows
from graphjit.ops.data.consumers import Consumer, call_for_outputs, element_shapes
from graphjit.ops.data.cursors import Cursor, Position
from graphjit.ops.data.functions import is_dataset
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    FUSIONS,
    Evaluator,
    Pipeline,
    function_of,
    instantiate,
    invalid,
    resource,
)
from graphjit.ops.resources import NAME_ATTRS
from graphjit.util import detached

_ATTRS: dict[str, Any] = {**NAME_ATTRS, **ELEMENT_ATTRS}


class Origin(NamedTuple):
    """What a pass was started from."""

    op: Operation  # a MakeIterator or a OneShotIterator
    arguments: Mapping[Tensor, np.ndarray]

    @property
    def dataset(self) -> Tensor:
        return self.op.inputs[0] if self.op.inputs else self.op.attrs["dataset_factory"].dataset

    def pipeline(self) -> Pipeline:
        # TensorFlow optimizes a one-shot iterator's dataset in its factory, and any other where the graph says so.
        return instantiate(self.dataset, self.arguments, frozenset() if self.op.inputs else FUSIONS)


class SessionIterator:
    def __init__(self, op: Operation, state: State) -> None:
        self.op, self._state = op, state
        self._cursor: Cursor | None = None
        self.origin: Origin | None = None
        self._starting = threading.Lock()
        self._closed = False
        self.readers: set[Operation] = set()  # ops that have been found to expect its kind of element

    def check_fits(self, other: Operation) -> None:
        """Raises unless the op declares elements that this iterator's could be."""
        if other in self.readers or not other.attrs.get("output_types"):
            return
        ours, theirs = ((x.attrs["output_types"], x.attrs["output_shapes"]) for x in (self.op, other))
        if ours[0] != theirs[0] or not all(a.is_compatible_with(b) for a, b in zip(ours[1], theirs[1])):
            held, wanted = (", ".join(f"{d.name} {s}" for d, s in zip(*side)) for side in (ours, theirs))
            raise invalid(other, f"iterator '{self.op.name}' has elements of ({held}), and not of ({wanted})")
        self.readers.add(other)

    def start(self, origin: Origin, position: Position | None = None) -> None:
        cursor = Cursor(origin.pipeline(), self._state, position and position.seed)
        if position is not None:
            try:
                cursor.skip_to(position, self.op)
            except BaseException:
                cursor.shared.end(wait=False)
                raise
        old, self._cursor, self.origin = self._cursor, cursor, origin
        if old is not None:
            old.shared.end(wait=True)

    def close(self) -> None:
        self._closed, old, self._cursor = True, self._cursor, None
        if old is not None:
            old.shared.end(wait=False)

    def draw(self, reader: Operation) -> Drawn:
        return (self._cursor or self._first_cursor(reader)).draw(reader)

    def next_element(self, reader: Operation) -> list[np.ndarray]:
        recipe, *arrays = self.draw(reader)
        dtypes = [dtype.numpy for dtype in self.op.attrs["output_types"]]
        return Evaluator.of(self._state).run(recipe, arrays, dtypes)

    def position(self, reader: Operation) -> Position:
        return (self._cursor or self._first_cursor(reader)).position()

    def _first_cursor(self, reader: Operation) -> Cursor:
        with self._starting:
            if self._closed:
                raise errors.at_op(errors.CancelledError, reader, "the Session has been closed")
            if self._cursor is None and self.op.type == "OneShotIterator":
                self.start(self.own_origin())
            if self._cursor is None:
                cause = f"iterator '{self.op.name}' has not been initialized; run its initializer first"
                raise errors.at_op(errors.FailedPreconditionError, reader, cause)
            return self._cursor

    def own_origin(self) -> Origin:
        factory = function_of(self.op, "dataset_factory")
        dtypes = [tensor.dtype.numpy for tensor in factory.results]
        values = Evaluator.of(self._state).run(Applied(factory, Rows(0), 0, 0), [], dtypes) if dtypes else []
        return Origin(self.op, dict(zip(factory.results, values)))

    def sample(self) -> Drawn | None:
        cursor, factory = self._cursor, self.op.attrs.get("dataset_factory")
        if cursor is None and (factory is None or factory.uses_host):
            return None
        pipeline = self.own_origin().pipeline() if cursor is None else cursor.pipeline
        if not pipeline.in_memory:
            return None
        try:
            return Cursor(pipeline, self._state, None if cursor is None else cursor.shared.seed).draw(self.op)
        except OpError:
            return None


def _handle(op: Operation) -> bytes:
    return f"iterator {op.attrs['container']}/{op.attrs['shared_name'] or op.name}".encode(errors="backslashreplace")


def _declare(op: Operation, state: State) -> SessionIterator:
    return resource(state, _handle(op).decode(), lambda: SessionIterator(op, state))


def find(state: State, handle: np.ndarray, user: Operation) -> SessionIterator:
    if handle.ndim:
        raise invalid(user, f"an iterator's handle is a scalar, but this has shape {list(handle.shape)}")
    iterator = state.resources.get(name.decode(errors="replace")) if isinstance(name := handle.item(), bytes) else None
    if not isinstance(iterator, SessionIterator):
        raise invalid(user, f"{name!r:.90} is not what `string_handle()` gave in this Session")
    iterator.check_fits(user)
    return iterator


def as_handle(ctx: Lowering, value: Any) -> Node:
    if not isinstance(value, Node):
        raise ctx.fail("its input is not an iterator")
    return value


@op("Iterator", outputs="handle: resource", **_ATTRS)
@op("IteratorV2", outputs="handle: resource", **_ATTRS)
@op("OneShotIterator", outputs="handle: resource", dataset_factory=attr.Object(), **_ATTRS)
class ResourceOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        ctx.declare(functools.partial(_declare, ctx.op))
        return ctx.constant(_handle(ctx.op), object)


_MAYBE_ELEMENTS: dict[str, Any] = {"output_types": attr.Types(default=()), "output_shapes": attr.Shapes(default=())}


@op("IteratorToStringHandle", "resource_handle: resource", "string_handle: string")
@op("IteratorFromStringHandle", "string_handle: string", "resource_handle: resource", **_MAYBE_ELEMENTS)
@op("IteratorFromStringHandleV2", "string_handle: string", "resource_handle: resource", **_MAYBE_ELEMENTS)
class Conversion(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, handle: Any) -> Node:
        return as_handle(ctx, handle)


@op("MakeIterator", "dataset: variant, iterator: resource")
class MakeIterator(Consumer):
    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[np.ndarray]:
        iterator = find(state, values[op.inputs[1]], op)
        if is_dataset(op.inputs[0]):
            iterator.check_fits(op.inputs[0].op)
        iterator.start(Origin(op, values))
        return []


def _may_be_fed_by_its_step(reader: Operation, ops: Sequence[Operation]) -> bool:
    """Whether the step, in running order, has an enqueue or a call of Python that does not need the element."""
    suppliers = [op for op in ops if op.type == "PyFunc" or op.definition.blocks and not op.outputs]
    later = {reader}
    for each in ops if suppliers else ():
        if any(x.op in later for x in each.inputs) or not later.isdisjoint(each.control_inputs):
            later.add(each)
    return not later.issuperset(suppliers)


class _IteratorSource:
    def __init__(self, op: Operation, find: Callable[[Sequence[np.ndarray]], SessionIterator]) -> None:
        self._op, self._find = op, find

    def draw(self, feeds: Sequence[np.ndarray]) -> Drawn:
        return self._find(feeds).draw(self._op)

    def sample(self, feeds: Sequence[np.ndarray]) -> Drawn | None:
        return self._find(feeds).sample()


@op("IteratorGetNext", "iterator: resource", "components: output_types", **ELEMENT_ATTRS)
@op("IteratorGetNextSync", "iterator: resource", "components: output_types", **ELEMENT_ATTRS)
class GetNext(InputOp):
    stateful = calls_out = may_stall = True
    differentiable = False

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return element_shapes(op)

    def input_source(
        self, op: Operation, ops: Sequence[Operation], fed: Sequence[Tensor], state: State
    ) -> InputSource | None:
        source = op.inputs[0].op
        if op.control_inputs or source.control_inputs or op.control_flow_context or op.inputs[0] in fed:
            return None
        if any(x.type in ("MakeIterator", "DeserializeIterator") for x in ops):  # the element comes from the new pass
            return None
        if _may_be_fed_by_its_step(op, ops):
            return None
        if isinstance(source.definition, ResourceOp):
            iterator = _declare(source, state)
            iterator.check_fits(op)
            return _IteratorSource(op, lambda feeds: iterator)
        if source.type.startswith("IteratorFromStringHandle") and source.inputs[0] in fed:
            position = fed.index(source.inputs[0])
            return _IteratorSource(op, lambda feeds: find(state, feeds[position], op))
        return None

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        op = ctx.op

        def next_element(state: State, name: np.ndarray) -> list[np.ndarray]:
            return detached.call(functools.partial(find(state, name, op).next_element, op))

        return call_for_outputs(ctx, next_element, [as_handle(ctx, handle)])
