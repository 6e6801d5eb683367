"""What every device's way of running an assembled plan shares: the part of a run that happens in Python.

A device runs instructions until one stops. A `StopHandler` then makes the host call, finds more memory or raises the
failure, and lets the device go on.
"""

from __future__ import annotations

import abc
import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from graphjit import errors
from graphjit.compiler.ir import limits
from graphjit.compiler.ir.nodes import Node, ancestors, is_call, storage
from graphjit.compiler.ir.primitives import STORE, Prim
from graphjit.compiler.ir.sources import Feed, Slot
from graphjit.compiler.reference import functions
from graphjit.compiler.reference.interpreter import Interpreter, run_host
from graphjit.compiler.reference.lists import ListStores
from graphjit.compiler.state.locks import Ticket
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.state.session_state import State
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom
from graphjit.runtime import tracing
from graphjit.runtime.machine.assembly import Assembly, Stop
from graphjit.util import deadline


class CallFrame(Protocol):
    """The registers and the temporary memory of one run."""

    registers: Any

    def grow(self, pointer: int, capacity: int, needed: int) -> None:
        """Makes the region as large as register `needed` says, and updates the other two."""


class CompiledPlan(abc.ABC):
    observes = True

    def __init__(self, assembly: Assembly, state: State) -> None:
        self.assembly, self.state = assembly, state
        self.exports, self.fetch_count, self.scalars = assembly.exports, assembly.fetch_count, assembly.scalars
        self.ticket = Ticket([slot.key for slot in assembly.slots], [slot.key for slot in assembly.updated])
        self.layout = state.adopt(assembly.slots)
        self.resizable = [state.storage(slot) for slot in assembly.resizable]  # inputs that follow the feeds
        self.watcher: Any = None  # an op of a loop that may be waiting for another thread to change a variable
        self.uninitialised = [stored for stored in map(state.storage, assembly.updated) if not stored.initialised]
        self.replaced = [state.storage(slot) for slot in assembly.updated if slot.is_resizable]
        self.no_results = [None] * assembly.result_count
        self.strings = assembly.strings
        self.host_results: dict[Node, list[Node]] = {}
        for node in self.assembly.addresses:
            if isinstance(node, Node) and node.prim is Prim.RESULT:
                self.host_results.setdefault(node.inputs[0], []).append(node)
        self.plain = not (self.strings or self.replaced or self.uninitialised)  # whether the end needs no Python

    @abc.abstractmethod
    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        """One result for each fetch. Raises Mismatch, with no state changed, if the plan does not fit."""


class StopHandler(abc.ABC):
    """The part of one run that happens in Python."""

    def __init__(
        self, compiled: CompiledPlan, frame: CallFrame, inputs: list[np.ndarray], results: list[Any],
        observed: Observations,
    ) -> None:  # fmt: skip
        self.compiled, self.frame, self.inputs, self.results = compiled, frame, inputs, results
        self.assembly, self.observations = compiled.assembly, observed
        self.values: dict[Node, Any] = {}  # what Python has computed; it must live until the run ends
        self._stores: ListStores | None = None  # on a device that leaves the shared ones to Python

    @abc.abstractmethod
    def resume(self) -> Stop | None:
        """Runs instructions up to the next that stops, or to the end."""

    @abc.abstractmethod
    def read(self, register: int, shape: list[int], dtype: np.dtype) -> np.ndarray:
        """The array that the register points at, which is not empty."""

    @abc.abstractmethod
    def point(self, register: int, array: np.ndarray) -> None:
        """Makes the register point at the array's values."""

    def finish(self, stop: Stop | None) -> None:
        compiled = self.compiled
        while stop is not None:
            self._handle(stop)
            stop = self.resume()
        if self._stores is not None:
            self._stores.commit()
        for number, node in compiled.strings:
            self.results[number] = self._array(node, {}).copy()
        for stored in reversed(compiled.replaced):
            stored.assign(self.results.pop())
        for stored in compiled.uninitialised:
            stored.initialised = True
        compiled.plain = not (compiled.strings or compiled.replaced)

    def _handle(self, stop: Stop) -> None:
        if stop.reason == "pause":  # being in Python lets it handle Ctrl-C
            deadline.check()
            self.compiled.state.locks.check_open()
            return
        if stop.reason == "grow":
            self.frame.grow(*stop.subject)
            return
        if stop.reason == "check":
            raise self._failure(stop.subject)
        sizes = self._sizes(stop.bound)
        if stop.reason == "size":
            raise limits.too_large(stop.subject, sizes)
        try:
            if stop.reason == "guard":
                raise Mismatch
            with contextlib.nullcontext() if tracing.current.get() is None else tracing.span(stop.subject, sizes):
                self._compute(stop.subject, sizes)
        except Mismatch:
            self.observations.record(sizes)
            self.observations.failed_at = next(iter(stop.subject.origins), None) if stop.subject is not None else None
            raise

    def _sizes(self, count: int | None = None) -> dict[Atom, int]:
        bound = itertools.islice(self.assembly.symbols.items(), count)
        return {symbol: int(self.frame.registers[register]) for symbol, register in bound}

    def _failure(self, check: Node) -> Exception:
        """No state has changed and host calls are not repeated, so the interpreter can find out the details."""
        program, plan, self.observations.replay_only = self.assembly.program, self.assembly.plan, True
        assert program is not None
        try:
            interpreter = Interpreter(program.inputs, self.inputs, self.observations)
            if plan is not None and check.program is plan.program and not program.checks_numerics:
                return interpreter.error(check)
            interpreter.run(ancestors(program.effects))  # up to the iteration that fails, or the first check that does
        except errors.OpError as error:
            return error
        except Mismatch:
            pass
        # The interpreter's rounding took it another way than the kernels went.
        return errors.at_op(check.failure.error, check.failure.op, "a check on its inputs failed")

    def _array(self, node: Node, sizes: dict[Atom, int]) -> np.ndarray:
        if node in self.values:
            return self.values[node]
        if node.prim is Prim.CONST:
            return node.value
        if node.prim is Prim.RESULT and node.inputs[0] in self.values:  # of a host call
            return self.values[node.inputs[0]][node.position]
        if node.prim is Prim.INPUT and isinstance(node.source, Feed):
            return self.inputs[node.source.position]
        if node.prim is Prim.INPUT and isinstance(node.source, Slot):
            return self.compiled.state.storage(node.source).value()
        shape = [symbolic.evaluate(size, sizes) for size in node.shape]
        if 0 in shape:
            return np.empty(shape, node.dtype)
        return self.read(self.assembly.addresses[storage(node)], shape, node.dtype)

    def _compute(self, node: Node, sizes: dict[Atom, int]) -> None:
        arguments = [self._array(x, sizes) for x in node.inputs]
        if node.prim in STORE:
            self._stores = self._stores or ListStores(self.observations)
            self.values[node] = self._stores.apply(node, arguments, sizes)
        elif is_call(node):
            self.values[node] = run_host(node.call, arguments, sizes, self.observations)
        else:
            value = functions.compute(node.attrs, arguments, node.shape, node.dtype, sizes)
            self.values[node] = np.asarray(value, order="C")
            self._publish([node], sizes)
            return
        self._publish(self.compiled.host_results.get(node, ()), sizes)

    def _publish(self, nodes: Sequence[Node], sizes: dict[Atom, int]) -> None:
        assembly = self.assembly
        for node in nodes:
            if node in assembly.addresses:
                self.point(assembly.addresses[node], self._array(node, sizes))
        for symbol, size in sizes.items():
            self.frame.registers[assembly.symbols[symbol]] = size
