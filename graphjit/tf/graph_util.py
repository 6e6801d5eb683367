"""`tf.graph_util`: functions from a GraphDef to a smaller one."""

from graphjit.library.graph_files.graph_import import import_graph_def
from graphjit.library.graph_files.graph_util import (
    convert_variables_to_constants,
    extract_sub_graph,
    must_run_on_cpu,
    remove_training_nodes,
    tensor_shape_from_node_def_name,
)
from graphjit.tf._namespace import publish

__all__ = [
    "convert_variables_to_constants", "extract_sub_graph", "import_graph_def", "must_run_on_cpu",
    "remove_training_nodes", "tensor_shape_from_node_def_name",
]  # fmt: skip

publish(__name__)
