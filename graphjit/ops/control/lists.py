"""Stacks and TensorArrays: signatures, shapes and gradients. Their lowerings are in the compiler's `tensor_lists`.

A TensorArray is a handle and a `flow`, a scalar whose only use is to order the ops. Its gradient is a second array, in
which writes add up; the gradient of a flow orders the ops on that one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import ANY, SCALAR, UNKNOWN, OpDef, Operation, Tensor, TensorShape, attr, build, op

_TYPE, _SHAPE = attr.Type(ANY), attr.Shape(default=None)
_HANDLE_OUT = "grad_handle: resource, flow_out: float32"


class _ListOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        for argument, tensor in zip(self.input_args, op.inputs):
            if argument.name in ("size", "index", "flow_in", "indices", "lengths"):
                tensor.shape.assert_has_rank(int(argument.name in ("indices", "lengths")))
        return self._result(op)

    def _result(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        return SCALAR


@op("StackV2", "max_size: int32", "handle: resource", elem_type=_TYPE, stack_name=attr.String(default=""))
@op("TensorArrayV3", "size: int32", "handle: resource, flow: float32", dtype=_TYPE, element_shape=_SHAPE,
    dynamic_size=attr.Bool(False), clear_after_read=attr.Bool(True), identical_element_shapes=attr.Bool(False),
    tensor_array_name=attr.String(default=""))  # fmt: skip
@op("TensorArrayGradV3", "handle: resource, flow_in: float32", _HANDLE_OUT, source=attr.String())
class Creation(_ListOp):
    differentiable = False

    def _result(self, op: Operation) -> list[TensorShape]:
        return [TensorShape([2]), SCALAR][: len(op.outputs)]


@op("StackCloseV2", "handle: resource")
@op("TensorArrayCloseV3", "handle: resource")
@op("TensorArraySizeV3", "handle: resource, flow_in: float32", "size: int32")
class Bookkeeping(_ListOp):
    differentiable = False


@op("StackPushV2", "handle: resource, elem: T", "output: T", T=_TYPE, swap_memory=attr.Bool(False))
@op("StackPopV2", "handle: resource", "elem: elem_type", elem_type=_TYPE)
class StackAccess(_ListOp):
    def _result(self, op: Operation) -> TensorShape:
        return op.inputs[1].shape if op.inputs[1:] else UNKNOWN


def _gradient_array(op: Operation, flow: Tensor) -> Tensor:
    """The handle of the array that gathers this differentiation's gradients for the array of `op`."""
    return build("TensorArrayGradV3", op.inputs[0], flow, source=op.graph.scopes.differentiation)[0]


@op("TensorArrayReadV3", "handle: resource, index: int32, flow_in: float32", "value: dtype", dtype=_TYPE)
@op("TensorArrayGatherV3", "handle: resource, indices: int32, flow_in: float32", "value: dtype", dtype=_TYPE,
    element_shape=_SHAPE)  # fmt: skip
class Read(_ListOp):
    def _result(self, op: Operation) -> TensorShape:
        if self.name == "TensorArrayReadV3":
            return UNKNOWN
        return TensorShape([None]).concatenate(op.attrs["element_shape"])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        _, where, flow = op.inputs
        op_type = "TensorArrayWriteV3" if self.name == "TensorArrayReadV3" else "TensorArrayScatterV3"
        return [None, None, build(op_type, _gradient_array(op, flow), where, grad, flow)]


@op("TensorArrayWriteV3", "handle: resource, index: int32, value: T, flow_in: float32", "flow_out: float32", T=_TYPE)
@op("TensorArrayScatterV3", "handle: resource, indices: int32, value: T, flow_in: float32", "flow_out: float32",
    T=_TYPE)  # fmt: skip
class Write(_ListOp):
    def gradient(self, op: Operation, flow: Any) -> list[Any]:
        _, where, value, _ = op.inputs
        if not (value.dtype.is_floating or value.dtype.is_complex):
            return [None, None, None, flow]
        handle = _gradient_array(op, flow)
        if self.name == "TensorArrayWriteV3":
            grad = build("TensorArrayReadV3", handle, where, flow, dtype=value.dtype)
        else:
            grad = build("TensorArrayGatherV3", handle, where, flow, dtype=value.dtype, element_shape=value.shape[1:])
        return [None, None, grad, flow]


@op("TensorArrayConcatV3", "handle: resource, flow_in: float32", "value: dtype, lengths: int64", dtype=_TYPE,
    element_shape_except0=_SHAPE)  # fmt: skip
class Concat(_ListOp):
    def _result(self, op: Operation) -> list[TensorShape]:
        return [UNKNOWN, TensorShape([None])]

    def gradient(self, op: Operation, grad: Any, _: Any) -> list[Any]:
        flow = op.inputs[1]
        return [None, build("TensorArraySplitV3", _gradient_array(op, flow), grad, op.outputs[1], flow)]


@op("TensorArraySplitV3", "handle: resource, value: T, lengths: int64, flow_in: float32", "flow_out: float32", T=_TYPE)
class Split(_ListOp):
    def gradient(self, op: Operation, flow: Any) -> list[Any]:
        value = op.inputs[1]
        if not (value.dtype.is_floating or value.dtype.is_complex):
            return [None, None, None, flow]
        handle, rest = _gradient_array(op, flow), value.shape[1:]
        grad = build("TensorArrayConcatV3", handle, flow, dtype=value.dtype, element_shape_except0=rest)[0]
        return [None, grad, None, flow]
