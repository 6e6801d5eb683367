"""Iterators without a name, which functions make for their own use. Each run of the op gives a new one."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, op
from graphjit.ops.data.iterators import SessionIterator, as_handle, find
from graphjit.ops.data.pipelines import ELEMENT_ATTRS

_numbers = itertools.count()


@op("AnonymousIterator", outputs="handle: resource", **ELEMENT_ATTRS)
@op("AnonymousIteratorV2", outputs="handle: resource, deleter: variant", **ELEMENT_ATTRS)
class AnonymousIterator(OpDef):
    stateful = True

    def shape(self, op: Operation) -> list[TensorShape]:
        return [SCALAR] * len(op.outputs)

    def lower(self, ctx: Lowering) -> list[Node]:
        op = ctx.op

        def create(observations: Observations) -> list[np.ndarray]:
            state, name = observations.state, f"anonymous iterator {next(_numbers)}"
            iterator = state.resources[name] = SessionIterator(op, state)
            state.closers.append(iterator.close)
            return [np.array(name.encode(), object)]

        return [*prim.host(ctx.program, create, [], [(object, [])], stateful=True, sees_run=True)] * len(op.outputs)


@op("DeleteIterator", "handle: resource, deleter: variant")
class DeleteIterator(OpDef):
    stateful = calls_out = True

    def lower(self, ctx: Lowering, handle: Any, deleter: Any) -> None:
        op = ctx.op

        def delete(observations: Observations, name: np.ndarray) -> list[np.ndarray]:
            state = observations.state
            iterator = find(state, name, op)
            if iterator.op.type.startswith("Anonymous") and state.resources.pop(name.item().decode(), None):
                iterator.close()
                state.closers.remove(iterator.close)
            return []

        prim.host(ctx.program, delete, [as_handle(ctx, handle)], [], stateful=True, sees_run=True)
