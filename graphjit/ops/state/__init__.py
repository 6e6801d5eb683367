"""Ops that hold, read and update variables."""

from graphjit.ops.state.assignments import (
    Update,
    assign,
    assign_add,
    assign_sub,
    count_up_to,
    update_ref,
)
from graphjit.ops.state.rows import (
    batch_scatter_update,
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
from graphjit.ops.state.storage import as_variable, handle_op, stored_shape, variable_shape
