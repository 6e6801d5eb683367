"""`cond_v2` and `while_v2`. They compute what `cond` and `while_loop` do, so here they build the same ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.library import control_flow
from graphjit.util import nest


def cond_v2(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = "cond") -> Any:
    return control_flow.cond(pred, true_fn, false_fn, strict=True, name=name)


def indexed_case(branch_index: Any, branch_fns: Sequence[Callable[[], Any]], name: str = "indexed_case") -> Any:
    return control_flow.switch_case(branch_index, branch_fns, name=name)


def while_loop(
    cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Any, shape_invariants: Any = None,
    parallel_iterations: int = 10, maximum_iterations: Any = None, name: str | None = None,
    return_same_structure: bool = True,
) -> Any:  # fmt: skip
    """Only the leaves of what `body` returns count, and the results are nested as `loop_vars` is."""

    def flat(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *leaves: function(*nest.pack_sequence_as(loop_vars, leaves))

    results = control_flow.while_loop(
        flat(cond), lambda *leaves: nest.flatten(flat(body)(*leaves)), nest.flatten(loop_vars),
        None if shape_invariants is None else nest.flatten_up_to(loop_vars, shape_invariants), parallel_iterations,
        name=name, maximum_iterations=maximum_iterations,
    )  # fmt: skip
    leaves = nest.flatten(results)
    return leaves[0] if len(leaves) == 1 and not return_same_structure else nest.pack_sequence_as(loop_vars, leaves)
