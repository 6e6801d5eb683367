"""The ops of iterators. An iterator is an object in the Session's state, and its handle is the name that it has there.

`IteratorGetNext` is a supplier: the Session draws its element before the step, at the cost of one `next` on an iterator
written in C. Only one that has to wait for other ops of its step is a host call.
"""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.drawn_inputs import Drawn, InputOp, InputSource
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, op
from graphjit.ops.data.blocks import Applied, Block, Rows
from graphjit.ops.data.functions import arguments_of, is_dataset
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    Evaluator,
    Pass,
    Pipeline,
    Scope,
    blamed,
    function_of,
    instantiate,
    invalid,
    resource,
)

_NAMES: dict[str, Any] = {"shared_name": attr.String(default=""), "container": attr.String(default="")}


def _elements(block: Block) -> Iterator[Drawn]:
    return zip(itertools.repeat(block.recipe(0)), *block.arrays(each=True))


class _Cursor:
    """One pass over a pipeline. Threads that share it each get elements of their own."""

    def __init__(self, pipeline: Pipeline, state: State) -> None:
        self.pipeline, self.shared = pipeline, Pass(Evaluator.of(state))
        self._stream = pipeline.open(Scope(self.shared))
        self._ready: Iterator[Drawn] = iter(())
        self._lock = threading.Lock()
        self._interrupted = False

    def draw(self, op: Operation) -> Drawn:
        with self._lock:
            return next(self._ready, None) or self._refill(op)

    def _refill(self, op: Operation) -> Drawn:
        if self._interrupted:  # an exception ends the generators that it passes through, which is no end of the data
            cause = "an earlier run was interrupted while it read this iterator; initialize it again"
            raise errors.at_op(errors.FailedPreconditionError, op, cause)
        self._interrupted = True
        try:
            item = next(self._stream, None)
        except MemoryError as error:
            raise errors.at_op(errors.ResourceExhaustedError, op, f"no memory for its elements: {error}") from None
        self._interrupted = False
        if item is None:
            raise errors.at_op(errors.OutOfRangeError, op, "End of sequence")
        if isinstance(item, OpError):
            raise blamed(item, op)
        self._ready = _elements(item)
        return next(self._ready)


class _Iterator:
    def __init__(self, op: Operation, state: State) -> None:
        self.op, self._state = op, state
        self._cursor: _Cursor | None = None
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

    def start(self, pipeline: Pipeline) -> None:
        old, self._cursor = self._cursor, _Cursor(pipeline, self._state)
        if old is not None:
            old.shared.end(wait=True)

    def close(self) -> None:
        self._closed, old, self._cursor = True, self._cursor, None
        if old is not None:
            old.shared.end(wait=False)

    def draw(self, reader: Operation) -> Drawn:
        return (self._cursor or self._first_cursor(reader)).draw(reader)

    def _first_cursor(self, reader: Operation) -> _Cursor:
        with self._starting:
            if self._closed:
                raise errors.at_op(errors.CancelledError, reader, "the Session has been closed")
            if self._cursor is None and self.op.type == "OneShotIterator":
                self.start(self._own_pipeline())
            if self._cursor is None:
                cause = f"iterator '{self.op.name}' has not been initialized; run its initializer first"
                raise errors.at_op(errors.FailedPreconditionError, reader, cause)
            return self._cursor

    def _own_pipeline(self) -> Pipeline:
        factory = function_of(self.op, "dataset_factory")
        dtypes = [tensor.dtype.numpy for tensor in factory.results]
        values = Evaluator.of(self._state).run(Applied(factory, Rows(0), 0, 0), [], dtypes) if dtypes else []
        return instantiate(factory.dataset, dict(zip(factory.results, values)))

    def sample(self) -> Drawn | None:
        cursor, factory = self._cursor, self.op.attrs.get("dataset_factory")
        if cursor is None and (factory is None or factory.uses_host):
            return None
        pipeline = self._own_pipeline() if cursor is None else cursor.pipeline
        if not pipeline.in_memory:
            return None
        item = next(pipeline.open(Scope(Pass(Evaluator.of(self._state)))), None)
        return None if item is None or isinstance(item, OpError) else next(_elements(item))


def _handle(op: Operation) -> bytes:
    return f"iterator {op.attrs['container']}/{op.attrs['shared_name'] or op.name}".encode(errors="backslashreplace")


def _declare(op: Operation, state: State) -> _Iterator:
    return resource(state, _handle(op).decode(), lambda: _Iterator(op, state))


