"""The ops that stand for a variable, and those that read one without changing it.

A ref variable's tensor and a resource variable's handle both lower to a `Ref`. The handle's op holds the variable's
dtype and shape as attrs; `handle_op` finds it from any tensor that carries the handle.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.sources import Ref
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    SCALAR,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    int32,
    op,
)

_DECLARATION: dict[str, Any] = {
    "shape": attr.Shape(),
    "dtype": attr.Type(ALL),
    "container": attr.String(default=""),
    "shared_name": attr.String(default=""),
}


@op("Variable", outputs="ref: Ref(dtype)", **_DECLARATION)
@op("VariableV2", outputs="ref: Ref(dtype)", **_DECLARATION)
@op("VarHandleOp", outputs="resource: resource", **_DECLARATION)
class ResourceOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR if self.name == "VarHandleOp" else self._stored(op)

    def _stored(self, op: Operation) -> TensorShape:
        # The oldest type writes a scalar's shape for an unknown one as well.
        return UNKNOWN if self.name == "Variable" and op.attrs["shape"].rank == 0 else op.attrs["shape"]

    def lower(self, ctx: Lowering) -> Ref:
        return ctx.variable(ctx.attr("dtype").numpy, self._stored(ctx.op).sizes)


def handle_op(handle: Tensor) -> Operation | None:
    """The VarHandleOp whose handle this is, if that can be told."""
    while handle.op.type in ("Identity", "IdentityN", "Switch", "Enter"):
        handle = handle.op.inputs[handle.value_index if handle.op.type == "IdentityN" else 0]
    return handle.op if handle.op.type == "VarHandleOp" else None


def stored_shape(variable: Tensor) -> TensorShape:
    """The static shape of the value behind a ref tensor or a handle."""
    if variable.dtype.name != "resource":
        return variable.shape
    source = handle_op(variable)
    return UNKNOWN if source is None else source.attrs["shape"]


def variable_shape(handle: Tensor, out_type: Any = int32) -> Tensor:
    """The shape of a resource variable's value, without reading it."""
    shape = stored_shape(handle)
    return (
        constant(shape.as_list(), out_type)
        if shape.is_fully_defined()
        else build("VariableShape", handle, out_type=out_type)
    )


def as_variable(ctx: Lowering, handle: Any, dtype: np.dtype | None = None) -> Ref:
    """Checks that a lowered handle is a variable's, and of the dtype that the op expects."""
    if not isinstance(handle, Ref):
        raise ctx.fail("its first input is not a variable")
    if dtype is not None and handle.slot.dtype != dtype:
        raise ctx.fail("variable {} holds {}, not {}", handle.op.name, handle.slot.dtype, dtype)
    return handle


def current_value(ctx: Lowering, ref: Ref) -> Node:
    """`ctx.read`, but to every op except a plain read a resource variable without a value is one that is not found."""
    if ref.op.type == "VarHandleOp" and ctx.op.type != "ReadVariableOp" and not ctx.is_initialized(ref):
        cause = "Resource variable {} is uninitialized; run its initializer or restore it first"
        raise ctx.fail(cause, ref.op.name, error=errors.NotFoundError)
    return ctx.read(ref)


def read_variable(ctx: Lowering, handle: Any) -> Node:
    """The value of a variable, for an op with a `dtype` attr."""
    return current_value(ctx, as_variable(ctx, handle, ctx.attr("dtype").numpy))


@op("ReadVariableOp", inputs="resource: resource", outputs="value: dtype", dtype=attr.Type(ALL))
class ReadVariableOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return stored_shape(op.inputs[0])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [grad]

    def lower(self, ctx: Lowering, handle: Any) -> Node:
        return read_variable(ctx, handle)


@op("VariableShape", inputs="input: resource", outputs="output: out_type", out_type=attr.Type(INDEX, default=int32))
class VariableShape(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([stored_shape(op.inputs[0]).rank])

    def as_shape(self, op: Operation) -> TensorShape:
        return stored_shape(op.inputs[0])

    def lower(self, ctx: Lowering, handle: Any) -> Node:
        return prim.from_sizes(ctx.program, list(ctx.read(as_variable(ctx, handle)).shape), ctx.dtype())


@op("IsVariableInitialized", inputs="ref: Ref(dtype)", outputs="is_initialized: bool", dtype=attr.Type(ALL))
@op("VarIsInitializedOp", inputs="resource: resource", outputs="is_initialized: bool")
class IsInitialized(OpDef):
    stateful = True
    differentiable = False
    keeps_refs = True
    # Takes its turn among the writes, after the initializers made before it. So when all variables are initialised
    # again, one that starts from another's `initialized_value()` gets the new value and not the old.
    writes_state = True

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, variable: Any) -> Node:
        fed = not isinstance(variable, Ref)
        return ctx.constant(fed or ctx.is_initialized(variable), bool)
