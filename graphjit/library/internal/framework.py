"""The private names of `python.framework.ops` and its neighbours."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.formats import protos
from graphjit.formats.attrs import op_def
from graphjit.graph import (
    DeviceSpec,
    Graph,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    conversion,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    get_default_graph,
    graph_of,
    graph_stack,
    registry,
)
from graphjit.graph.devices import device_name, merge_devices
from graphjit.graph.operation import TensorLike
from graphjit.graph.shapes import broadcast_shape
from graphjit.library.control_flow import smart_constant_value
from graphjit.library.internal.composites import CompositeTensor
from graphjit.library.variables import Variable
from graphjit.ops.parsing import SparseTensor, SparseTensorValue

_uids = itertools.count(1)
_dense_types: list[type] = [Tensor, Variable]

DEFAULT_GRAPH_SEED = 87654321
NullContextmanager = contextlib.nullcontext
_TensorLike = TensorLike


class EagerTensor(Tensor):
    """Programs test for this class. It has no instances."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("graphjit has no eager execution, and so no EagerTensor")


def executing_eagerly_outside_functions() -> bool:
    return False


def inside_function() -> bool:
    return get_default_graph().building_function


def has_default_graph() -> bool:
    return bool(graph_stack.items)


def uid() -> int:
    return next(_uids)


def tensor_id(tensor: Tensor) -> int:
    return id(tensor)


def name_from_scope_name(name: str) -> str:
    return name.removesuffix("/")


def _get_graph_from_inputs(op_input_list: Iterable[Any], graph: Graph | None = None) -> Graph:
    if not isinstance(graph, Graph | None):
        raise TypeError(f"Input graph needs to be a Graph, not {graph!r}")
    if graph is None:
        return graph_of(op_input_list)
    with graph.as_default():
        if any(graph_of([value]) is not graph for value in op_input_list):
            raise ValueError("The inputs are not from the passed-in graph")
    return graph


def _as_graph_element(obj: Any) -> Any:
    return obj._as_graph_element() if hasattr(obj, "_as_graph_element") else None


def _NodeDef(op_type: str, name: str, device: str | None = None, attrs: dict[str, Any] | None = None) -> Any:
    return protos.NodeDef(op=op_type, name=name, device=device_name(device), attr=attrs or {})


def is_dense_tensor_like(t: Any) -> bool:
    return isinstance(t, tuple(_dense_types))


def register_dense_tensor_like_type(tensor_type: type) -> None:
    for name in ("name", "dtype"):
        if not isinstance(getattr(tensor_type, name, None), property):
            raise TypeError(f"Type {tensor_type.__name__} does not define a `{name}` property")
    _dense_types.append(tensor_type)


def RegisterShape(op_type: str) -> Callable[[Any], Any]:
    """An op type's shape rule comes with its definition, as it does in TensorFlow 1.14."""
    return lambda function: function


# Conversion


def internal_convert_to_tensor(
    value: Any, dtype: Any = None, name: str | None = None, as_ref: bool = False, preferred_dtype: Any = None,
    ctx: Any = None, accept_symbolic_tensors: bool = True, accept_composite_tensors: bool = False,
) -> Any:  # fmt: skip
    if accept_composite_tensors and isinstance(value, CompositeTensor):
        return convert_to_tensor_or_indexed_slices(value, dtype, name) if isinstance(value, TensorLike) else value
    if accept_composite_tensors and not isinstance(value, TensorLike):
        # A conversion that a program has registered may give a composite here, and nowhere else.
        for convert in conversion._converters_for(value.__class__):
            result = convert(value, dtype=None if dtype is None else as_dtype(dtype), name=name, as_ref=as_ref)
            if result is not NotImplemented:
                return result
    return convert_to_tensor(value, dtype, name, preferred_dtype, as_ref=as_ref)


