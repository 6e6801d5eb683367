"""Optional values, which hold the components of one element or nothing. Each travels as a variant scalar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.session_state import State
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops import array
from graphjit.ops.data.consumers import call_for_outputs, element_shapes
from graphjit.ops.data.iterators import as_handle, find
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, invalid


class _Content:
    def __init__(self, components: Sequence[np.ndarray] | None) -> None:
        self.components = None if components is None else [np.array(x) for x in components]


def _components(op: Operation, optional: np.ndarray) -> list[np.ndarray] | None:
    if optional.ndim or not isinstance(content := optional.item(), _Content):
        raise invalid(op, "its input is not one optional value")
    return content.components


class _GivesScalar(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return SCALAR


@op("OptionalFromValue", "components: Toutput_types", "optional: variant", Toutput_types=attr.Types())
class FromValue(_GivesScalar):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        shapes = [x.shape for x in op.inputs]
        return build("OptionalGetValue", grad, output_types=op.attrs["Toutput_types"], output_shapes=shapes)

    def lower(self, ctx: Lowering, components: list[Node]) -> list[Node]:
        return prim.host(ctx.program, lambda *arrays: [_Content(arrays)], components, [(object, [])])


@op("OptionalNone", outputs="optional: variant")
class Nothing(_GivesScalar):
    def lower(self, ctx: Lowering) -> Node:
        return ctx.constant(_Content(None), object)


@op("OptionalHasValue", "optional: variant", "has_value: bool")
class HasValue(_GivesScalar):
    differentiable = False

    def lower(self, ctx: Lowering, optional: Node) -> list[Node]:
        op = ctx.op
        return prim.host(ctx.program, lambda x: [_components(op, x) is not None], [optional], [(bool, [])])


@op("OptionalGetValue", "optional: variant", "components: output_types", **ELEMENT_ATTRS)
class GetValue(OpDef):
    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return element_shapes(op)

    def gradient(self, op: Operation, *grads: Tensor | None) -> list[Tensor]:
        filled = [array.zeros_like(x) if grad is None else grad for x, grad in zip(op.outputs, grads)]
        return [build("OptionalFromValue", filled)]

    def lower(self, ctx: Lowering, optional: Node) -> list[Node]:
        op = ctx.op

        def value(state: State, given: np.ndarray) -> list[np.ndarray]:
            if (components := _components(op, given)) is None:
                raise invalid(op, "The given optional does not have a value.")
            if [x.dtype for x in components] != [x.dtype.numpy for x in op.outputs]:
                raise invalid(op, "the optional value has other types than output_types")
            return [x.copy() for x in components]

        return call_for_outputs(ctx, value, [optional])


@op("IteratorGetNextAsOptional", "iterator: resource", "optional: variant", **ELEMENT_ATTRS)
class GetNextAsOptional(_GivesScalar):
    stateful = calls_out = True
    differentiable = False

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        op = ctx.op

        def read(state: State, name: np.ndarray) -> list[_Content]:
            try:
                return [_Content(find(state, name, op).next_element(op))]
            except errors.OutOfRangeError:
                return [_Content(None)]

        return call_for_outputs(ctx, read, [as_handle(ctx, handle)])
