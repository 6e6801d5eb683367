"""Ops such as `group` and `no_op`, which compute nothing and only order other ops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import (
    IndexedSlices,
    OpDef,
    Operation,
    TensorLike,
    build,
    colocate_with,
    control_dependencies,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    device,
    name_scope,
    op,
)
from graphjit.util import nest


@op("NoOp")
class NoOp(OpDef):
    def lower(self, ctx: Any) -> None:
        return None


def no_op(name: str | None = None) -> Operation:
    """An op that does nothing but wait for its control inputs."""
    return build("NoOp", name=name)


def _op_of(item: Any) -> Operation:
    if isinstance(item, Operation):
        return item
    if not isinstance(item, TensorLike):
        raise TypeError(f"Expected a tensor or an operation, but got {item!r} of type {type(item)}")
    return item.op


def _wait_for(ops: list[Operation], device_name: str, name: str | None = None) -> Operation:
    with control_dependencies(ops), device(device_name):
        return no_op(name)


def group(*inputs: Any, name: str | None = None, **unknown: Any) -> Operation:
    """An op that finishes when all of `inputs`, which may be nested, have."""
    if unknown:
        raise ValueError(f"Unknown keyword arguments: {', '.join(unknown)}")
    ops = [_op_of(item) for item in nest.flatten(inputs, expand_composites=True)]
    with name_scope(name, "group_deps", ops) as scope:
        by_device: dict[str, list[Operation]] = {}
        for member in ops:
            by_device.setdefault(member.device, []).append(member)
        if len(by_device) > 1:
            return _wait_for([_wait_for(by_device[key], key) for key in sorted(by_device)], "", scope)
        return _wait_for(ops, next(iter(by_device), ""), scope)


def _forward(value: Any, name: str | None = None) -> Any:
    if isinstance(value, IndexedSlices):
        dense_shape = None if value.dense_shape is None else _forward(value.dense_shape)
        return IndexedSlices(_forward(value.values, name), _forward(value.indices), dense_shape)
    tensor = convert_to_tensor(value)
    return build("RefIdentity" if tensor.dtype.is_ref else "Identity", tensor, name=name)


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: str | None = None) -> Any:
    """`output_tensor`, available only after all of `dependencies` have run."""
    dependencies = list(dependencies)
    with (
        name_scope(name, "control_dependency", [*dependencies, output_tensor]) as scope,
        colocate_with(output_tensor),
        control_dependencies(dependencies),
    ):
        return _forward(convert_to_tensor_or_indexed_slices(output_tensor), scope)


def gated_tuple(
    tensors: Iterable[Any], name: str | None = None, control_inputs: Iterable[Any] | None = None
) -> list[Any]:
    """The same values, none available until all are, and until `control_inputs` have run. None stays None."""
    items = list(tensors)
    with name_scope(name, "tuple", items):
        items = [x if x is None or isinstance(x, Operation | TensorLike) else convert_to_tensor(x) for x in items]
        awaited = [_op_of(x) for x in items if x is not None] + [_op_of(x) for x in control_inputs or ()]
        if not awaited:
            raise ValueError("tf.tuple needs at least one tensor that is not None")
        gate = group(sorted(set(awaited), key=lambda member: member._id))

        def gated(item: Any) -> Any:
            if isinstance(item, Operation):
                with control_dependencies([gate]):
                    return group(item)
            return None if item is None else with_dependencies([gate], item)

        return [gated(item) for item in items]