def internal_convert_n_to_tensor(
    values: Iterable[Any], dtype: Any = None, name: str | None = None, as_ref: bool = False,
    preferred_dtype: Any = None, ctx: Any = None,
) -> list[Tensor]:  # fmt: skip
    return [
        internal_convert_to_tensor(value, dtype, name and f"{name}_{index}", as_ref, preferred_dtype)
        for index, value in enumerate(values)
    ]


def convert_to_tensor_or_composite(value: Any, dtype: Any = None, name: str | None = None, as_ref: bool = False) -> Any:
    return internal_convert_to_tensor(value, dtype, name, as_ref, accept_composite_tensors=True)


def convert_n_to_tensor_or_composite(
    values: Iterable[Any], dtype: Any = None, name: str | None = None, as_ref: bool = False
) -> list[Any]:
    return [
        None if value is None else convert_to_tensor_or_composite(value, dtype, name and f"{name}_{index}", as_ref)
        for index, value in enumerate(values)
    ]


internal_convert_to_tensor_or_composite = convert_to_tensor_or_composite
internal_convert_to_tensor_or_indexed_slices = convert_to_tensor_or_composite
internal_convert_n_to_tensor_or_composite = convert_n_to_tensor_or_composite
internal_convert_n_to_tensor_or_indexed_slices = convert_n_to_tensor_or_composite
convert_n_to_tensor_or_indexed_slices = convert_n_to_tensor_or_composite


def is_constant(tensor_or_op: Tensor | Operation) -> bool:
    return (tensor_or_op.op if isinstance(tensor_or_op, Tensor) else tensor_or_op).type == "Const"


def TF_TryEvaluateConstant_wrapper(graph: Graph, output: Tensor) -> Any:
    """The tensor's value if it is known without running, or else None."""
    return smart_constant_value(output)


def is_sparse(x: Any) -> bool:
    return isinstance(x, SparseTensor | SparseTensorValue)


def is_resource_variable(var: Any) -> bool:
    return isinstance(var, Variable) and var._is_resource


# Shapes


def TensorShapeProtoToList(shape: Any) -> list[int]:
    return [dim.size for dim in shape.dim]


def ShapeEquals(tensor_proto: Any, shape: Any) -> bool:
    if not isinstance(tensor_proto, protos.TensorProto):
        raise TypeError(f"tensor_proto is not a TensorProto: {tensor_proto!r}")
    if isinstance(shape, protos.TensorShapeProto):
        shape = TensorShapeProtoToList(shape)
    if not isinstance(shape, list | tuple):
        raise TypeError(f"shape is not a list or tuple: {shape!r}")
    return TensorShapeProtoToList(tensor_proto.tensor_shape) == list(shape)


def rank(tensor: Tensor) -> int | None:
    return tensor.shape.rank


def has_fully_defined_shape(tensor: Tensor) -> bool:
    return tensor.shape.is_fully_defined()


def is_broadcast_compatible(shape_x: TensorShape, shape_y: TensorShape) -> bool:
    try:
        return broadcast_shape(shape_x, shape_y).rank is not None and None not in (shape_x.rank, shape_y.rank)
    except ValueError:
        return False


def scalar_shape(unused_op: Operation) -> list[TensorShape]:
    return [TensorShape([])]


def unchanged_shape(op: Operation) -> list[TensorShape]:
    return [op.inputs[0].shape]


# Devices and op types


def canonical_name(device: str | DeviceSpec | None) -> str:
    return merge_devices(device_name(device), "")


def check_valid(spec: str) -> None:
    DeviceSpec.from_string(spec)


def is_device_spec(obj: Any) -> bool:
    return isinstance(obj, DeviceSpec)


def merge_device(spec: str | DeviceSpec | None) -> Callable[[Any], DeviceSpec]:
    """A device function that fills in what an op's own device leaves open."""
    outer = canonical_name(spec)
    return lambda node_def: DeviceSpec.from_string(merge_devices(outer, node_def.device or ""))


def get_registered_ops() -> dict[str, Any]:
    return {name: op_def(definition) for name, definition in registry.registered().items()}
