"""Saves and restores the position of an iterator.

A pipeline's buffers are not saved. The state names the initializer, holds those of the dataset's arguments that are not
constants, and counts the elements read. Restoring starts the same pass again and skips that many.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.session_state import State
from graphjit.formats import protos
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, op, string, variant
from graphjit.ops.data.consumers import call_for_outputs
from graphjit.ops.data.cursors import Position
from graphjit.ops.data.functions import Function, arguments_of, dataset_ops
from graphjit.ops.data.iterators import Origin, SessionIterator, as_handle, find
from graphjit.ops.data.pipelines import invalid
from graphjit.ops.parsing.messages import tensor_bytes, tensor_from_bytes
from graphjit.ops.parsing.serialized import VariantItem

_STATE_TYPE = attr.Type([variant, string], default=variant)  # a checkpoint holds the state as a string
_SEED_BYTES = 16


def _check_repeatable(user: Operation, dataset: Tensor) -> None:
    ops = dataset_ops(dataset)
    functions = [x for op in ops for f in op.attrs.values() if isinstance(f, Function) for x in f.with_nested()]
    ops += [op for function in functions for x in function.datasets for op in dataset_ops(x)]
    unfit = [op for op in ops if op.type == "GeneratorDataset"]
    unfit += [op for function in functions for op in function.ops if _has_lasting_effect(op)]
    if unfit:
        cause = f"the dataset contains the stateful op '{unfit[0].name}', of type {unfit[0].type}, and cannot be saved"
        raise errors.at_op(errors.InvalidArgumentError, user, cause)


def _has_lasting_effect(op: Operation) -> bool:
    return op.definition.writes_state or op.type == "PyFunc" or op.type.startswith(("Queue", "IteratorGetNext"))


def _given(origin: Origin) -> list[Tensor]:
    """The arguments that the graph alone does not decide."""
    return arguments_of(origin.dataset, constants=False) if origin.op.inputs else []


def _encode(op: Operation, iterator: SessionIterator) -> bytes:
    position = iterator.position(op)
    assert iterator.origin is not None
    origin = iterator.origin
    _check_repeatable(op, origin.dataset)
    message = protos.IteratorPosition(initializer=origin.op.name, seed=position.seed.to_bytes(_SEED_BYTES))
    message.elements, message.failures = position.elements, position.failures
    for tensor in _given(origin):
        value, saved = origin.arguments[tensor], message.arguments.add()
        if tensor.dtype is not variant:
            saved.value.ParseFromString(tensor_bytes(value))
            continue
        if not all(isinstance(x, VariantItem) for x in value.flat):
            raise errors.at_op(errors.UnimplementedError, op, f"the dataset in {tensor.name} cannot be saved")
        saved.sizes.extend(value.shape)
        for item in value.flat:
            saved.items.add().ParseFromString(tensor_bytes(item.content))
    return message.SerializeToString()


def _array(message: Any) -> np.ndarray:
    return tensor_from_bytes(message.SerializeToString(), "a saved argument")


def _argument(tensor: Tensor, saved: Any) -> np.ndarray:
    if tensor.dtype is variant:
        return np.array([VariantItem(_array(x)) for x in saved.items], object).reshape(list(saved.sizes))
    value = np.array(_array(saved.value), order="C")
    if value.dtype != tensor.dtype.numpy or not tensor.shape.is_compatible_with(value.shape):
        raise ValueError(f"its value for {tensor.name} is of another type or shape")
    return value


def _restore(op: Operation, iterator: SessionIterator, state: np.ndarray) -> None:
    from google.protobuf.message import DecodeError

    try:
        message = protos.IteratorPosition.FromString(state.item())
        initializer = op.graph.get_operation_by_name(message.initializer)
        if initializer is iterator.op and initializer.type == "OneShotIterator":
            origin = iterator.own_origin()
        elif initializer.type == "MakeIterator":
            origin = Origin(initializer, {})
            pairs = zip(_given(origin), message.arguments, strict=True)
            origin = Origin(initializer, {tensor: _argument(tensor, saved) for tensor, saved in pairs})
        else:
            raise ValueError(f"'{initializer.name}' is not an initializer of the iterator")
    except (DecodeError, KeyError, TypeError, ValueError) as error:
        raise invalid(
            op, f"the state was not saved from iterator '{iterator.op.name}' of this graph: {error}"
        ) from None
    iterator.check_fits(origin.dataset.op)
    iterator.start(origin, Position(int.from_bytes(message.seed[:_SEED_BYTES]), message.elements, message.failures))


@op("SerializeIterator", "resource_handle: resource", "serialized: T", T=_STATE_TYPE)
class Serialize(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        op = ctx.op
        return call_for_outputs(ctx, lambda state, name: [_encode(op, find(state, name, op))], [as_handle(ctx, handle)])


@op("DeserializeIterator", "resource_handle: resource, serialized: T", T=_STATE_TYPE)
class Deserialize(OpDef):
    stateful = calls_out = True

    def lower(self, ctx: Lowering, handle: Any, serialized: Node) -> None:
        op = ctx.op

        def restore(state: State, name: np.ndarray, saved: np.ndarray) -> list[np.ndarray]:
            _restore(op, find(state, name, op), saved)
            return []

        call_for_outputs(ctx, restore, [as_handle(ctx, handle), serialized])
