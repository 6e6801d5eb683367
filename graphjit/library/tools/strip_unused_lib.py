"""Cuts a graph down to what lies between some inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.formats import protos
from graphjit.formats.messages import read_message, write_message
from graphjit.library.graph_files.graph_util import extract_sub_graph
from graphjit.library.tools.arguments import names


def strip_unused(
    input_graph_def: Any, input_node_names: Sequence[str], output_node_names: Sequence[str], placeholder_type_enum: Any
) -> Any:
    """The input nodes become placeholders, of one dtype or of one each."""
    if tensors := [name for name in input_node_names if ":" in name]:
        raise ValueError(f"Name '{tensors[0]}' appears to refer to a Tensor, not a Operation.")
    if missing := set(input_node_names) - {node.name for node in input_graph_def.node}:
        raise KeyError(f"The following input nodes were not found: {sorted(missing)}")
    is_list = isinstance(placeholder_type_enum, list)
    dtypes = dict(
        zip(input_node_names, placeholder_type_enum if is_list else [placeholder_type_enum] * len(input_node_names))
    )
    result = protos.GraphDef(node=input_graph_def.node, library=input_graph_def.library)
    for node in result.node:
        if node.name in dtypes:
            placeholder = protos.NodeDef(name=node.name, op="Placeholder")
            placeholder.attr["dtype"].type = dtypes[node.name]
            for key in {"_output_shapes", "shape"}.intersection(node.attr):
                placeholder.attr[key].CopyFrom(node.attr[key])
            node.CopyFrom(placeholder)
    return extract_sub_graph(result, output_node_names)


def strip_unused_from_files(
    input_graph: str, input_binary: bool, output_graph: str, output_binary: bool, input_node_names: str,
    output_node_names: str, placeholder_type_enum: Any,
) -> None:  # fmt: skip
    graph_def = read_message(protos.GraphDef, input_graph, "node")
    stripped = strip_unused(graph_def, names(input_node_names), names(output_node_names), placeholder_type_enum)
    write_message(stripped, output_graph, as_text=not output_binary)
