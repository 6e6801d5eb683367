"""Ops for a loader to run after it has restored the variables."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, control_dependencies
from graphjit.library import variables
from graphjit.ops import control


def main_op() -> Operation:
    """Initialises all variables, global ones included, and the tables."""
    return control.group(
        variables.global_variables_initializer(),
        variables.local_variables_initializer(),
        variables.tables_initializer(),
    )


def main_op_with_restore(restore_op_name: Any) -> Operation:
    """`main_op`, together with a restore op."""
    with control_dependencies([main_op()]):
        return control.group(restore_op_name)
