"""Variables, their scopes and their initializers."""

from graphjit.library.variables.listing import (
    all_variables,
    assert_variables_initialized,
    global_variables,
    global_variables_initializer,
    initialize_all_tables,
    initialize_all_variables,
    initialize_local_variables,
    initialize_variables,
    is_variable_initialized,
    local_variables,
    local_variables_initializer,
    model_variables,
    moving_average_variables,
    report_uninitialized_variables,
    tables_initializer,
    trainable_variables,
    variables_initializer,
)
from graphjit.library.variables.partitioned import (
    PartitionedVariable,
    fixed_size_partitioner,
    min_max_variable_partitioner,
    variable_axis_size_partitioner,
)
from graphjit.library.variables.scopes import (
    AUTO_REUSE,
    VariableScope,
    get_variable_scope,
    no_regularizer,
    variable_op_scope,
    variable_scope,
)
from graphjit.library.variables.sharing import create_partitioned_variables, get_local_variable, get_variable
from graphjit.library.variables.store import (
    disable_resource_variables,
    enable_resource_variables,
    resource_variables_enabled,
)
from graphjit.library.variables.templates import make_template
from graphjit.library.variables.variable import (
    RefVariable,
    ResourceVariable,
    Variable,
    VariableAggregation,
    VariableSynchronization,
    variable_creator_scope,
)
