"""Simplifies a frozen graph for serving. Each function returns a new GraphDef."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.formats.attrs import read_attr
from graphjit.library.graph_files.graph_util import extract_sub_graph, make_constant, remove_training_nodes
from graphjit.library.graph_files.nodes import parse_edge
from graphjit.library.tools.strip_unused_lib import strip_unused

_FIRST_NORMALIZATION = "BatchNormWithGlobalNormalization"


def node_name_from_input(node_name: str) -> str:
    return parse_edge(node_name)[0]


def node_from_map(node_map: Mapping[str, Any], name: str) -> Any:
    if node_name_from_input(name) not in node_map:
        raise ValueError(f"No node named '{name}' found in map.")
    return node_map[node_name_from_input(name)]


def values_from_const(node_def: Any) -> np.ndarray:
    if node_def.op != "Const":
        raise ValueError(f"Node named '{node_def.name}' should be a Const op for values_from_const.")
    return read_attr(node_def.attr["value"], "tensor")


def ensure_graph_is_valid(graph_def: Any) -> None:
    """Raises ValueError if two nodes have one name, or if a node's input is missing."""
    nodes = {node.name: node for node in graph_def.node}
    if len(nodes) < len(graph_def.node):
        raise ValueError("Duplicate node names detected")
    for text in (text for node in graph_def.node for text in node.input):
        node_from_map(nodes, text)


def _attr(node: Any, name: str, default: Any) -> Any:
    return read_attr(node.attr[name]) if name in node.attr else default


def _folded(node: Any, nodes: Mapping[str, Any]) -> list[Any] | None:
    """If the node normalizes a convolution's result by constants: a convolution and a bias that do the same."""
    is_first = node.op == _FIRST_NORMALIZATION
    if not is_first and (
        not node.op.startswith("FusedBatchNorm") or "Grad" in node.op or _attr(node, "is_training", True)
    ):
        return None
    convolution, *constants = (node_from_map(nodes, text) for text in node.input[:5])
    layout = _attr(node, "data_format", "NHWC")
    if convolution.op not in ("Conv2D", "DepthwiseConv2dNative") or _attr(convolution, "data_format", "NHWC") != layout:
        return None
    constants.append(node_from_map(nodes, convolution.input[1]))
    if any(x.op != "Const" for x in constants):
        return None
    *statistics, weights = map(values_from_const, constants)
    scale, offset, mean, variance = statistics[::-1][:2] + statistics[:2] if is_first else statistics
    epsilon = _attr(node, "variance_epsilon" if is_first else "epsilon", 1e-4)
    factor = (scale if _attr(node, "scale_after_normalization", True) else 1) / np.sqrt(variance + np.float64(epsilon))
    scaled = weights * (factor if convolution.op == "Conv2D" else factor.reshape(weights.shape[2:]))
    kernel, bias, product = protos.NodeDef(), protos.NodeDef(), protos.NodeDef()
    make_constant(kernel, f"{node.name}_bn_weights", scaled.astype(weights.dtype))
    make_constant(bias, f"{node.name}_bn_offset", (offset - mean * factor).astype(weights.dtype))
    product.CopyFrom(convolution)
    product.name, product.input[1] = f"{node.name}_bn_conv", kernel.name
    attrs = {"T": convolution.attr["T"], "data_format": protos.AttrValue(s=layout.encode())}
    total = protos.NodeDef(name=node.name, op="BiasAdd", input=[product.name, bias.name, *node.input[5:]], attr=attrs)
    return [kernel, bias, product, total]


def fold_batch_norms(input_graph_def: Any) -> Any:
    """Moves each batch normalization after a convolution into that convolution's weights, and a bias."""
    ensure_graph_is_valid(input_graph_def)
    nodes = {node.name: node for node in input_graph_def.node}
    edges = [parse_edge(text) for node in nodes.values() for text in node.input]
    with_statistics_in_use = {name for name, output in edges if output > 0}
    result = protos.GraphDef(library=input_graph_def.library)
    for node in nodes.values():
        result.node.extend((node.name not in with_statistics_in_use and _folded(node, nodes)) or [node])
    needed = extract_sub_graph(result, nodes.keys() - {name for name, _ in edges})
    return protos.GraphDef(node=needed.node, library=needed.library if needed.library.function else None)


def fuse_resize_and_conv(input_graph_def: Any, output_node_names: Sequence[str]) -> Any:
    """Only drops what the outputs do not need. graphjit's compiler decides what to fuse when the graph is run."""
    return extract_sub_graph(input_graph_def, output_node_names)


def optimize_for_inference(
    input_graph_def: Any, input_node_names: Sequence[str], output_node_names: Sequence[str], placeholder_type_enum: Any,
    toco_compatible: bool = False,
) -> Any:  # fmt: skip
    """What the outputs need of the inputs, without checks and copies, and with batch normalizations folded."""
    ensure_graph_is_valid(input_graph_def)
    stripped = strip_unused(input_graph_def, input_node_names, output_node_names, placeholder_type_enum)
    return fold_batch_norms(remove_training_nodes(stripped, output_node_names))
