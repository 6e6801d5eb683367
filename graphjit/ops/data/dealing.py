"""The ops of MultiDeviceIterator, which deals the elements of one dataset to several consumers in turn."""

from __future__ import annotations

import collections
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, op, register
from graphjit.ops.data.consumers import Consumer, call_for_outputs, element_shapes
from graphjit.ops.data.iterators import Origin, SessionIterator, as_handle
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, invalid, scalar
from graphjit.ops.resources import Resource, ResourceOp, held


class _Dealer(Resource):
    kind = "multi-device iterator"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._iterator: SessionIterator | None = None
        self._hands: list[collections.deque[list[np.ndarray] | OpError]] = []
        self._passes = self._dealt = 0
        self._lock = threading.Lock()

    def start(self, origin: Origin, state: State) -> int:
        """Gives the number of the new pass."""
        with self._lock:
            self._iterator = self._iterator or SessionIterator(self.op, state)
            self._iterator.start(origin)
            self._hands = [collections.deque() for _ in self.op.attrs["devices"]]
            self._passes, self._dealt = self._passes + 1, 0
            return self._passes

    def next_for(self, reader: Operation, shard: int, wanted_pass: int) -> list[np.ndarray]:
        with self._lock:
            if self._iterator is None:
                raise errors.at_op(errors.FailedPreconditionError, reader, f"the {self} has not been initialized")
            if wanted_pass != self._passes or not 0 <= shard < len(self._hands):
                raise invalid(reader, f"the {self} has no shard {shard} with the incarnation id {wanted_pass}")
            while not self._hands[shard]:
                element: list[np.ndarray] | OpError
                try:
                    element = self._iterator.next_element(reader)
                except (errors.OutOfRangeError, errors.DeadlineExceededError):
                    raise
                except OpError as error:
                    element = error
                self._hands[self._dealt % len(self._hands)].append(element)
                self._dealt += 1
            element = self._hands[shard].popleft()
        if isinstance(element, OpError):
            raise element
        return element

    def close(self) -> None:
        if self._iterator is not None:
            self._iterator.close()


register(ResourceOp(_Dealer), "MultiDeviceIterator", "", "handle: resource",
         devices=attr.Strings(), shared_name=attr.String(), container=attr.String(), **ELEMENT_ATTRS)  # fmt: skip


@op("MultiDeviceIteratorInit", "dataset: variant, multi_device_iterator: resource, max_buffer_size: int64",
    "incarnation_id: int64")  # fmt: skip
class Initialize(Consumer):
    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[int]:
        return [held(state, values[op.inputs[1]], _Dealer).start(Origin(op, values), state.session)]


@op("MultiDeviceIteratorGetNextFromShard", "multi_device_iterator: resource, shard_num: int32, incarnation_id: int64",
    "components: output_types", **ELEMENT_ATTRS)  # fmt: skip
class GetNextFromShard(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return element_shapes(op)

    def lower(self, ctx: Lowering, handle: Any, shard: Node, incarnation: Node) -> list[Node]:
        op = ctx.op

        def read(state: State, name: np.ndarray, *numbers: np.ndarray) -> list[np.ndarray]:
            return held(state, name, _Dealer).next_for(op, *[scalar(op, x, "a shard or an id") for x in numbers])

        return call_for_outputs(ctx, read, [as_handle(ctx, handle), shard, incarnation])