def _find(state: State, handle: np.ndarray, user: Operation) -> _Iterator:
    if handle.ndim:
        raise invalid(user, f"an iterator's handle is a scalar, but this has shape {list(handle.shape)}")
    iterator = state.resources.get(handle.item().decode(errors="replace"))
    if not isinstance(iterator, _Iterator):
        raise invalid(user, f"{handle.item()[:80]!r} is not what `string_handle()` gave in this Session")
    iterator.check_fits(user)
    return iterator


def _as_handle(ctx: Lowering, value: Any) -> Node:
    if not isinstance(value, Node):
        raise ctx.fail("its input is not an iterator")
    return value


@op("IteratorV2", outputs="handle: resource", **_NAMES, **ELEMENT_ATTRS)
@op("OneShotIterator", outputs="handle: resource", dataset_factory=attr.Object(), **_NAMES, **ELEMENT_ATTRS)
class ResourceOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        ctx.declare(functools.partial(_declare, ctx.op))
        return ctx.constant(_handle(ctx.op), object)


@op("IteratorToStringHandle", "resource_handle: resource", "string_handle: string")
@op("IteratorFromStringHandleV2", "string_handle: string", "resource_handle: resource",
    output_types=attr.Types(default=()), output_shapes=attr.Shapes(default=()))  # fmt: skip
class Conversion(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, handle: Any) -> Node:
        return _as_handle(ctx, handle)


@op("MakeIterator", "dataset: variant, iterator: resource")
class MakeIterator(OpDef):
    stateful = calls_out = True

    def extra_inputs(self, op: Operation) -> list[Tensor]:
        return arguments_of(op.inputs[0], constants=True) if is_dataset(op.inputs[0]) else []

    def lower(self, ctx: Lowering, _: Any, handle: Any) -> None:
        op, dataset = ctx.op, ctx.op.inputs[0]
        if not is_dataset(dataset):
            raise ctx.fail("its first input is not a dataset")
        tensors = self.extra_inputs(op)
        nodes = [ctx.value_of(tensor) for tensor in tensors]
        lasting = [node.prim is Prim.CONST for node in nodes]

        def initialize(run: Observations, name: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
            iterator = _find(run.state, name, op)
            iterator.check_fits(dataset.op)
            values = [(np.asarray if lasts else np.array)(x, order="C") for x, lasts in zip(arrays, lasting)]
            iterator.start(instantiate(dataset, dict(zip(tensors, values)), fuses=dataset.op.type == "ModelDataset"))
            return []

        prim.host(ctx.program, initialize, [_as_handle(ctx, handle), *nodes], [], stateful=True, sees_run=True)


class _IteratorSource:
    def __init__(self, op: Operation, find: Callable[[Sequence[np.ndarray]], _Iterator]) -> None:
        self._op, self._find = op, find

    def draw(self, feeds: Sequence[np.ndarray]) -> Drawn:
        return self._find(feeds).draw(self._op)

    def sample(self, feeds: Sequence[np.ndarray]) -> Drawn | None:
        return self._find(feeds).sample()


@op("IteratorGetNext", "iterator: resource", "components: output_types", **ELEMENT_ATTRS)
class GetNext(InputOp):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        if len(op.attrs["output_shapes"]) != len(op.outputs):
            raise ValueError("output_types and output_shapes differ in length")
        return op.attrs["output_shapes"]

    def input_source(
        self, op: Operation, ops: Sequence[Operation], fed: Sequence[Tensor], state: State
    ) -> InputSource | None:
        source = op.inputs[0].op
        if op.control_inputs or source.control_inputs or op.control_flow_context or op.inputs[0] in fed:
            return None
        if any(x.type == "MakeIterator" for x in ops):  # the element must come from the new pass
            return None
        if isinstance(source.definition, ResourceOp):
            iterator = _declare(source, state)
            iterator.check_fits(op)
            return _IteratorSource(op, lambda feeds: iterator)
        if source.type == "IteratorFromStringHandleV2" and source.inputs[0] in fed:
            position = fed.index(source.inputs[0])
            return _IteratorSource(op, lambda feeds: _find(state, feeds[position], op))
        return None

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        op = ctx.op
        dtypes, ranks = [x.dtype.numpy for x in op.outputs], [shape.rank for shape in op.attrs["output_shapes"]]

        def read(run: Observations, name: np.ndarray) -> list[np.ndarray]:
            recipe, *arrays = _find(run.state, name, op).draw(op)
            values = Evaluator.of(run.state).run(recipe, arrays, dtypes)
            for value, rank in zip(values, ranks):
                if rank not in (None, value.ndim):
                    raise invalid(op, f"a component has shape {list(value.shape)}, but was declared of rank {rank}")
            return values

        results = [(dtype, None if rank is None else [None] * rank) for dtype, rank in zip(dtypes, ranks)]
        return prim.host(ctx.program, read, [_as_handle(ctx, handle)], results, stateful=True, sees_run=True)
