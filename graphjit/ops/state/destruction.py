"""`DestroyResourceOp`. A variable can be assigned again afterwards; a table, a queue or a reader stays gone."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.sources import Ref, Slot
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.locks import Ticket
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.graph import OpDef, attr, op
from graphjit.ops.resources import Destroyed, Handle

_UNSUPPORTED = "only a variable, a table, a queue or a reader can be destroyed"


def _forget_variable(state: State, slot: Slot) -> bool:
    def forget() -> bool:
        stored = state.slots.get(slot.key)
        if stored is None or not stored.initialised:
            return False
        stored.initialised = False
        state.layout += 1  # the plans so far take it for granted that the variable has a value
        return True

    return state.locks.holding(Ticket([slot.key], [slot.key]), forget)


def _forget_object(state: State, handle: Any) -> bool:
    if not isinstance(handle, Handle):
        raise errors.UnimplementedError(None, None, _UNSUPPORTED)
    resource = state.resources[handle.key]
    state.resources[handle.key] = Destroyed(resource.op)
    return not isinstance(resource, Destroyed)


@op("DestroyResourceOp", "resource: resource", ignore_lookup_error=attr.Bool(True))
class DestroyResourceOp(OpDef):
    stateful = calls_out = True

    def lower(self, ctx: Lowering, handle: Any) -> None:
        if not isinstance(handle, Ref | Node):
            raise ctx.fail(_UNSUPPORTED, error=errors.UnimplementedError)
        may_be_missing, name = ctx.attr("ignore_lookup_error"), ctx.op.inputs[0].op.name

        def destroy(observations: Observations, *given: np.ndarray) -> list[np.ndarray]:
            state = observations.state.session
            if isinstance(handle, Ref):
                existed = _forget_variable(state, handle.slot)
            else:
                existed = _forget_object(state, given[0].flat[0])
            if not existed and not may_be_missing:
                raise errors.NotFoundError(None, None, f"Resource {name} does not exist")
            return []

        prim.host(ctx.program, destroy, [] if isinstance(handle, Ref) else [handle], [], stateful=True, sees_run=True)
