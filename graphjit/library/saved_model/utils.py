"""Tensors as TensorInfo messages, by which a signature names them, and the folders of a SavedModel."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats import protos
from graphjit.graph import Graph, Tensor, get_default_graph
from graphjit.graph.scopes import prepend_name_scope
from graphjit.library.saved_model import constants
from graphjit.ops.parsing.sparse import SparseTensor

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def build_tensor_info(tensor: Any) -> Any:
    info = protos.TensorInfo(dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.get_shape().as_proto())
    if isinstance(tensor, SparseTensor):
        for part in _SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def build_tensor_info_from_op(op: Any) -> Any:
    return protos.TensorInfo(name=op.name, tensor_shape={"unknown_rank": True})


def get_element_from_tensor_info(tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None) -> Any:
    return (graph or get_default_graph()).as_graph_element(prepend_name_scope(tensor_info.name, import_scope))


def get_tensor_from_tensor_info(tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None) -> Any:
    def find(name: str) -> Tensor:
        return (graph or get_default_graph()).get_tensor_by_name(prepend_name_scope(name, import_scope))

    encoding = tensor_info.WhichOneof("encoding")
    if encoding is None:
        raise ValueError("Invalid TensorInfo.encoding: it names no tensor")
    if encoding == "name":
        return find(tensor_info.name)
    return SparseTensor(*[find(getattr(tensor_info.coo_sparse, f"{part}_tensor_name")) for part in _SPARSE_PARTS])


def get_variables_dir(export_dir: Any) -> str:
    return os.path.join(os.fsdecode(export_dir), constants.VARIABLES_DIRECTORY)


def get_variables_path(export_dir: Any) -> str:
    return os.path.join(get_variables_dir(export_dir), constants.VARIABLES_FILENAME)


def get_assets_dir(export_dir: Any) -> str:
    return os.path.join(os.fsdecode(export_dir), constants.ASSETS_DIRECTORY)
