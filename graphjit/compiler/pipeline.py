"""Every pass between a lowered program and its plan, in order.

GRAPHJIT_SKIP_PASSES switches passes off, and GRAPHJIT_PRINT_PASSES prints what they give. Both take lists of names.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass

from graphjit.compiler import options
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.attention import attend_in_blocks
from graphjit.compiler.passes.blas import convolve_in_blas, has_blas, multiply_in_blas
from graphjit.compiler.passes.convolutions import convolve_directly
from graphjit.compiler.passes.host_routines import move_routines_to_host
from graphjit.compiler.passes.layouts import keep_channels_last
from graphjit.compiler.passes.loop_sums import sum_after_loops
from graphjit.compiler.passes.old_values import copy_old_values
from graphjit.compiler.passes.products import rewrite_products
from graphjit.compiler.passes.random_numbers import expand_random_ops
from graphjit.compiler.passes.reduction_splitting import split_reductions
from graphjit.compiler.passes.row_blocks import cut_into_blocks
from graphjit.compiler.passes.sorting import has_merge_sort, sort_by_merging
from graphjit.compiler.passes.storage_types import use_storage_types
from graphjit.compiler.passes.winograd import use_winograd
from graphjit.compiler.schedule import planning
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.verification import verify_plan, verify_program


@dataclass(frozen=True)
class ProgramPass:
    """Gives a program with the same results."""

    name: str
    run: Callable[[Program, Backend], Program]
    suits: Callable[[Backend], bool] = lambda backend: True
    is_optional: bool = True


@dataclass(frozen=True)
class PlanPass:
    """Makes one kind of decision in the draft of a plan."""

    name: str
    run: Callable[[planning.Draft], None]
    suits: Callable[[Backend], bool] = lambda backend: True
    is_optional: bool = True


PASSES: tuple[ProgramPass | PlanPass, ...] = (
    ProgramPass("storage_types", lambda program, _: use_storage_types(program), is_optional=False),
    ProgramPass("host_routines", move_routines_to_host, is_optional=False),
    ProgramPass("layouts", lambda program, _: keep_channels_last(program)),
    ProgramPass("winograd", use_winograd, lambda backend: backend.packs_matrices),
    ProgramPass("blas_convolutions", lambda program, _: convolve_in_blas(program), has_blas),
    ProgramPass("convolutions", lambda program, _: convolve_directly(program), is_optional=False),
    ProgramPass("loop_sums", lambda program, _: sum_after_loops(program), lambda backend: backend.has_growing_stacks),
    ProgramPass("row_blocks", lambda program, _: cut_into_blocks(program), lambda backend: backend.has_parallel_loops),
    ProgramPass("attention", lambda program, _: attend_in_blocks(program), lambda backend: backend.has_parallel_loops),
    ProgramPass("split_reductions", lambda program, _: split_reductions(program)),
    ProgramPass("products", rewrite_products),
    ProgramPass("blas_products", lambda program, _: multiply_in_blas(program), has_blas),
    ProgramPass("sorting", lambda program, _: sort_by_merging(program), has_merge_sort, is_optional=False),
    ProgramPass("random", lambda program, _: expand_random_ops(program), is_optional=False),
    ProgramPass("old_values", lambda program, _: copy_old_values(program), is_optional=False),
    PlanPass("in_place", planning.place_updates),
    PlanPass("keep_weights", planning.keep_weights, lambda backend: backend.packs_matrices),
    PlanPass("fusion", planning.group_stages),
    PlanPass("fill_stores", planning.fill_stores, lambda backend: backend.writes_into_stores),
    PlanPass("share_memory", planning.share_memory),
)


def _draft(program: Program, passes: list[PlanPass]) -> planning.Draft:
    draft = planning.Draft.of(program)
    for each in passes:
        for part in draft.with_bodies():
            each.run(part)
    return draft


def make_plan(program: Program, backend: Backend) -> Plan:
    skipped = options.chosen("GRAPHJIT_SKIP_PASSES", [each.name for each in PASSES if each.is_optional])
    printed = options.chosen("GRAPHJIT_PRINT_PASSES", ["lowering", *[each.name for each in PASSES]])

    def show(name: str, result: Callable[[], Program | Plan]) -> None:
        if name in printed:
            print(f"After {name}:\n{result()}\n", file=sys.stderr)

    show("lowering", lambda: program)
    decisions: list[PlanPass] = []
    for each in (each for each in PASSES if each.name not in skipped and each.suits(backend)):
        if isinstance(each, PlanPass):
            decisions.append(each)
            show(each.name, lambda: planning.finish(_draft(program, decisions)))  # noqa: B023
        elif (rewritten := each.run(program, backend)) is not program:
            program = rewritten
            show(each.name, lambda: program)  # noqa: B023
            if options.verifies():
                verify_program(program)
    plan = planning.finish(_draft(program, decisions))
    if options.verifies():
        verify_plan(plan)
    return plan
