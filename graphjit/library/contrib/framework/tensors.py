"""Small helpers for tensors and graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Graph, Tensor, as_shape, control_dependencies, convert_to_tensor, is_tensor, name_scope
from graphjit.ops import array, control, math
from graphjit.util import nest


def reduce_sum_n(tensors: Sequence[Any], name: str | None = None) -> Tensor:
    """The sum of all the elements of all the tensors."""
    if not tensors:
        raise ValueError("reduce_sum_n needs at least one tensor")
    with name_scope(name, "reduce_sum_n", tensors) as scope:
        return math.add_n([math.reduce_sum(tensor) for tensor in tensors], name=scope)


def assert_scalar_int(tensor: Any, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(tensor)
    if not tensor.dtype.is_integer:
        raise ValueError(f"Expected integer type for {tensor.name}, which is {tensor.dtype.name}")
    return control.assert_scalar(tensor, name)


def with_shape(expected_shape: Any, tensor: Tensor) -> Tensor:
    """`tensor`, checked now if its shape is known, and else when it runs. One element will do for a scalar."""
    if not is_tensor(expected_shape):
        expected = as_shape(list(expected_shape))
        if expected.rank == 0 and tensor.shape.rank != 0 and tensor.shape.num_elements() in (None, 1):
            return array.reshape(tensor, [])
        if not tensor.shape.is_compatible_with(expected):
            raise ValueError(f"Invalid shape for tensor {tensor.name}: expected {expected}, got {tensor.shape}")
        return tensor if tensor.shape.is_fully_defined() else array.ensure_shape(tensor, expected)
    actual, message = array.shape(tensor), f"Wrong shape for {tensor.name}"
    with control_dependencies([control.assert_equal(array.size(expected_shape), array.rank(tensor), message=message)]):
        same = control.assert_equal(array.identity(expected_shape), actual, message=message)
    return control.with_dependencies([same], tensor)


def with_same_shape(expected_tensor: Tensor, tensor: Tensor) -> Tensor:
    known = expected_tensor.shape.is_fully_defined()
    return with_shape(expected_tensor.shape.as_list() if known else array.shape(expected_tensor), tensor)


def get_placeholders(graph: Graph) -> list[Tensor]:
    if not isinstance(graph, Graph):
        raise TypeError(f"get_placeholders needs a Graph, not {graph!r}")
    return [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]


def py_func(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
    output_types: Any = None,
    output_shapes: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """`tf.py_func` for nested arguments and results. The types and the shapes may be functions of the arguments."""
    if not isinstance(args, list | tuple) or not isinstance(kwargs, dict | None):
        raise TypeError(f"args must be a list and kwargs a dict, not {args!r} and {kwargs!r}")
    given = args, kwargs or {}
    types, shapes = (x(*given[0], **given[1]) if callable(x) else x for x in (output_types, output_shapes))

    def call(*arrays: Any) -> list[Any]:
        positional, named = nest.pack_sequence_as(given, arrays)
        return nest.flatten_up_to(types, func(*positional, **named))

    results = control.py_func(call, nest.flatten(given), nest.flatten(types), stateful, name)
    for result, shape in zip(results, () if shapes is None else nest.flatten_up_to(types, shapes)):
        result.set_shape(shape)
    return nest.pack_sequence_as(types, results)
