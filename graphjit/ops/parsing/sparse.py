"""SparseTensor and the ops that parsing needs. It can be fetched, fed, made dense, and be an element of a dataset."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorLike,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    int64,
    name_scope,
    op,
)
from graphjit.graph.defaults import run_in_session
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops import math as math_ops
from graphjit.runtime.session.composites import register_triple


class SparseTensorValue(NamedTuple):
    """What fetching a SparseTensor gives, and what feeding one takes."""

    indices: Any
    values: Any
    dense_shape: Any


class SparseTensor(TensorLike):
    """A tensor of shape `dense_shape` that has `values[i]` at the coordinates `indices[i]`."""

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, int64, "dense_shape")
        count, rank = self.indices.shape.with_rank(2)
        count.merge_with(self.values.shape.with_rank(1)[0])
        rank.merge_with(self.dense_shape.shape.with_rank(1)[0])

    name = property(lambda self: self.values.name)
    op = property(lambda self: self.values.op)
    dtype = property(lambda self: self.values.dtype)
    graph = property(lambda self: self.values.graph)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        if not isinstance(sparse_tensor_value, SparseTensor | SparseTensorValue):
            raise TypeError(f"Expected a SparseTensor or a SparseTensorValue, but got {sparse_tensor_value!r}")
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    @property
    def shape(self) -> TensorShape:
        with self.dense_shape.graph.scopes.setting(in_shape_rule=True):  # so that it can still be fed
            return constant_value_as_shape(self.dense_shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    def consumers(self) -> list[Operation]:
        return list(dict.fromkeys(op for part in self._components() for op in part.consumers()))

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        return run_in_session(self, feed_dict, session)

    def _components(self) -> list[Any]:
        return [self.indices, self.values, self.dense_shape]

    def _with_components(self, parts: list[Any]) -> SparseTensor:
        return SparseTensor(*parts)

    def __str__(self) -> str:
        return f"SparseTensor(indices={self.indices}, values={self.values}, dense_shape={self.dense_shape})"

    # The sparse ops are written in terms of this class, so its operators import them when called.
    def __mul__(self, dense: Any) -> SparseTensor:
        from graphjit.ops.sparse.arithmetic import apply_dense

        return apply_dense("Mul", self, dense, "mul")

    def __rmul__(self, dense: Any) -> SparseTensor:
        return self * dense if isinstance(dense, TensorLike) else NotImplemented

    def __div__(self, dense: Any) -> SparseTensor:
        from graphjit.ops.sparse.arithmetic import apply_dense

        return apply_dense("Div", self, dense, "div")

    def __truediv__(self, dense: Any) -> SparseTensor:
        from graphjit.ops.sparse.arithmetic import true_divide

        return true_divide(self, dense)


register_triple(SparseTensor, SparseTensor._components, SparseTensorValue)  # so that it can be fed and fetched


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """Feed it a SparseTensorValue, or a tuple of indices, values and shape."""

    def part(kind: Any, sizes: list[int | None], suffix: str) -> Tensor:
        return array.placeholder(kind, sizes, name and f"{name}/{suffix}")

    if any(isinstance(x, TensorLike) for x in (shape if isinstance(shape, list | tuple) else [shape])):
        dense_shape = convert_to_tensor(shape, int64)
    elif (known := TensorShape(shape)).is_fully_defined():
        dense_shape = convert_to_tensor(known, int64, "Const")
    else:
        dense_shape = part(int64, [known.rank], "shape")
    values = part(dtype, [None], "values")
    return SparseTensor(part(int64, [None, dense_shape.shape.num_elements()], "indices"), values, dense_shape)


def _listed(numbers: np.ndarray) -> str:
    return f"[{','.join(map(str, numbers.tolist()))}]"


def _out_of_bounds(bad: np.ndarray, indices: np.ndarray, shape: np.ndarray) -> str:
    place = np.argmax(bad)
    return f"indices[{place}] = {_listed(indices[place])} is out of bounds: need 0 <= index < {_listed(shape)}"


def _out_of_order(bad: np.ndarray, indices: np.ndarray) -> str:
    place = np.argmax(bad) + 1
    flaw = "repeated" if (indices[place] == indices[place - 1]).all() else "out of order; use sparse_reorder"
    return f"indices[{place}] = {_listed(indices[place])} is {flaw}"


@op("SparseToDense", "sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T", "dense: T",
    validate_indices=attr.Bool(True), T=attr.Type(ALL), Tindices=attr.Type(INDEX))  # fmt: skip
class SparseToDense(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return constant_value_as_shape(op.inputs[1])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        indices, shape, values, _ = op.inputs
        picked = array.gather_nd(grad, array.reshape(indices, [-1, array.size(shape)]))
        total = math_ops.reduce_sum(picked)
        return [None, None, total if values.shape.rank == 0 else picked, math_ops.reduce_sum(grad) - total]

    def lower(self, ctx: Lowering, indices: Node, shape: Node, values: Node, default: Node) -> Node:
        ctx.require(shape.rank == 1 and default.rank == 0, "output_shape must be a vector, and default_value a scalar")
        ctx.require(indices.rank <= 2 and values.rank <= 1, "sparse_indices or sparse_values has too many dimensions")
        sizes = [prim.as_size(ctx.program, size) for size in prim.as_integers(shape)]
        indices = prim.cast(prim.reshape(indices, (*indices.shape, 1, 1)[:2]), np.int64)
        count, cause = indices.shape[0], "indices of shape {} do not fit {} values in shape {}"
        indices = prim.conform(indices, (count, len(sizes)), cause, indices.shape, values.shape, sizes)
        if values.rank:
            values = prim.conform(values, (count,), cause, indices.shape, values.shape, sizes)
        places = prim.zeros(ctx.program, (count,), np.int64)
        for axis, size in enumerate(sizes):
            column = prim.reshape(prim.narrow(indices, 1, axis, 1), (count,))
            outside = (column < 0) | (column >= size)
            prim.check(outside, _out_of_bounds, outside, indices, shape)
            places = places * size + column
        if ctx.attr("validate_indices"):
            pairs = symbolic.maximum(count - 1, 0)
            unordered = prim.narrow(places, 0, 1, pairs) <= prim.narrow(places, 0, 0, pairs)
            prim.check(unordered, _out_of_order, unordered, indices)
        base = prim.broadcast_to(default, [symbolic.product(sizes)])
        return prim.reshape(prim.scatter(base, places, prim.broadcast_to(values, (count,))), sizes)


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`, which must be in order unless told not."""
    inputs = sparse_indices, output_shape, sparse_values, default_value
    return build("SparseToDense", *inputs, validate_indices=validate_indices, name=name)


def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = 0, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    x = SparseTensor.from_value(sp_input)
    return sparse_to_dense(x.indices, x.dense_shape, x.values, default_value, validate_indices, name)
