"""Plans on a CUDA device. A step that has run straight through before with these sizes is one replay of a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir import limits
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.memory import Kept
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.state.session_state import State
from graphjit.kernels.cuda import blas
from graphjit.kernels.cuda.render import render
from graphjit.kernels.cuda.source import Tuning
from graphjit.kernels.loops import Kernel
from graphjit.runtime.cuda.frame import CudaFrame, remember
from graphjit.runtime.cuda.gpu import Gpu, Resource
from graphjit.runtime.cuda.machine import Code, CudaRun
from graphjit.runtime.cuda.memory import Memory
from graphjit.runtime.cuda.products import BlasCall
from graphjit.runtime.execution.division import Divide
from graphjit.runtime.machine.assembler import assemble
from graphjit.runtime.machine.assembly import Loaded
from graphjit.runtime.machine.compiled import CompiledPlan
from graphjit.runtime.machine.raw_memory import out_of_memory


def own_kernels(plan: Plan, tuning: Tuning) -> Iterator[Kernel]:
    """Those that need compiling. A call of cuBLAS has at most one, which lays out a convolution's windows."""
    for launch, _ in plan.launches():
        if not blas.is_call(launch.kernel):
            yield launch.kernel
        elif windows := BlasCall(launch.kernel, tuning.scratch_bytes).windows:
            yield windows


class _Device:
    """Keeps the lasting values of one plan on the device."""

    is_host = False
    memory_bytes = limits.MOST_UNSTORED_BYTES  # its allocator refuses what does not fit

    def __init__(self, memory: Memory, state: State) -> None:
        self._memory, self._state = memory, state
        self._kept: list[Resource] = []

    def _keep(self, resource: Resource) -> int:
        self._kept.append(resource)
        return resource.address

    def constant(self, array: np.ndarray) -> int:
        return self._keep(self._memory.constant(array))

    def slot(self, slot: Slot) -> int:
        return self._keep(self._memory.mirror(self._state.storage(slot)).place())

    def kept(self, place: Kept) -> int:
        raise AssertionError("only plans for the CPU keep values")

    def load(self, kernel: Kernel) -> Loaded:
        if blas.is_call(kernel):
            scratch = [self._memory.scratch().address] if blas.needs_scratch(kernel) else []
            return Loaded(*self._memory.gpu.load_blas_call(kernel), scratch)
        (handle, source, _), compiled = self._memory.gpu.load(kernel)
        return Loaded(handle, compiled, [self._memory.scratch().address + offset for offset in source.scratch_offsets])


class CudaPlan(CompiledPlan):
    def __init__(self, program: Program, plan: Plan, feed_count: int, state: State, memory: Memory) -> None:
        compiled = memory.gpu.load_all(own_kernels(plan, memory.gpu.driver.tuning))
        super().__init__(assemble(program, plan, feed_count, _Device(memory, state)), state)
        self.assembly.compiled += compiled
        self.frames: list[CudaFrame] = []  # threads that run the plan at once each have their own
        self._memory, self._code = memory, Code(self.assembly)
        self._written = [memory.mirror(state.storage(slot)) for slot in plan.program.updates if not slot.is_resizable]
        memory.add_plan(self)

    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        results: list[Any] = self.no_results.copy()
        self._memory.begin_run()
        try:
            try:
                frame = self.frames.pop()
            except IndexError:
                frame = CudaFrame(self.assembly, self._memory, self._written)
            try:
                self.state.locks.holding(self.ticket.copy(), lambda: self._run(frame, feeds, results, observations))
            except BaseException as error:
                # Only these leave the registers in order: another may come in the middle of a swap or of growing.
                if isinstance(error, Mismatch | Divide | errors.OpError) and not isinstance(
                    error, errors.ResourceExhaustedError
                ):
                    self.frames.append(frame)
                else:
                    frame.release()
                if isinstance(error, MemoryError):
                    raise out_of_memory(error) from None
                raise
            self.frames.append(frame)
        finally:
            self._memory.end_run()
        for number in self.scalars:
            results[number] = results[number][()]
        return results

    def _run(self, frame: CudaFrame, feeds: list[np.ndarray], results: list[Any], observations: Observations) -> None:
        if self.layout != self.state.layout:  # a variable has moved while this run waited
            raise Mismatch
        shapes = tuple([feed.shape for feed in feeds])
        replay = frame.replays.get(shapes)
        if replay is None:
            inputs = [*feeds, *[stored.array for stored in self.resizable]]
            run = CudaRun(self, self._code, frame, inputs, results, observations)
            run.finish(run.resume())
            if run.replay is not None and self.plain:
                remember(frame.replays, shapes, run.replay)
            return
        for position, pinned in replay.feeds:
            pinned[...] = feeds[position]
        if failed := frame.submit(replay.batch, replay.checks):
            CudaRun(self, self._code, frame, feeds, results, observations).finish(failed)
        for position, pinned in replay.fetches:
            results[position] = pinned.copy()


class CudaAccelerator:
    """One Session's use of a device."""

    has_parallel_loops = has_growing_stacks = writes_into_stores = packs_matrices = False
    routines = ("top_k", "merge_sort", blas.ROUTINE)  # a pass turns the first into the second

    def __init__(self, gpu: Gpu, limit: int) -> None:
        self._memory = Memory(gpu, limit)

    def lanes(self, itemsize: int) -> int:
        return 1

    def panel_width(self, columns: int, itemsize: int) -> int:
        return columns

    def plan(self, program: Program, plan: Plan, feed_count: int, state: State) -> CompiledPlan:
        return CudaPlan(program, plan, feed_count, state, self._memory)

    def describe(self, kernel: Kernel) -> str:
        if blas.is_call(kernel):
            return f"# cuBLAS\n{kernel}"
        source = render(kernel, self._memory.gpu.driver.tuning)
        return f"# launch: {source.launch_shape()}\n{source.text.rstrip()}"

    def close(self) -> None:
        self._memory.close()
