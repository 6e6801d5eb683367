"""Ops that order other ops, check values, or call Python."""

from graphjit.ops.control.branches import choose, merge, switch
from graphjit.ops.control.ordering import gated_tuple, group, no_op, with_dependencies
