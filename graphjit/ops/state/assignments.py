"""Ops that give a whole variable, or a slice of it, a new value.

Each has a ref form, whose output is the variable itself, and a resource form, which has no output.
"""

from __future__ import annotations

import math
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
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    graph_of,
    op,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.state.storage import as_variable, current_value, handle_op, stored_shape

_WRONG_SHAPE = "variable {} has shape {}, but the value has shape {}"


class Update(OpDef):
    """An op whose first input is a variable and whose last has its dtype. Subclasses say what the new value is."""

    stateful = writes_state = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return stored_shape(op.inputs[0])

    def updated(self, *args: Any, **kwargs: Any) -> Node:
        """`(ctx, ref, *other_inputs)`: the variable's next value."""
        raise NotImplementedError

    def lower(self, ctx: Lowering, variable: Any, *inputs: Node) -> Ref | None:
        ref = as_variable(ctx, variable, inputs[-1].dtype)
        ctx.write(ref, self.updated(ctx, ref, *inputs))
        return ref if ctx.op.outputs else None


def _merged_shape(op: Operation) -> TensorShape:
    stored, given = stored_shape(op.inputs[0]), op.inputs[1].shape
    if not stored.is_compatible_with(given):
        raise ValueError(f"Shapes must be equal, but the variable's {stored} and the value's {given} are incompatible")
    return stored.merge_with(given)


def _is_used_later(ctx: Lowering, tensor: Tensor) -> bool:
    if ctx.segment is None or tensor in ctx.segment.step.signature.fetches:
        return True
    users = [op for op in tensor.consumers() if op in ctx.segment.step.needed and op is not ctx.op]
    return any(not op.outputs or op.outputs[0] not in ctx.values for op in users)


def _detach_aliases(ctx: Lowering, ref: Ref, value: Node) -> None:
    """A value of another size gets a new array, and the aliases that were made earlier keep the old one.

    That is how a program grows a variable and copies its old elements back.
    """
    if not ref.slot.is_resizable:
        return
    held = (x for x, found in ctx.values.items() if isinstance(found, Ref) and found.slot == ref.slot)
    aliases = [x for x in held if not x.dtype.is_ref and x.op.control_flow_context is ctx.op.control_flow_context]
    if any(_is_used_later(ctx, x) for x in aliases) and ctx.is_initialized(ref):  # else the guard would multiply plans
        old = ctx.read(ref)
        if not prim.holds(ctx.program, symbolic.equal(math.prod(old.shape), math.prod(value.shape))):
            ctx.values.update(dict.fromkeys(aliases, old))


@op("Assign", inputs="ref: Ref(T), value: T", outputs="output_ref: Ref(T)",
    T=attr.Type(ALL), validate_shape=attr.Bool(True), use_locking=attr.Bool(True))  # fmt: skip
class Assign(Update):
    def shape(self, op: Operation) -> TensorShape:
        return _merged_shape(op) if op.attrs["validate_shape"] else op.inputs[1].shape

    def updated(self, ctx: Lowering, ref: Ref, value: Node) -> Node:
        if not ctx.attr("validate_shape"):
            _detach_aliases(ctx, ref, value)
            return value
        declared = ref.op.attrs["shape"]
        if ref.slot.is_resizable and ctx.is_initialized(ref):
            shape = ctx.read(ref).shape
        elif declared.is_fully_defined():
            shape = declared.sizes
        else:
            return value
        cause = "Assign requires shapes of both tensors to match: " + _WRONG_SHAPE
        return prim.conform(value, shape, cause, ref.op.name, shape, value.shape)


@op("AssignVariableOp", inputs="resource: resource, value: dtype", dtype=attr.Type(ALL))
class AssignVariableOp(Update):
    def shape(self, op: Operation) -> TensorShape:
        if (source := handle_op(op.inputs[0])) is not None and source.attrs["dtype"] is not op.attrs["dtype"]:
            raise ValueError(f"variable {source.name} holds {source.attrs['dtype'].name}, not {op.attrs['dtype'].name}")
        return _merged_shape(op)

    def updated(self, ctx: Lowering, ref: Ref, value: Node) -> Node:
        return value


_REF_STEP: dict[str, Any] = {"inputs": "ref: Ref(T), value: T", "outputs": "output_ref: Ref(T)"}


