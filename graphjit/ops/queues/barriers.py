"""The barrier that a Session holds, and its ops. It collects each key's components, and gives out whole elements."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, UNKNOWN, OpDef, Operation, TensorShape, attr, int64, op, register
from graphjit.ops.queues.requests import Monitor, declared
from graphjit.ops.resources import NAME_ATTRS, Handle, call, invalid


class _Barrier(Monitor):
    """Elements leave in the order in which their keys first came. Keys that came together have one index."""

    kind = "barrier"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._dtypes = op.attrs["component_types"]
        self._shapes = op.attrs["shapes"] or [UNKNOWN] * len(self._dtypes)
        self.incomplete: dict[bytes, tuple[int, dict[int, np.ndarray]]] = {}
        self.ready: list[tuple[int, int, bytes, dict[int, np.ndarray]]] = []
        self._index, self._arrivals, self._is_cancelled = int(int64.min), itertools.count(), False

    def _check_insert(self, component: int, keys: np.ndarray, values: np.ndarray) -> None:
        if not 0 <= component < min(len(self._dtypes), len(self._shapes)):
            raise invalid(f"The component ID is out of range: the {self} has no component {component}")
        dtype, shape = self._dtypes[component], self._shapes[component]
        if keys.ndim != 1 or values.shape[:1] != keys.shape or not shape.is_compatible_with(values.shape[1:]):
            raise invalid(f"Shape mismatch: {keys.size} keys cannot have values of shape {list(values.shape)}")
        if values.dtype != dtype.numpy or len(keys) and not values.size:
            raise invalid(f"component {component} is of {dtype.name}, and Tensors with no elements are not supported")
        if self.closed and (self._is_cancelled or any(key not in self.incomplete for key in keys)):
            raise errors.CancelledError(None, None, f"the {self} is closed, and takes no new key")
        seen = {key for key in keys if key in self.incomplete and component in self.incomplete[key][1]}
        if seen or len(set(keys)) < len(keys):
            raise invalid(f"a key already has a value for component {component} in the {self}: {seen or keys}")

    def insert(self, op: Operation, keys: np.ndarray, values: np.ndarray) -> None:
        def add() -> None:
            self._check_insert(component := op.attrs["component_index"], keys, values)
            index = self._index
            self._index += any(key not in self.incomplete for key in keys)
            for place, key in enumerate(keys):
                first, parts = self.incomplete.setdefault(key, (index, {}))
                parts[component] = values[place, ...].copy()
                if len(parts) == len(self._dtypes):
                    del self.incomplete[key]
                    heapq.heappush(self.ready, (first, next(self._arrivals), key, parts))

        self._now(add)

    def take(self, op: Operation, wanted: np.ndarray) -> list[Any]:
        if wanted.ndim or wanted < 0 or op.attrs["component_types"] != self._dtypes:
            raise invalid(f"cannot take {wanted} elements of these types from the {self}")
        count, may_be_fewer = int(wanted), op.attrs["allow_small_batch"]

        def is_ready() -> bool:
            possible = len(self.ready) + len(self.incomplete)
            if self.closed and not self._ended and possible < (1 if may_be_fewer else max(count, 1)):
                sizes = f"requested {count}, total size {possible}"
                raise errors.OutOfRangeError(
                    None, None, f"the {self} is closed and has insufficient elements ({sizes})"
                )
            return len(self.ready) >= count or self.closed and may_be_fewer and bool(self.ready)

        def remove() -> list[Any]:
            indices, _, keys, elements = zip(*heapq.nsmallest(count, self.ready)) if count else [()] * 4
            columns = [[parts[k] for parts in elements] for k in range(len(self._dtypes))]
            if any(len({x.shape for x in column}) > 1 for column in columns):
                raise invalid(f"the elements of the {self} differ in shape")
            for _ in keys:
                heapq.heappop(self.ready)
            empty = [np.zeros([0, *[size or 0 for size in shape.sizes or ()]]) for shape in self._shapes]
            return [indices, list(keys), *(map(np.stack, columns) if count else empty)]

        return self._when(is_ready, remove)

    def shut(self, op: Operation) -> None:
        def mark() -> None:
            self.closed = True
            if op.attrs["cancel_pending_enqueues"]:
                self.incomplete, self._is_cancelled = {}, True

        self._now(mark)


@op("Barrier", outputs="handle: Ref(string)", component_types=attr.Types(), shapes=attr.Shapes(default=()),
    capacity=attr.Int(-1), container=NAME_ATTRS["container"], shared_name=NAME_ATTRS["shared_name"])  # fmt: skip
class Declare(OpDef):
    """Its handle is a reference, which only the ops below can read."""

    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([2])

    def lower(self, ctx: Lowering) -> Handle:
        return Handle(f"{ctx.attr('container')}/{ctx.attr('shared_name') or ctx.op.name}", ctx.op)


class _BarrierOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def __init__(self, method: Callable[..., Any], blocks: bool = False) -> None:
        self._method, self.blocks = method, blocks

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        return [TensorShape([None])] * 2 + [UNKNOWN] * (len(op.outputs) - 2) if self.blocks else SCALAR

    def lower(self, ctx: Lowering, handle: Any, *inputs: Node) -> list[Node]:
        if not isinstance(handle, Handle):
            raise ctx.fail("its first input is not a barrier")
        op, node = ctx.op, declared(ctx, _Barrier, handle.key, handle.op)
        return call(ctx, _Barrier, lambda barrier, *arrays: self._method(barrier, op, *arrays), [node, *inputs])


_HANDLE = "handle: Ref(string)"
register(_BarrierOp(_Barrier.insert), "BarrierInsertMany", f"{_HANDLE}, keys: string, values: T",
         T=attr.Type(), component_index=attr.Int())  # fmt: skip
register(_BarrierOp(_Barrier.take, blocks=True), "BarrierTakeMany", f"{_HANDLE}, num_elements: int32",
         "indices: int64, keys: string, values: component_types", component_types=attr.Types(),
         allow_small_batch=attr.Bool(False), wait_for_incomplete=attr.Bool(False), timeout_ms=attr.Int(-1))  # fmt: skip
register(_BarrierOp(_Barrier.shut), "BarrierClose", _HANDLE, cancel_pending_enqueues=attr.Bool(False))
register(_BarrierOp(lambda barrier, op: [len(barrier.ready)]), "BarrierReadySize", _HANDLE, "size: int32")
register(_BarrierOp(lambda barrier, op: [len(barrier.incomplete)]), "BarrierIncompleteSize", _HANDLE, "size: int32")
