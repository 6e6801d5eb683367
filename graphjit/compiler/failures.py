"""What a failed run leaves behind.

A plan changes no state until nothing can fail any more. But in TensorFlow, the updates that the failing op had to wait
for have happened by then, and programs can tell. So those are made afterwards, by the interpreter.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.interpreter import Interpreter
from graphjit.compiler.nodes import Mismatch, Observations, Program
from graphjit.compiler.pruning import needs_of
from graphjit.compiler.state import State
from graphjit.graph import Operation


def _before(op: Operation, fed: set[Any]) -> set[Operation]:
    found, stack = set(), [op]
    while stack:
        for producer in needs_of(stack.pop(), fed):
            if producer not in found:
                found.add(producer)
                stack.append(producer)
    return found


def keep_earlier_writes(
    program: Program, error: errors.OpError, feeds: Sequence[Any], observations: Observations, state: State
) -> None:
    if not program.history or not isinstance(error.op, Operation):
        return
    before = _before(error.op, program.fed)
    writes = {slot: node for op, slot, node in program.history if op in before}
    if not writes:
        return
    observations.replay_only = True

    def write() -> None:
        interpreter = Interpreter(program.inputs, feeds, observations)
        values = {slot: np.array(interpreter.value(node), order="C") for slot, node in writes.items()}
        for slot, value in values.items():
            slot.assign(value)

    with contextlib.suppress(Mismatch, errors.OpError):  # if a value cannot be had, its op would not have run either
        state.holding(True, write)
