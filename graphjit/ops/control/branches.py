"""Switch and Merge. The compiler knows them by type. These gradients serve the ones that a program wires by hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ANY,
    SCALAR,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorLike,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    op,
)
from graphjit.ops import array
from graphjit.ops.state.storage import variable_shape


@op("Switch", inputs="data: T, pred: bool", outputs="output_false: T, output_true: T", T=attr.Type(ANY))
@op("RefSwitch", inputs="data: Ref(T), pred: bool", outputs="output_false: Ref(T), output_true: Ref(T)",
    T=attr.Type(ANY))  # fmt: skip
class Switch(OpDef):
    keeps_refs = True  # the variable may have no value on the side that is not taken

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return op.inputs[0].shape

    def gradient(self, op: Operation, *grads: Any) -> list[Any]:
        data, pred = op.inputs
        dtype = next(grad.dtype for grad in grads if grad is not None)
        shape = variable_shape(data) if data.dtype.name == "resource" else array.shape(data)
        sides = [array.zeros(shape, dtype) if grad is None else convert_to_tensor(grad) for grad in grads]
        return [merge([switch(grad, pred)[side] for side, grad in enumerate(sides)])[0], None]


@op("Merge", inputs="inputs: N*T", outputs="output: T, value_index: int32", T=attr.Type(ANY), N=attr.Int())
@op("RefMerge", inputs="inputs: Ref(N*T)", outputs="output: Ref(T), value_index: int32", T=attr.Type(ANY), N=attr.Int())
class Merge(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        shape = op.inputs[0].shape
        for tensor in op.inputs[1:]:
            shape = shape.most_specific_compatible_shape(tensor.shape)
        return [shape, SCALAR]

    def gradient(self, op: Operation, grad: Any, _: Any) -> list[Any]:
        dense = convert_to_tensor(grad)
        return [switch(dense, build("Equal", op.outputs[1], side))[1] for side in range(len(op.inputs))]


def has_parts(value: Any) -> bool:
    """Whether it is IndexedSlices or a SparseTensor, whose tensors go through a dataflow op one by one."""
    return isinstance(value, TensorLike) and hasattr(value, "_components")


def switch(data: Any, pred: Any, name: str | None = None, dtype: Any = None) -> Any:
    """(if false, if true): `data` on the side that `pred` picks, and nothing on the other."""
    if has_parts(data):
        sides = zip(*[switch(part, pred, name) for part in data._components()])
        return tuple(data._with_components(list(parts)) for parts in sides)
    data = convert_to_tensor(data, dtype, "data", as_ref=True)
    return build("RefSwitch" if data.dtype.is_ref else "Switch", data, pred, name=name)


def merge(inputs: Sequence[Any], name: str | None = None) -> Any:
    """The input that has a value, and its position."""
    if any(x is None for x in inputs):
        raise ValueError(f"At least one of the merge inputs is None: {inputs}")
    if inputs and has_parts(inputs[0]):
        merged = [merge(parts, name) for parts in zip(*[x._components() for x in inputs])]
        return inputs[0]._with_components([part for part, _ in merged]), merged[0][1]
    return build("Merge", list(inputs), name=name)


@op("RefSelect", "index: int32, inputs: Ref(N*T)", "output: Ref(T)", T=attr.Type(ANY), N=attr.Int())
class RefSelect(OpDef):
    keeps_refs = True

    def shape(self, op: Operation) -> TensorShape:
        index, first, *others = (x.shape for x in op.inputs)
        index.assert_has_rank(0)
        return first if first.is_fully_defined() and all(x.sizes == first.sizes for x in others) else UNKNOWN

    def lower(self, ctx: Lowering, index: Any, inputs: list[Any]) -> Any:
        """Each value of the index gets a plan."""
        (chosen,) = prim.static_values(prim.conform(ctx.value_of(ctx.op.inputs[0]), ()))
        ctx.require(0 <= chosen < len(inputs), "Index must be in the range [0, {}) but got {}", len(inputs), chosen)
        return inputs[chosen]


def ref_select(index: Any, inputs: Sequence[Any], name: str | None = None) -> Tensor:
    """A reference to one of several variables."""
    return build("RefSelect", index, list(inputs), name=name)
