"""`python.ops.control_flow_util`: questions about an op's place among branches and loops."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor
from graphjit.library.control_flow import contexts
from graphjit.library.control_flow.contexts import Branch, Context, Loop

ENABLE_CONTROL_FLOW_V2 = False

IsCondSwitch, IsLoopSwitch = contexts.is_branch_switch, contexts.is_loop_switch
IsLoopConstantEnter, IsLoopMerge = contexts.is_constant_enter, contexts.is_loop_merge


def _innermost(kind: type, context: Context | None, stop: Context | None = None) -> Context | None:
    while context is not None and context is not stop and not isinstance(context, kind):
        context = context.outer
    return context


def GetContainingWhileContext(ctxt: Context | None, stop_ctxt: Context | None = None) -> Context | None:
    return _innermost(Loop, ctxt, stop_ctxt)


def GetContainingCondContext(ctxt: Context | None) -> Context | None:
    return _innermost(Branch, ctxt)


def GetContainingXLAContext(ctxt: Context | None) -> None:
    """Nothing is ever marked for XLA."""


def InXlaContext(graph: Any) -> bool:
    return False


IsInXLAContext = GraphOrParentsInXlaContext = InXlaContext


def GetOutputContext(op: Operation) -> Context | None:
    return contexts.context_of(op.outputs[0]) if IsLoopExit(op) else op.control_flow_context


def IsContainingContext(ctxt: Context | None, maybe_containing_ctxt: Context | None) -> bool:
    return contexts.encloses(maybe_containing_ctxt, ctxt)


def OpInContext(op: Operation, ctxt: Context | None) -> bool:
    return contexts.encloses(ctxt, op.control_flow_context)


def TensorInContext(tensor: Tensor, ctxt: Context | None) -> bool:
    return OpInContext(tensor.op, ctxt)


def IsInWhileLoop(op: Operation) -> bool:
    return GetContainingWhileContext(op.control_flow_context) is not None


def IsInCond(op: Operation) -> bool:
    return GetContainingCondContext(op.control_flow_context) is not None


def IsSwitch(op: Operation) -> bool:
    return op.type in ("Switch", "RefSwitch")


def IsMerge(op: Operation) -> bool:
    return op.type in contexts.MERGES


def IsCondMerge(op: Operation) -> bool:
    return IsMerge(op) and not IsLoopMerge(op)


def IsLoopEnter(op: Operation) -> bool:
    return op.type in contexts.ENTERS


def IsLoopExit(op: Operation) -> bool:
    return op.type in contexts.EXITS
