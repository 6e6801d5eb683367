"""`tf.contrib.framework`: argument scopes, and helpers that make, find and restore variables."""

from typing import TYPE_CHECKING

from graphjit.graph import get_name_scope, is_tensor
from graphjit.graph.scopes import prepend_name_scope, strip_name_scope
from graphjit.graph.specs import TensorSpec
from graphjit.library.contrib.framework.arguments import (
    add_arg_scope,
    arg_scope,
    arg_scope_func_key,
    arg_scoped_arguments,
    current_arg_scope,
    has_arg_scope,
)
from graphjit.library.contrib.framework.restoring import (
    assign_from_checkpoint,
    assign_from_checkpoint_fn,
    assign_from_values,
    assign_from_values_fn,
)
from graphjit.library.contrib.framework.tensors import (
    assert_scalar_int,
    get_placeholders,
    py_func,
    reduce_sum_n,
    with_same_shape,
    with_shape,
)
from graphjit.library.contrib.framework.variables import (
    VariableDeviceChooser,
    add_model_variable,
    assert_or_get_global_step,
    filter_variables,
    get_local_variables,
    get_model_variables,
    get_trainable_variables,
    get_unique_variable,
    get_variable_full_name,
    get_variables,
    get_variables_by_name,
    get_variables_by_suffix,
    get_variables_to_restore,
    global_variable,
    local_variable,
    model_variable,
    variable,
)
from graphjit.library.control_flow import smart_case, smart_cond, smart_constant_value
from graphjit.library.internal.bounded_specs import BoundedTensorSpec
from graphjit.library.internal.deprecation import deprecated, deprecated_arg_values, deprecated_args
from graphjit.library.internal.framework import _get_graph_from_inputs as get_graph_from_inputs
from graphjit.library.losses.alignment import remove_squeezable_dimensions
from graphjit.library.train.checkpoints import init_from_checkpoint, list_variables, load_checkpoint, load_variable
from graphjit.library.train.remapping import _load_and_remap_matrix_initializer as load_and_remap_matrix_initializer
from graphjit.library.train.remapping import _load_embedding_initializer as load_embedding_initializer
from graphjit.library.train.remapping import load_linear_multiclass_bias_initializer, load_variable_slot_initializer
from graphjit.library.train.steps import (
    assert_global_step,
    create_global_step,
    get_global_step,
    get_or_create_global_step,
)
from graphjit.library.variables.orthogonal_kernels import (
    convolutional_delta_orthogonal,
    convolutional_orthogonal_1d,
    convolutional_orthogonal_2d,
    convolutional_orthogonal_3d,
)
from graphjit.ops.control import assert_same_float_dtype, assert_scalar
from graphjit.ops.math import argsort, sort
from graphjit.ops.sparse import convert_to_tensor_or_sparse_tensor
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.framework import nest

__all__ = [
    "BoundedTensorSpec", "TensorSpec", "VariableDeviceChooser", "add_arg_scope", "add_model_variable", "arg_scope",
    "arg_scope_func_key", "arg_scoped_arguments", "argsort", "assert_global_step", "assert_or_get_global_step",
    "assert_same_float_dtype", "assert_scalar", "assert_scalar_int", "assign_from_checkpoint",
    "assign_from_checkpoint_fn", "assign_from_values", "assign_from_values_fn", "convert_to_tensor_or_sparse_tensor",
    "convolutional_delta_orthogonal", "convolutional_orthogonal_1d", "convolutional_orthogonal_2d",
    "convolutional_orthogonal_3d", "create_global_step", "current_arg_scope", "deprecated", "deprecated_arg_values",
    "deprecated_args", "filter_variables", "get_global_step", "get_graph_from_inputs", "get_local_variables",
    "get_model_variables", "get_name_scope", "get_or_create_global_step", "get_placeholders", "get_trainable_variables",
    "get_unique_variable", "get_variable_full_name", "get_variables", "get_variables_by_name",
    "get_variables_by_suffix", "get_variables_to_restore", "global_variable", "has_arg_scope", "init_from_checkpoint",
    "is_tensor", "list_variables", "load_and_remap_matrix_initializer", "load_checkpoint", "load_embedding_initializer",
    "load_linear_multiclass_bias_initializer", "load_variable", "load_variable_slot_initializer", "local_variable",
    "model_variable", "nest", "prepend_name_scope", "py_func", "reduce_sum_n", "remove_squeezable_dimensions",
    "smart_case", "smart_cond", "smart_constant_value", "sort", "strip_name_scope", "variable", "with_same_shape",
    "with_shape",
]  # fmt: skip

publish(__name__)
