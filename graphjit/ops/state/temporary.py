"""Scratch variables, and the ops with which TensorFlow updates a plain tensor in place.

Here the latter give a new value and leave their input as it is. The compiler decides what shares memory.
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
    NUMBERS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    dtypes,
    int32,
    op,
    registry,
)
from graphjit.ops import array
from graphjit.ops.state.storage import as_variable


@op("TemporaryVariable", outputs="ref: Ref(dtype)", shape=attr.Shape(), dtype=attr.Type(ALL),
    var_name=attr.String(default=""))  # fmt: skip
class TemporaryVariable(OpDef):
    """A variable that is assigned, updated and destroyed within one run."""

    stateful = has_own_state = True

    def shape(self, op: Operation) -> TensorShape:
        return op.attrs["shape"]

    def lower(self, ctx: Lowering) -> Ref:
        shape = ctx.attr("shape")
        ctx.require(shape.is_fully_defined(), "its shape must be fully defined, but is {}", str(shape))
        return Ref(ctx.own_state("temporary", np.zeros(shape.sizes, ctx.attr("dtype").numpy)), ctx.op)


@op("DestroyTemporaryVariable", "ref: Ref(T)", "value: T", T=attr.Type(ALL), var_name=attr.String())
class DestroyTemporaryVariable(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, variable: Any) -> Node:
        ref, name = as_variable(ctx, variable), ctx.attr("var_name")
        if ref.op.type != "TemporaryVariable" or name != (ref.op.attrs["var_name"] or ref.op.name):
            raise ctx.fail("{} is not the temporary variable '{}'", ref.op.name, name, error=errors.NotFoundError)
        return ctx.current(ref.slot)


_ROWS = "x: T, i: int32, v: T"


@op("InplaceUpdate", _ROWS, "y: T", T=attr.Type(ALL))
@op("InplaceAdd", _ROWS, "y: T", T=attr.Type(NUMBERS))
@op("InplaceSub", _ROWS, "y: T", T=attr.Type(NUMBERS))
class Inplace(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node, i: Node, v: Node) -> Node:
        ctx.require(i.rank == 1, "i must be a vector, but has shape {}", i.shape)
        ctx.require(x.rank == v.rank >= 1, "x and v shape doesn't match: {} and {}", x.shape, v.shape)
        cause = "i and x shape doesn't match that of v: they are {}, {} and {}"
        v = prim.conform(v, [i.shape[0], *x.shape[1:]], cause, i.shape, x.shape, v.shape)
        rows = prim.cast(i, np.int64)
        rows = prim.select(rows < 0, rows + x.shape[0], rows)
        prim.check_range(rows, x.shape[0])
        combiner = None if self.name == "InplaceUpdate" else "add"
        return prim.scatter(x, rows, -v if self.name == "InplaceSub" else v, combiner, widen=False)


@op("DeepCopy", "x: T", "y: T", T=attr.Type(ALL))
class DeepCopy(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return x


@op("Empty", "shape: int32", "output: dtype", dtype=attr.Type(ALL), init=attr.Bool(False))
class Empty(OpDef):
    """Always zeros, which is one of the values that it may have without `init`."""

    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return constant_value_as_shape(op.inputs[0])

    def lower(self, ctx: Lowering, shape: Node) -> Node:
        dtype = ctx.dtype()
        zero = ctx.constant(b"" if dtype.hasobject else 0, dtype)
        return registry.lookup("Fill").lower(ctx, shape, zero)


@op("ScatterNdNonAliasingAdd", "input: T, indices: Tindices, updates: T", "output: T",
    T=attr.Type([*NUMBERS, dtypes.bool]), Tindices=attr.Type(INDEX))  # fmt: skip
class ScatterNdNonAliasingAdd(OpDef):
    def shape(self, op: Operation) -> Any:
        return registry.lookup("TensorScatterAdd").shape(op)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [grad, None, array.gather_nd(grad, op.inputs[1])]

    def lower(self, ctx: Lowering, base: Node, indices: Node, updates: Node) -> Node:
        return array.scatter_nd_into(ctx, base, indices, updates, "add")


def _by_rows(op_type: str, x: Any, i: Any, v: Any) -> Tensor:
    """`i` is a vector of rows, one row, or None for the whole."""
    x = convert_to_tensor(x)
    v = convert_to_tensor(v, x.dtype)
    if i is None:
        return array.reshape(_by_rows(op_type, array.reshape(x, [1, -1]), 0, array.reshape(v, [-1])), array.shape(x))
    i = build("Cast", i, DstT=int32)
    return build(op_type, x, i[None], v[None]) if i.shape.rank == 0 else build(op_type, x, i, v)


def inplace_update(x: Any, i: Any, v: Any) -> Tensor:
    """`x` with `x[i] = v`."""
    return _by_rows("InplaceUpdate", x, i, v)


def inplace_add(x: Any, i: Any, v: Any) -> Tensor:
    return _by_rows("InplaceAdd", x, i, v)


def inplace_sub(x: Any, i: Any, v: Any) -> Tensor:
    return _by_rows("InplaceSub", x, i, v)


alias_inplace_update, alias_inplace_add, alias_inplace_sub = inplace_update, inplace_add, inplace_sub


def empty(shape: Any, dtype: Any, init: bool | None = False, name: str | None = None) -> Tensor:
    return build("Empty", shape, dtype=dtype, init=init, name=name)


def empty_like(x: Any, init: bool | None = None) -> Tensor:
    x = convert_to_tensor(x)
    return empty(array.shape(x), x.dtype, init)