@op("AssignAdd", **_REF_STEP, T=attr.Type(ARITHMETIC), use_locking=attr.Bool(False))
@op("AssignSub", **_REF_STEP, T=attr.Type(ARITHMETIC), use_locking=attr.Bool(False))
@op("AssignAddVariableOp", inputs="resource: resource, value: dtype", dtype=attr.Type(ARITHMETIC))
@op("AssignSubVariableOp", inputs="resource: resource, value: dtype", dtype=attr.Type(ARITHMETIC))
class Step(Update):
    def shape(self, op: Operation) -> TensorShape:
        return _merged_shape(op)

    def updated(self, ctx: Lowering, ref: Ref, value: Node) -> Node:
        old = current_value(ctx, ref)
        value = prim.conform(value, old.shape, _WRONG_SHAPE, ref.op.name, old.shape, value.shape)
        return old + value if "Add" in self.name else old - value


_SLICE = "begin: Index, end: Index, strides: Index, value: T"


@op("StridedSliceAssign", inputs=f"ref: Ref(T), {_SLICE}", outputs="output_ref: Ref(T)", **array.SLICE_ATTRS)
@op("ResourceStridedSliceAssign", inputs=f"ref: resource, {_SLICE}", outputs="", **array.SLICE_ATTRS)
class StridedSliceAssign(Update):
    def updated(self, ctx: Lowering, ref: Ref, begin: Node, end: Node, strides: Node, value: Node) -> Node:
        old = current_value(ctx, ref)
        chosen = array.resolve_slice(ctx, old.shape, begin, end, strides)
        if 0 in chosen.shape:  # TensorFlow then does not look at the value
            return old
        if value.rank != len(chosen.shape) or not all(
            prim.assume(ctx.program, symbolic.equal(a, b)) for a, b in zip(value.shape, chosen.shape)
        ):
            cause = "the slice has shape {}, but the value has shape {}; sliced assignment does not broadcast"
            raise ctx.fail(cause, chosen.shape, value.shape, error=errors.UnimplementedError)
        return chosen.put(old, value)


@op("CountUpTo", inputs="ref: Ref(T)", outputs="output: T", limit=attr.Int(), T=attr.Type(INDEX))
@op("ResourceCountUpTo", inputs="resource: resource", outputs="output: T", limit=attr.Int(), T=attr.Type(INDEX))
class CountUpTo(OpDef):
    stateful = writes_state = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return stored_shape(op.inputs[0]).merge_with(SCALAR)

    def lower(self, ctx: Lowering, variable: Any) -> Node:
        ref, limit = as_variable(ctx, variable, ctx.dtype()), ctx.attr("limit")
        count = prim.conform(ctx.read(ref), ())
        prim.check(prim.cast(count, np.int64) >= limit, f"Reached limit of {limit}", error=errors.OutOfRangeError)
        ctx.write(ref, count + 1)
        return count


def is_ref(target: Any, needed: str) -> bool:
    """True for a ref variable or tensor. Anything else, such as a resource variable, must have `needed`."""
    if getattr(getattr(target, "dtype", None), "is_ref", False):
        return True
    if not hasattr(target, needed):
        raise AttributeError(f"Only a variable can be updated, and {target!r} has no attribute '{needed}'")
    return False


def update_ref(op_type: str, ref: Any, *inputs: Any, **attrs: Any) -> Any:
    """Builds an op that changes a ref variable, on that variable's device."""
    with graph_of([ref]).colocate_with(ref):
        return build(op_type, ref, *inputs, **attrs)


def assign(
    ref: Any, value: Any, validate_shape: bool | None = None, use_locking: bool | None = None, name: str | None = None
) -> Any:
    """Gives `ref` this value, and stands for `ref` afterwards. Without `validate_shape`, the shape may change."""
    if not is_ref(ref, "assign"):
        return ref.assign(value, name=name)
    return update_ref("Assign", ref, value, validate_shape=validate_shape, use_locking=use_locking, name=name)


def assign_add(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Any:
    """Adds a value of the same shape to `ref`, and stands for `ref` afterwards."""
    if not is_ref(ref, "assign_add"):
        return ref.assign_add(value)
    return update_ref("AssignAdd", ref, value, use_locking=use_locking, name=name)


def assign_sub(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Any:
    """Subtracts a value of the same shape from `ref`, and stands for `ref` afterwards."""
    if not is_ref(ref, "assign_sub"):
        return ref.assign_sub(value)
    return update_ref("AssignSub", ref, value, use_locking=use_locking, name=name)


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Any:
    """The value of an integer scalar variable, which then grows by one. At `limit` it raises OutOfRangeError."""
    if not is_ref(ref, "handle"):
        return build("ResourceCountUpTo", ref.handle, limit=limit, T=ref.dtype, name=name)
    return build("CountUpTo", ref, limit=limit, name=name)
