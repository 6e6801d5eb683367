"""Top-level names: variables, their initializers and scopes, ordering and assertions."""

from graphjit import debugging, initializers
from graphjit.library.variables import (
    AUTO_REUSE,
    Variable,
    VariableAggregation,
    VariableScope,
    VariableSynchronization,
    all_variables,
    assert_variables_initialized,
    disable_resource_variables,
    enable_resource_variables,
    get_local_variable,
    get_variable,
    get_variable_scope,
    global_variables,
    global_variables_initializer,
    initialize_all_tables,
    initialize_all_variables,
    initialize_local_variables,
    initialize_variables,
    is_variable_initialized,
    local_variables,
    local_variables_initializer,
    make_template,
    model_variables,
    moving_average_variables,
    no_regularizer,
    report_uninitialized_variables,
    resource_variables_enabled,
    tables_initializer,
    trainable_variables,
    variable_creator_scope,
    variable_op_scope,
    variable_scope,
    variables_initializer,
)
from graphjit.ops.control import (
    Assert,
    add_check_numerics_ops,
    assert_equal,
    assert_greater,
    assert_greater_equal,
    assert_integer,
    assert_less,
    assert_less_equal,
    assert_near,
    assert_negative,
    assert_non_negative,
    assert_non_positive,
    assert_none_equal,
    assert_positive,
    assert_proper_iterable,
    assert_rank,
    assert_rank_at_least,
    assert_rank_in,
    assert_same_float_dtype,
    assert_scalar,
    assert_type,
    check_numerics,
    group,
    is_non_decreasing,
    is_numeric_tensor,
    is_strictly_increasing,
    no_op,
    numpy_function,
    py_func,
    verify_tensor_all_finite,
)
from graphjit.ops.control import gated_tuple as tuple
from graphjit.ops.state import (
    assign,
    assign_add,
    assign_sub,
    batch_scatter_update,
    count_up_to,
    scatter_add,
    scatter_div,
    scatter_max,
    scatter_min,
    scatter_mul,
    scatter_nd_add,
    scatter_nd_sub,
    scatter_nd_update,
    scatter_sub,
    scatter_update,
)

constant_initializer = initializers.constant
glorot_normal_initializer = initializers.glorot_normal
glorot_uniform_initializer = initializers.glorot_uniform
ones_initializer = initializers.ones
orthogonal_initializer = initializers.orthogonal
random_normal_initializer = initializers.random_normal
random_uniform_initializer = initializers.random_uniform
truncated_normal_initializer = initializers.truncated_normal
uniform_unit_scaling_initializer = initializers.uniform_unit_scaling
variance_scaling_initializer = initializers.variance_scaling
zeros_initializer = initializers.zeros
