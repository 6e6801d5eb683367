"""`tf.contrib.graph_editor`."""

from graphjit.library.contrib.graph_editor.reroute import (
    add_control_inputs,
    bypass,
    connect,
    detach,
    detach_control_inputs,
    detach_control_outputs,
    detach_inputs,
    detach_outputs,
    remove_control_inputs,
    reroute_inputs,
    reroute_ios,
    reroute_outputs,
    reroute_ts,
    swap_inputs,
    swap_ios,
    swap_outputs,
    swap_ts,
)
from graphjit.library.contrib.graph_editor.select import (
    can_be_regex,
    check_cios,
    compute_boundary_ts,
    filter_ops,
    filter_ops_from_regex,
    filter_ts,
    filter_ts_from_regex,
    get_backward_walk_ops,
    get_forward_walk_ops,
    get_name_scope_ops,
    get_ops_ios,
    get_walks_intersection_ops,
    get_walks_union_ops,
    get_within_boundary_ops,
    make_regex,
    select_ops,
    select_ops_and_ts,
    select_ts,
)
from graphjit.library.contrib.graph_editor.subgraph import SubGraphView, make_view, make_view_from_scope
from graphjit.library.contrib.graph_editor.subgraph import make_view as sgv
from graphjit.library.contrib.graph_editor.subgraph import make_view_from_scope as sgv_scope
from graphjit.library.contrib.graph_editor.transform import (
    Transformer,
    TransformerInfo,
    assign_renamed_collections_handler,
    copy,
    copy_op_handler,
    copy_with_input_replacements,
    graph_replace,
    keep_t_if_possible_handler,
    replace_t_with_placeholder_handler,
    transform_op_if_inside_handler,
)
from graphjit.library.contrib.graph_editor.util import (
    ControlOutputs,
    check_graphs,
    find_corresponding,
    flatten_tree,
    get_consuming_ops,
    get_generating_ops,
    get_tensors,
    get_unique_graph,
    make_list_of_op,
    make_list_of_t,
    make_placeholder_from_dtype_and_shape,
    make_placeholder_from_tensor,
    placeholder_name,
    transform_tree,
)
from graphjit.library.contrib.graph_editor.util import make_placeholder_from_dtype_and_shape as ph
from graphjit.tf._namespace import publish

__all__ = [
    "ControlOutputs", "SubGraphView", "Transformer", "TransformerInfo", "add_control_inputs",
    "assign_renamed_collections_handler", "bypass", "can_be_regex", "check_cios", "check_graphs", "compute_boundary_ts",
    "connect", "copy", "copy_op_handler", "copy_with_input_replacements", "detach", "detach_control_inputs",
    "detach_control_outputs", "detach_inputs", "detach_outputs", "filter_ops", "filter_ops_from_regex", "filter_ts",
    "filter_ts_from_regex", "find_corresponding", "flatten_tree", "get_backward_walk_ops", "get_consuming_ops",
    "get_forward_walk_ops", "get_generating_ops", "get_name_scope_ops", "get_ops_ios", "get_tensors",
    "get_unique_graph", "get_walks_intersection_ops", "get_walks_union_ops", "get_within_boundary_ops", "graph_replace",
    "keep_t_if_possible_handler", "make_list_of_op", "make_list_of_t", "make_placeholder_from_dtype_and_shape",
    "make_placeholder_from_tensor", "make_regex", "make_view", "make_view_from_scope", "ph", "placeholder_name",
    "remove_control_inputs", "replace_t_with_placeholder_handler", "reroute_inputs", "reroute_ios", "reroute_outputs",
    "reroute_ts", "select_ops", "select_ops_and_ts", "select_ts", "sgv", "sgv_scope", "swap_inputs", "swap_ios",
    "swap_outputs", "swap_ts", "transform_op_if_inside_handler", "transform_tree",
]  # fmt: skip

publish(__name__)
