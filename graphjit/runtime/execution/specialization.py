"""Gets the program that fits one run: it gathers the facts, lowers, and if that stops short, runs the first part."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np

from graphjit.compiler import options
from graphjit.compiler.ir.exports import Static
from graphjit.compiler.ir.nodes import ancestors, is_call
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.context import Findings
from graphjit.compiler.lowering.driver import Incomplete, lower
from graphjit.compiler.lowering.facts import Facts, Fed
from graphjit.compiler.lowering.segments import Segment
from graphjit.compiler.reference.interpreter import Interpreter
from graphjit.compiler.state.locks import Ticket
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.verification import verify_program


def _observe(program: Program, feeds: Sequence[np.ndarray | None], observations: Observations, dry: bool) -> bool:
    """Runs the effects of an unfinished program to learn the sizes that it guessed. Says whether any was new."""
    calls_out = any(is_call(node) and node.call.stateful for node in program.all_nodes())
    arrays = [feed for feed in feeds if feed is not None]
    # A check that comes first, such as an Assert, may explain the error better than the op that follows it.
    has_checks = not dry and any(node.prim is Prim.CHECK for node in program.effects)
    if program.barrier is None and not has_checks or dry and calls_out or len(arrays) < len(feeds):
        return False
    state, before = observations.state, observations.knowledge()
    if not dry:
        state.declare(program)

    def interpret() -> None:
        interpreter = Interpreter(program.inputs, arrays, observations)
        interpreter.run(ancestors(program.effects))
        observations.record(interpreter.sizes | observations.sizes)

    with contextlib.suppress(Mismatch):
        state.locks.holding(Ticket.of(program), interpret)
    return before != observations.knowledge()


def specialize(
    segment: Segment, statics: Sequence[Static | None], feeds: Sequence[np.ndarray | None], observations: Observations,
    dry: bool = False,
) -> Program:  # fmt: skip
    """A dry run calls no user code, needs no variable to be initialised, and takes None for a feed."""
    fed, state = [None if feed is None else Fed.of(feed) for feed in feeds], observations.state
    checks = options.checks_numerics() and not dry, options.checks_views()
    findings, tried = Findings(), []
    while True:
        facts = Facts(fed, statics, state.slots, *observations.knowledge(), segment.step.lists, *checks, dry)
        try:
            program = lower(segment, facts, findings)
            break
        except Incomplete as stop:
            has_learnt = _observe(stop.program, feeds, observations, dry)
            tried.append(observations.knowledge())
            if not has_learnt or tried.count(tried[-1]) > 2:  # sizes that change in a loop can lead round in a circle
                raise stop.error from stop.error.__cause__
    if options.verifies():
        verify_program(program)
    if not dry:
        program.hints.sizes.clear()
        program.exports = segment.step.adopt(program.exports)
        state.declare(program)
    return program
