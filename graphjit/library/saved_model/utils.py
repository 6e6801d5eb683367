"""Tensors as TensorInfo messages, by which a signature names them."""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos
from graphjit.graph import Graph, Tensor, get_default_graph
from graphjit.graph.scopes import prepend_name_scope


def build_tensor_info(tensor: Any) -> Any:
    return protos.TensorInfo(
        name=tensor.name, dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.get_shape().as_proto()
    )


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None
) -> Tensor:
    encoding = tensor_info.WhichOneof("encoding")
    if encoding == "coo_sparse":
        raise NotImplementedError("graphjit has no sparse tensors; feed the three that `coo_sparse` names")
    if encoding is None:
        raise ValueError("The TensorInfo names no tensor")
    return (graph or get_default_graph()).get_tensor_by_name(prepend_name_scope(tensor_info.name, import_scope))
