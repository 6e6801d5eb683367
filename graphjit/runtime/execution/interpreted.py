"""Runs a program that has nothing to compile, or any program under GRAPHJIT_INTERPRET=1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir import limits
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.reference.interpreter import Interpreter
from graphjit.compiler.state.locks import Ticket
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.state.session_state import State, Storage
from graphjit.kernels import system
from graphjit.runtime import tracing
from graphjit.util import parallel


def _own_copy(array: np.ndarray) -> np.ndarray:
    if array.nbytes < parallel.BULKY or array.dtype.hasobject or not array.flags.c_contiguous:
        return np.array(array, order="C")
    copy = np.empty_like(array)
    parallel.copy_all([(copy, array)])
    return copy


def _lasting(node: Node, array: np.ndarray) -> np.ndarray:
    """For a later segment, which only reads it. Nothing changes what a host call has given."""
    return array if node.prim is Prim.RESULT and node.inputs[0].prim is Prim.HOST else _own_copy(array)


class InterpretedPlan:
    observes = True

    def __init__(self, program: Program, state: State) -> None:
        self.program, self.state = program, state
        self.exports, self.fetch_count = program.exports, program.fetch_count
        self.ticket, self.layout = Ticket.of(program), state.adopt(program.slots_used())
        self.inputs = program.inputs
        self.nodes = program.live_nodes()
        kept = {*program.outputs, *program.updates.values(), *self.inputs, *program.effects}
        last_user = {x: node for node in self.nodes for x in node.inputs if x not in kept}
        self.last_uses: dict[Node, list[Node]] = {}
        for node, user in last_user.items():
            self.last_uses.setdefault(user, []).append(node)

    def run(self, feeds: Sequence[np.ndarray], observations: Observations) -> list[Any]:
        return self.state.locks.holding(self.ticket.copy(), lambda: self._run(feeds, observations))

    def _run(self, feeds: Sequence[np.ndarray], observations: Observations) -> list[Any]:
        if self.layout != self.state.layout:  # a variable has moved while this run waited
            raise Mismatch
        traced = None if tracing.current.get() is None else tracing.span
        interpreter = Interpreter(self.inputs, feeds, observations, traced, self.state.locks.check_open)
        try:
            interpreter.run(self.nodes, self.last_uses)
            for node in (*self.program.outputs, *self.program.updates.values()):
                if interpreter.array(node).nbytes > system.memory_bytes():  # a view, which is about to be copied
                    raise limits.too_large(node, interpreter.sizes)
            count = self.program.fetch_count
            fetches, exports = self.program.outputs[:count], self.program.outputs[count:]
            results = [_own_copy(result) if result.ndim else result[()] for result in map(interpreter.array, fetches)]
            results += [_lasting(node, interpreter.array(node)) for node in exports]
            interpreter.stores.commit()
            self._commit(interpreter)
            return results
        except MemoryError as error:
            raise errors.ResourceExhaustedError(None, None, f"a result of this step is too large: {error}") from None

    def _commit(self, interpreter: Interpreter) -> None:
        self.state.outdate(self.ticket.written)
        values = {}
        for slot, node in self.program.updates.items():
            source = node
            while source.prim in (Prim.RESHAPE, Prim.VIEW, Prim.RESULT):
                source = source.inputs[0]
            # A value that may share memory with a variable must be saved before any is overwritten.
            shared = slot.is_resizable or source.prim not in (Prim.CONST, Prim.HOST, Prim.RANDOM, Prim.CONCAT)
            values[self.state.storage(slot)] = (np.array if shared else np.asarray)(interpreter.array(node), order="C")
        try:
            _assign(values)
        except KeyboardInterrupt:  # some variables may have changed, so all must
            _assign(values)
            raise


def _assign(values: dict[Storage, np.ndarray]) -> None:
    bulky = [x for x, value in values.items() if not x.is_resizable and value.nbytes >= parallel.BULKY]
    if bulky:  # as after a restore
        parallel.copy_all([(stored.array, values[stored]) for stored in bulky])
        values.update({stored: stored.array for stored in bulky})  # NumPy skips the copy of an array onto itself
    for stored, value in values.items():
        stored.assign(value)
