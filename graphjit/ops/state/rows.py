"""Ops that read or update some rows of a variable, at a cost in proportion to those rows.

Repeated indices are applied in order, and an index out of range fails the run before any variable changes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.sources import Ref
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    NUMBERS,
    UNKNOWN,
    IndexedSlices,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    name_scope,
    op,
    register,
    registry,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.array.gathering import flat_rows
from graphjit.ops.state.assignments import Update, is_ref, update_ref
from graphjit.ops.state.storage import current_value, read_variable, stored_shape, variable_shape

_COMBINERS = {"Update": None, "Add": "add", "Sub": "add", "Mul": "mul", "Div": "div", "Min": "min", "Max": "max"}


def _row_numbers(ctx: Lowering, indices: Node, value: Node) -> tuple[Node, Node]:
    """Reads the last axis of `indices` as coordinates. Gives one checked number for each, and `value` as such rows."""
    numbers, as_rows = flat_rows(ctx, indices, value.shape)
    return numbers, prim.reshape(value, as_rows)


def _addressed_shape(variable: TensorShape, indices: TensorShape) -> TensorShape:
    """The shape of the slices that coordinates along the last axis of `indices` pick."""
    depth = indices.with_rank_at_least(1)[-1].value
    return UNKNOWN if depth is None else indices[:-1].concatenate(variable.with_rank_at_least(depth)[depth:])


class Scatter(Update):
    def __init__(self, kind: str) -> None:
        self.kind = kind

    def shape(self, op: Operation) -> TensorShape:
        variable, indices, updates = stored_shape(op.inputs[0]), op.inputs[1].shape, op.inputs[2].shape
        if updates.rank != 0:
            indices.concatenate(variable.with_rank_at_least(1)[1:]).assert_is_compatible_with(updates)
        return variable

    def updated(self, ctx: Lowering, ref: Ref, indices: Node, updates: Node) -> Node:
        old = current_value(ctx, ref)
        ctx.require(old.rank >= 1, "variable {} is a scalar, so it has no rows", ref.op.name)
        prim.check_range(indices, old.shape[0])
        if updates.rank == 0:
            updates = prim.broadcast_to(updates, [*indices.shape, *old.shape[1:]])
        return self.combine(ctx, old, indices, updates)

    def combine(self, ctx: Lowering, old: Node, indices: Node, updates: Node) -> Node:
        if self.kind == "Div" and old.dtype.kind != "f":
            prim.check(prim.equal(updates, 0), "Integer division by zero")
        rows = -updates if self.kind == "Sub" else updates
        return prim.scatter(old, indices, rows, _COMBINERS[self.kind], widen=False)


class ScatterNd(Scatter):
    def shape(self, op: Operation) -> TensorShape:
        variable, indices, updates = stored_shape(op.inputs[0]), op.inputs[1].shape, op.inputs[2].shape
        if not (wanted := _addressed_shape(variable, indices)).is_compatible_with(updates):
            outer = len(indices) - 1
            if len(updates) >= outer and updates[:outer].is_compatible_with(wanted[:outer]):
                side = f"The inner {len(wanted) - outer} dimensions of input.shape={variable}"
            else:
                side = f"The outer {outer} dimensions of indices.shape={indices}"
            raise ValueError(f"{side} ask for updates of shape {wanted}, not {updates}")
        return variable

    def updated(self, ctx: Lowering, ref: Ref, indices: Node, updates: Node) -> Node:
        old = current_value(ctx, ref)
        if indices.rank == 1:  # unlike its shape rule, TF's kernel reads a vector as row numbers
            indices = prim.expand_dims(indices, 1)
        numbers, rows = _row_numbers(ctx, indices, old)
        return prim.reshape(self.combine(ctx, rows, numbers, updates), old.shape)


def _register_scatters() -> None:
    rest = "indices: Tindices, updates: "
    for kind in _COMBINERS:
        allowed = {"Update": ALL, "Min": NUMBERS, "Max": NUMBERS}.get(kind, ARITHMETIC)
        values, index = attr.Type(allowed), attr.Type(INDEX)
        attrs: dict[str, Any] = {"T": values, "Tindices": index, "use_locking": attr.Bool(kind == "Update")}
        by_ref = (f"ref: Ref(T), {rest}T", "output_ref: Ref(T)")
        register(Scatter(kind), f"Scatter{kind}", *by_ref, **attrs)
        register(
            Scatter(kind), f"ResourceScatter{kind}", f"resource: resource, {rest}dtype", dtype=values, Tindices=index
        )
        if kind in ("Update", "Add", "Sub"):
            register(ScatterNd(kind), f"ScatterNd{kind}", *by_ref, **attrs)
            attrs["use_locking"] = attr.Bool(True)
            register(ScatterNd(kind), f"ResourceScatterNd{kind}", f"ref: resource, {rest}T", **attrs)


_register_scatters()

_GATHER: dict[str, Any] = {
    "inputs": "resource: resource, indices: Tindices",
    "outputs": "output: dtype",
    "dtype": attr.Type(ALL),
    "Tindices": attr.Type(INDEX),
}


@op("ResourceGather", **_GATHER, batch_dims=attr.Int(0), validate_indices=attr.Bool(True))
class ResourceGather(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        batch, variable, indices = op.attrs["batch_dims"], stored_shape(op.inputs[0]), op.inputs[1].shape
        if batch < 0:
            raise ValueError(f"batch_dims must not be negative, but is {batch}")
        return indices.with_rank_at_least(batch).concatenate(variable.with_rank_at_least(batch + 1)[batch + 1 :])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        if op.attrs["batch_dims"]:
            raise LookupError("ResourceGather has no gradient with batch_dims; use tf.gather, which has")
        handle, indices = op.inputs
        shape, flat = variable_shape(handle), array.reshape(indices, [-1])
        values = array.reshape(grad, array.concat([array.shape(flat), shape[1:]], 0))
        return [IndexedSlices(values, flat, shape), None]

    def lower(self, ctx: Lowering, handle: Any, indices: Node) -> Node:
        value = read_variable(ctx, handle)
        batch = ctx.attr("batch_dims")
        ctx.require(value.rank > batch <= indices.rank, "a variable of shape {} has no rows to gather", value.shape)
        prim.check_range(indices, value.shape[batch])
        if batch:  # the rows of all batches follow one another
            outer, inner = value.shape[:batch], indices.shape[batch:]
            indices = prim.conform(indices, [*outer, *inner], "indices of shape {} are of other batches", indices.shape)
            number = prim.from_index(ctx.program, [symbolic.product(outer)], lambda index: index, np.int64)
            starts = prim.reshape(number, [*outer, *[1] * len(inner)]) * value.shape[batch]
            indices = prim.cast(indices, np.int64) + starts
            value = prim.reshape(value, [symbolic.product(value.shape[: batch + 1]), *value.shape[batch + 1 :]])
        return prim.gather(value, indices)


@op("ResourceGatherNd", **_GATHER)
class ResourceGatherNd(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return _addressed_shape(stored_shape(op.inputs[0]), op.inputs[1].shape)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        handle, indices = op.inputs
        shape = variable_shape(handle, indices.dtype.base_dtype)
        if indices.shape.rank == 2 and indices.shape[1] == 1:
            return [IndexedSlices(grad, array.reshape(indices, [-1]), shape), None]
        return [build("ScatterNd", indices, grad, shape), None]

    def lower(self, ctx: Lowering, handle: Any, indices: Node) -> Node:
        numbers, rows = _row_numbers(ctx, indices, read_variable(ctx, handle))
        return prim.gather(rows, numbers)


def _scatter(op_type: str, ref: Any, indices: Any, updates: Any, use_locking: bool, name: str | None) -> Any:
    if is_ref(ref, "handle"):
        return update_ref(op_type, ref, indices, updates, use_locking=use_locking, name=name)
    with ref.graph.as_default():
        values = convert_to_tensor(updates, ref.dtype)
        return ref._after(build(f"Resource{op_type}", ref.handle, indices, values, name=name))


def _wrapper(op_type: str, name: str, effect: str) -> Callable[..., Any]:
    locks: Any = registry.lookup(op_type).attr_kinds["use_locking"].default

    def scatter(ref: Any, indices: Any, updates: Any, use_locking: bool = locks, name: str | None = None) -> Any:
        return _scatter(op_type, ref, indices, updates, use_locking, name)

    scatter.__name__ = scatter.__qualname__ = name
    scatter.__doc__ = f"Does `{effect}`, and stands for `ref` afterwards."
    return scatter


scatter_update = _wrapper("ScatterUpdate", "scatter_update", "ref[indices] = updates")
scatter_add = _wrapper("ScatterAdd", "scatter_add", "ref[indices] += updates")
scatter_sub = _wrapper("ScatterSub", "scatter_sub", "ref[indices] -= updates")
scatter_mul = _wrapper("ScatterMul", "scatter_mul", "ref[indices] *= updates")
scatter_div = _wrapper("ScatterDiv", "scatter_div", "ref[indices] /= updates")
scatter_min = _wrapper("ScatterMin", "scatter_min", "ref[indices] = min(ref[indices], updates)")
scatter_max = _wrapper("ScatterMax", "scatter_max", "ref[indices] = max(ref[indices], updates)")
scatter_nd_update = _wrapper("ScatterNdUpdate", "scatter_nd_update", "ref[*indices[i]] = updates[i]")
scatter_nd_add = _wrapper("ScatterNdAdd", "scatter_nd_add", "ref[*indices[i]] += updates[i]")
scatter_nd_sub = _wrapper("ScatterNdSub", "scatter_nd_sub", "ref[*indices[i]] -= updates[i]")


def batch_scatter_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Any:
    """Does `ref[*b, indices[*b, j]] = updates[*b, j]` for every position b along the leading axes of `indices`."""
    with name_scope(name):
        last: Tensor = convert_to_tensor(indices, name="indices")
        rank = last.shape.rank
        if rank is None:
            raise ValueError("batch_scatter_update needs indices of known rank")
        sizes, zeros = array.shape(last, out_type=last.dtype), array.zeros_like(last)
        batch = [
            zeros + array.reshape(build("Range", 0, sizes[axis], 1, Tidx=last.dtype), [-1] + [1] * (rank - 1 - axis))
            for axis in range(rank - 1)
        ]
        return scatter_nd_update(ref, array.stack([*batch, last], -1), updates, use_locking)
