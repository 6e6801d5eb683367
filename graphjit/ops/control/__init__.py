"""Ops that order other ops, make branches and loops, check values, or call Python."""

from graphjit.ops.control import lists, loops
from graphjit.ops.control.assertions import (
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
    assert_shapes,
    assert_type,
    is_non_decreasing,
    is_numeric_tensor,
    is_strictly_increasing,
)
from graphjit.ops.control.branches import merge, ref_select, switch
from graphjit.ops.control.branches import switch as _SwitchRefOrTensor
from graphjit.ops.control.checks import (
    Assert,
    add_check_numerics_ops,
    check_numerics,
    summarized,
    verify_tensor_all_finite,
)
from graphjit.ops.control.loops import _Enter, _Identity, _NextIteration, exit
from graphjit.ops.control.ordering import gated_tuple, group, no_op, with_dependencies
from graphjit.ops.control.python_calls import numpy_function, py_func
