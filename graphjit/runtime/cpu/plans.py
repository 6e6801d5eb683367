"""Runs a compiled plan: one native call, with returns to Python only for host calls, more memory and failures."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.primitives import STORE, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.reference.interpreter import copy_of
from graphjit.compiler.schedule.materialization import on_host
from graphjit.compiler.schedule.memory import Kept
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.state.session_state import State, Storage
from graphjit.kernels import instructions, symbolic, system
from graphjit.kernels.cpu import driver, jit, pool, render, top_k
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.collectives import Field, Phase
from graphjit.kernels.cpu.gemm import methods
from graphjit.kernels.instructions import Address
from graphjit.kernels.loops import Kernel
from graphjit.runtime import tracing
from graphjit.runtime.cpu.workspace import CpuFrame, Workspace
from graphjit.runtime.execution.division import Divide
from graphjit.runtime.machine.assembler import assemble
from graphjit.runtime.machine.assembly import Assembly, Loaded, Stop
from graphjit.runtime.machine.compiled import CompiledPlan, StopHandler
from graphjit.runtime.machine.raw_memory import allocate, array_at, out_of_memory
from graphjit.util import deadline

_PATIENCE_OF_OTHERS = 1.0  # seconds
_MANY_NODES = 300  # the passes then take long enough for the code that every plan needs to compile meanwhile


@functools.cache
def prepare() -> None:
    """What a process does once, when it opens its first Session. It compiles nothing."""
    jit.prepare()
    system.memory_bytes()
    with contextlib.suppress(jit.NotCached):
        jit.functions([jit.cached(source.description) for source in (driver.SOURCE, pool.SOURCE)], targets.current())


class CpuBackend:
    has_parallel_loops = has_growing_stacks = writes_into_stores = packs_matrices = True
    routines = tuple(top_k.ROUTINES)

    def lanes(self, itemsize: int) -> int:
        return targets.current().lanes(itemsize)

    def panel_width(self, columns: int, itemsize: int) -> int:
        return methods.panel_width(columns, itemsize, targets.current())


class Host:
    """The CPU as a device: kernels use arrays where they are."""

    is_host = True

    def __init__(self, state: State) -> None:
        self._state = state
        self._kept: list[object] = []
        self.memory_bytes = system.memory_bytes()

    def assemble(
        self, program: Program, make_plan: Callable[[Program], Plan], feed_count: int, threads: int,
        carries: dict[int, int] | None,
    ) -> Assembly:  # fmt: skip
        """With `carries`, a run may go on through several iterations of a loop, each as atomic as a run by itself.

        It replaces those feeds by those results, in the caller's list.
        """
        others, target = [driver.SOURCE, pool.SOURCE][:threads], targets.current()
        if threads > 1 and len(program.nodes) > _MANY_NODES:
            multiplies = any(node.prim in (Prim.MATMUL, Prim.CONVOLVE) for node in program.nodes)
            jit.start_loading(others + [render.BLOCKS] * multiplies, target)
        plan = make_plan(program)
        kernels = [launch.kernel for launch, _ in plan.launches()]
        self._compiled = render.compile_kernels(kernels, target, threads, others)
        repeats = carries is not None and _can_repeat(plan, self._state)
        return assemble(program, plan, feed_count, self, carries if repeats else None)

    def link(self, assembly: Assembly) -> bool:
        """Gives an assembly from another process its addresses, unless some of its code is in neither cache."""
        wanted = [jit.cached(x) for x in assembly.links.values() if isinstance(x, str)]
        try:
            codes = jit.functions([*wanted, driver.SOURCE], targets.current())  # each loading takes half a millisecond
        except jit.NotCached:
            return False
        self._kept += codes.values()
        for register, x in assembly.links.items():
            assembly.registers[register] = codes[x].address if isinstance(x, str) else self._address(x)
        assembly.kept.append(self)
        return True

    def _address(self, target: object) -> int:
        if isinstance(target, np.ndarray):
            return self.constant(target)
        if isinstance(target, Slot):
            return self.slot(target)
        return self.kept(target) if isinstance(target, Kept) else id(target)

    def constant(self, array: np.ndarray) -> int:
        self._kept.append(array)
        return Address(array.ctypes.data, array)

    def slot(self, slot: Slot) -> int:
        return Address(self.constant(self._state.storage(slot).array), slot)

    def kept(self, place: Kept) -> int:
        return Address(self.constant(self._state.kept.setdefault(place.key, allocate(place.size))), place)

    def load(self, kernel: Kernel) -> Loaded:
        return Loaded(*self._compiled[kernel][:3])


def _can_repeat(plan: Plan, state: State) -> bool:
    """Whether nothing has to be done in Python between one run and the next."""
    slots, nodes = plan.program.slots_used(), list(plan.program.all_nodes())
    in_place = all(state.storage(slot).initialised and not slot.is_resizable for slot in slots)
    shares = any(node.prim in STORE and isinstance(node.list_id.home, str) for node in nodes)
    return in_place and not shares and not any(map(on_host, nodes))


class CpuPlan(CompiledPlan):
    def __init__(self, assembly: Assembly, state: State, threads: int, workspaces: list[Workspace]) -> None:
        """`workspaces` has those of the Session that are not in use."""
        super().__init__(assembly, state)
        self._threads, self._workspaces = min(threads, pool.MOST_THREADS), workspaces
        self._code = np.array(self.assembly.code, np.int64)
        self._start = self._code.ctypes.data
        self._driver = driver.load()
        self._frames: dict[Workspace, CpuFrame] = {}
        self._shared = {home: register for home, register in self.assembly.stores.items() if isinstance(home, str)}
        self.observes, self._stale = assembly.observes, assembly.stale

    def _frame(self, workspace: Workspace) -> CpuFrame:
        frame = self._frames.pop(workspace, None)
        frame = frame or CpuFrame(self.assembly, self._start, self._threads, workspace, self.ticket.copy())
        frame.place()
        return self._frames.setdefault(workspace, frame)

    def run(self, feeds: list[np.ndarray], observations: Observations | None) -> list[Any]:
        """`observations` may be None if the plan `observes` nothing."""
        spans = tracing.current.get()
        if spans is not None and self.assembly.plan is None:
            raise Mismatch
        try:
            workspace = self._workspaces.pop()
        except IndexError:
            workspace = Workspace()
        frame = self._frames.get(workspace)
        if frame is None or frame.version != workspace.version:
            frame = self._frame(workspace)
        if pool.POOL.threads < self._threads:
            pool.POOL.grow(self._threads)
        results: list[Any] = self.no_results.copy()
        state, locks = self.state, self.state.locks
        if spans is not None:
            frame.start_trace()
        if exchanges := self.assembly.exchanges:
            retried = observations is not None and bool(observations.host_results)
            frame.registers[self.assembly.through_python] = retried or not exchanges[0].world.is_usable
        if self.assembly.repeats is not None:
            frame.registers[self.assembly.repeats] = observations is not None and observations.may_repeat
        if self._shared:
            assert observations is not None
            frame.share({register: observations.run.store(home) for home, register in self._shared.items()})
        try:
            locks.acquire(frame.ticket)
            if self.layout != state.layout:  # a variable has moved while this run waited
                raise Mismatch
            if state.fresh and self.ticket.written:
                state.outdate(self.ticket.written)
            if (stale := self._stale) is not None:
                frame.registers[stale] = self.ticket not in state.fresh
            inputs = [*feeds, *[stored.array for stored in self.resizable]] if self.resizable else feeds
            try:
                stopped = self._driver(frame.registers, inputs, results)
            except (MemoryError, ValueError) as error:
                raise out_of_memory(error) from None
            if in_python := stopped or not self.plain:
                observations = observations or Observations(state)
                _CpuStopHandler(self, frame, inputs, results, observations).finish(self._stop(frame, stopped))
            if stale is not None:
                state.fresh[self.ticket] = self.assembly.sources
            locks.release(frame.ticket)
            if in_python:
                frame.tidy()
                if frame.version != workspace.version:  # now, so that the next run allocates nothing
                    frame.place()
        except BaseException as error:
            locks.release(frame.ticket)
            if any(x.phase(frame.registers) in (Phase.ASKED, Phase.AGREED, Phase.SENT) for x in exchanges):
                exchanges[0].world.stranded.append((self, self._frames.pop(workspace), feeds, results))
                raise
            if spans is not None:
                spans += self._spans(frame)
            frame.undo_shared()
            if isinstance(error, Mismatch | Divide | errors.OpError):  # another may come while the frame is changing
                frame.rewind()
            else:
                del self._frames[workspace]
                workspace.release()
                workspace.stores.clear()
            self._workspaces.append(workspace)
            raise
        if spans is not None:
            spans += self._spans(frame)
        self._workspaces.append(workspace)
        for number in self.scalars:
            results[number] = results[number][()]
        return results

    def _spans(self, frame: CpuFrame) -> list[tracing.Span]:
        sizes = {symbol: int(frame.registers[register]) for symbol, register in self.assembly.symbols.items()}
        launches, nanoseconds = self.assembly.launches, system.clock_nanoseconds
        return [
            tracing.Span(launches[(address - self._start) // 8], nanoseconds(a), nanoseconds(b), sizes)
            for address, a, b in frame.end_trace()
            if (address - self._start) // 8 in launches  # of a loop over blocks, this thread's kernels stand for it
        ]

    def _stop(self, frame: CpuFrame, stopped: int) -> Stop | None:
        if not stopped:
            return None
        if stopped == instructions.Op.LAUNCH:
            return Stop("pause")
        stop = self.assembly.stops.get((int(frame.registers[instructions.STOPPED_AT]) - self._start) // 8)
        if stop is None:
            raise out_of_memory("its size overflows")
        return stop


class _CpuStopHandler(StopHandler):
    compiled: CpuPlan
    frame: CpuFrame

    def finish(self, stop: Stop | None) -> None:
        self._backups: dict[Storage, np.ndarray] = {}
        try:
            super().finish(stop)
        except BaseException:
            for stored, value in self._backups.items():
                np.copyto(stored.array, value)
            raise

    def _handle(self, stop: Stop) -> None:
        if stop.reason == "extend":
            self.frame.extend(*stop.subject)
            return
        if stop.reason == "backup":
            if self.assembly.repeats is not None:  # the copies must not undo an iteration that has finished
                self.frame.registers[self.assembly.repeats] = 0
            with contextlib.suppress(MemoryError):  # the step then runs to its end
                self._backups = {x: x.array.copy() for x in map(self.compiled.state.storage, stop.subject)}
                self.frame.registers[instructions.NO_PAUSES] = 0
            return
        if stop.reason == "store":
            self.frame.grow_stores()
            return
        if stop.reason == "pause":
            self._give_way()
        try:
            if stop.reason == "waiting":
                stop.subject.raise_if_disagreed(self.frame.registers)
                stop = Stop("pause")
            elif stop.reason == "check":
                self._record_collectives()
                self.frame.undo_shared()
            super()._handle(stop)
        except (Mismatch, errors.OpError) as error:
            if stop.reason == "waiting":
                assert isinstance(error, errors.OpError)
                self.observations.host_results[stop.subject.node.call.key] = [copy_of(error)]
            if stop.reason != "pause":
                self._record_collectives()
            raise

    def _give_way(self) -> None:
        """A loop that keeps another thread from a variable may be waiting for that very thread."""
        compiled = self.compiled
        watching = compiled.watcher is not None and not self.assembly.exchanges
        if watching and compiled.state.locks.longest_wait_for(self.frame.ticket) > _PATIENCE_OF_OTHERS:
            raise Divide(inside=[compiled.watcher], always=False)

    def _record_collectives(self) -> None:
        """The run is about to fail or to start again, and must make none of them twice."""
        registers = self.frame.registers
        for exchange in self.assembly.exchanges:
            registers[self.assembly.through_python] = 1
            exchange.complete(registers, deadline.check)
            if exchange.phase(registers) == Phase.DONE:
                shape = [symbolic.evaluate(size, self._sizes()) for size in exchange.shape]
                result = self.read(exchange.registers[Field.RESULT], shape, exchange.dtype).copy()
                self.observations.host_results[exchange.node.call.key] = [[result]]

    def resume(self) -> Stop | None:
        try:
            stopped = self.compiled._driver(self.frame.registers, self.inputs, self.results)
        except (MemoryError, ValueError) as error:
            raise out_of_memory(error) from None
        return self.compiled._stop(self.frame, stopped)

    def read(self, register: int, shape: list[int], dtype: np.dtype) -> np.ndarray:
        return array_at(int(self.frame.registers[register]), shape, dtype)

    def point(self, register: int, array: np.ndarray) -> None:
        self.frame.registers[register] = array.ctypes.data
