"""Interprets a plan's instructions for a CUDA device. `kernels/instructions.py` defines them.

Launches and copies are only noted. They go to the device as one batch when the host needs something back: at the end,
at a stop, or to read a size. Checks wait until then too, since a kernel does nothing once another has set a flag.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler.ir.dtypes import INT64
from graphjit.compiler.state.observations import Observations
from graphjit.kernels import instructions, loops
from graphjit.kernels.instructions import SPARE_STORE, STORE, Op
from graphjit.kernels.loops import Buffer, Kernel, Pass, Scalar
from graphjit.kernels.symbolic import Axis, Symbol
from graphjit.runtime.cuda.driver import Gemm
from graphjit.runtime.cuda.frame import CudaFrame, Replay
from graphjit.runtime.cuda.gpu import Batch, Command, Function
from graphjit.runtime.cuda.lists import CudaListStore
from graphjit.runtime.cuda.products import Zeros
from graphjit.runtime.machine.assembly import Assembly, Stop
from graphjit.runtime.machine.compiled import CompiledPlan, StopHandler
from graphjit.runtime.machine.raw_memory import out_of_memory

_ARITHMETIC: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add, Op.MUL: operator.mul, Op.FLOORDIV: lambda a, b: a // max(b, 1), Op.MIN: min, Op.MAX: max,
}  # fmt: skip
_RELATIONS = {Op.EQUAL: operator.eq, Op.UNEQUAL: operator.ne, Op.AT_LEAST: operator.ge}


class Instruction(NamedTuple):
    op: Op
    operands: list[int]
    stop: Stop | None
    next: int


class Code:
    def __init__(self, assembly: Assembly) -> None:
        self.instructions: dict[int, Instruction] = {}  # by their place in the assembly's code
        self.on_device: set[int] = set()  # the registers that a kernel may get, among others
        words, place = assembly.code, 0
        while place < len(words):
            op = Op(words[place])
            end = place + instructions.length(words, place)
            operands = words[place + 1 : end]
            self.instructions[place] = Instruction(op, operands, assembly.stops.get(place), end)
            if op not in (Op.INPUT, Op.READ, Op.RESULT, Op.JUMP):
                self.on_device.update(operands[3:] if op is Op.LAUNCH else operands)
            place = end


@functools.cache
def _copy_kernel(width: int, zeros: bool) -> Kernel:
    dtype, count = np.dtype(f"u{width}"), Symbol("count").expr
    target, origin, axis = Buffer("b0", dtype, count, written=True), Buffer("b1", dtype, count), Axis("r0", count)
    value = Scalar("const", (), 0, dtype) if zeros else Scalar("load", (), (origin, axis.expr), dtype)
    return Kernel([target, origin], [axis], [Pass([], [loops.Store(target, axis.expr, value)])])


class CudaRun(StopHandler):
    frame: CudaFrame

    def __init__(
        self,
        compiled: CompiledPlan,
        code: Code,
        frame: CudaFrame,
        inputs: list[np.ndarray],
        results: list[Any],
        observed: Observations,
    ) -> None:
        super().__init__(compiled, frame, inputs, results, observed)
        self.code, self.place, self.registers = code, 0, frame.registers
        self.replay: Replay | None = None  # the whole run, if the feeds' shapes alone decided it
        self._straight = True
        self._own_stores: dict[int, CudaListStore] = {}  # by depth
        self._on_host: dict[int, np.ndarray] = {}  # by register: values that need no download
        self._feeds: list[tuple[int, np.ndarray]] = []  # the position of each that is uploaded, and its pinned array
        self._fetches: list[tuple[int, int, list[int], np.dtype]] = []  # position, register, shape and dtype
        # What the next batch will hold.
        self._uploads: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by register: the pinned array, and its values
        self._launches: list[Command] = []
        self._checks: dict[int, Stop] = {}  # by the flag's register
        self._last: tuple[Batch, dict[int, Stop]]  # the batch before, and its checks

    def resume(self) -> Stop | None:
        registers = self.registers
        while True:
            op, operands, stop, following = self.code.instructions[self.place]
            here, self.place, stopped = self.place, following, None
            if op is Op.LAUNCH and registers[operands[0]] < 0:
                self._call_blas(registers[operands[0]], [registers[number] for number in operands[3:]])
            elif op is Op.LAUNCH:
                function = self.frame.gpu.functions[registers[operands[0]]]
                self._launch(function, [registers[number] for number in operands[3:]])
            elif op in _ARITHMETIC:
                registers[operands[0]] = _ARITHMETIC[op](registers[operands[1]], registers[operands[2]])
                if not -(2**63) <= registers[operands[0]] < 2**63:
                    if stop is None:
                        raise out_of_memory("its size overflows")
                    stopped = self._pause() or stop
            elif op in _RELATIONS:
                assert stop is not None
                if stop.reason == "check":
                    self._checks[operands[0]] = stop
                elif not _RELATIONS[op](registers[operands[0]], registers[operands[1]]):
                    stopped = self._pause() or stop
            elif op is Op.JUMP:
                self.place = following if registers[operands[0]] else here + operands[1]
            elif op is Op.INPUT:
                stopped = None if self._input(*operands) else stop
            elif op is Op.RESULT:
                self._result(*operands)
            elif op is Op.COPY:
                self._copy(*[registers[number] for number in operands])
            elif op is Op.READ:
                stopped = self._read_size(*operands)
            elif op is Op.PYTHON:
                self._straight, stopped = False, self._pause() or stop
            elif op is Op.RESET:
                self._own_stores[registers[STORE]] = CudaListStore(self.frame, registers[STORE], self._copy)
            elif op is Op.TALLY:
                self._own_stores[registers[STORE]].tally(*operands)
            elif op in (Op.PUT, Op.GET):
                store, spare = self._own_stores[registers[STORE]], self._own_stores.get(registers[SPARE_STORE])
                stopped = self._use_store(store.put if op is Op.PUT else functools.partial(store.get, spare), *operands)
            else:
                assert op is Op.END, op
                return self._end()
            if stopped is not None:
                return stopped

    def _launch(self, function: Function, arguments: list[int]) -> None:
        source = function.source
        end = len(arguments) - len(source.scratch_offsets)
        arguments += self.frame.status.address, len(self._launches) + 1
        for blocks, parts, earlier in function.grids(tuple(arguments[end - len(source.sizes) : end])):
            self._launches.append(
                ("launch", function.handle, blocks, source.work.threads, (*arguments, parts, earlier))
            )

    def _call_blas(self, handle: int, arguments: list[int]) -> None:
        call, windows = self.frame.gpu.blas_calls[handle]
        for step in call.steps(arguments):
            if isinstance(step, Gemm):
                self._launches.append(("multiply", step))
            elif isinstance(step, Zeros):
                self._copy(step.address, None, step.size)
            else:
                assert windows is not None
                self._launch(windows, step.arguments)

    def _copy(self, target: int, origin: int | None, size: int) -> None:
        """Takes zeros for None. It is a kernel, which like any other does nothing after a failed check."""
        if size and target != origin:
            zeros, origin = origin is None, origin or target
            width = 1 if (target | origin | size) % 4 else 4
            self._launch(self.frame.gpu.load(_copy_kernel(width, zeros))[0], [target, origin, size // width])

    def _use_store(self, action: Callable[..., None], result: int, *operands: int) -> Stop | None:
        number, instance, index, indices, count = (self.registers[operand] for operand in operands[:5])
        positions = [0] * count
        if indices and count:
            array, failed = self._fetch(operands[3], [count], INT64)
            if failed is not None:
                return failed
            positions = array.tolist()
        action(result, [(number, instance, index + position) for position in positions], *operands[5:])
        return None

    def _input(self, position: int, register: int, rank: int, *extents: int) -> bool:
        array, first_slot = self.inputs[position], len(self.inputs) - len(self.compiled.resizable)
        if array.ndim != rank:
            return False
        for number, extent in zip(extents, array.shape):
            self.registers[number] = extent
        if position < first_slot:
            self.point(register, array)
            if register in self._uploads:
                self._feeds.append((position, self._uploads[register][0]))
        else:
            self._straight = False
            if not array.dtype.hasobject:
                mirror = self.frame.memory.mirror(self.compiled.resizable[position - first_slot])
                self.frame.use(register, mirror.place())
        return True

    def _result(self, position: int, register: int, dtype_register: int, rank: int, *extents: int) -> None:
        shape, dtype = [self.registers[number] for number in extents], self.assembly.result_dtypes[position]
        if math.prod(size or 1 for size in shape) * dtype.itemsize >= 2**63:
            raise out_of_memory("its size overflows")
        self.frame.reserve(register, math.prod(shape) * dtype.itemsize)
        self._fetches.append((position, register, shape, dtype))

    def point(self, register: int, array: np.ndarray) -> None:
        self._on_host[register] = array
        if register in self.code.on_device and not array.dtype.hasobject:
            self.frame.reserve(register, array.nbytes)
            self._uploads[register] = self.frame.pinned[register].view(array.shape, array.dtype), array

    def read(self, register: int, shape: list[int], dtype: np.dtype) -> np.ndarray:
        array, failed = self._fetch(register, shape, dtype)
        assert failed is None  # the stop that led here has already settled the checks
        array.flags.writeable = False
        return array

    def _read_size(self, result: int, register: int) -> Stop | None:
        size, failed = self._fetch(register, [], INT64)
        self.registers[result] = int(size)
        return failed

    def _fetch(self, register: int, shape: list[int], dtype: np.dtype) -> tuple[np.ndarray, Stop | None]:
        """The values, and the first check that failed before they were made."""
        self._straight = False
        if register in self._on_host:
            array = self._on_host[register].reshape(-1).view(dtype).reshape(shape)
            return array, self._pause() if self._checks else None
        array = np.empty(shape, dtype)
        return array, self._flush(after=[("download", array.ctypes.data, self.registers[register], array.nbytes)])

    def _pause(self) -> Stop | None:
        """Lets the kernels so far finish, and gives the first check that failed."""
        if not self._launches:
            self._checks = {}  # their kernels had nothing to look at
            return None
        self._straight = False
        return self._flush()

    def _flush(self, downloads: Sequence[Command] = (), after: Sequence[Command] = ()) -> Stop | None:
        frame, commands = self.frame, []
        for register, (pinned, array) in self._uploads.items():
            if array.size:
                pinned[...] = array
                commands.append(("upload", self.registers[register], frame.pinned[register].address, array.nbytes))
        commands += [*self._launches, *downloads, *[frame.status_download] * bool(self._checks)]
        batch, checks = frame.batch(tuple(commands)), self._checks
        self._uploads, self._launches, self._checks = {}, [], {}
        self._last = batch, checks
        return frame.submit(batch, checks, after)

    def _end(self) -> Stop | None:
        self._own_stores = {}  # they lead back here, and a cycle would keep the feeds alive
        pinned = self.frame.pinned
        fetches = [
            (position, pinned[register].view(shape, dtype)) for position, register, shape, dtype in self._fetches
        ]
        downloads = [
            ("download", pinned[register].address, self.registers[register], view.nbytes)
            for (_, register, _, _), (_, view) in zip(self._fetches, fetches)
            if view.size
        ]
        failed = self._flush(downloads)
        if failed is None:
            for position, view in fetches:
                self.results[position] = view.copy()
            self.replay = Replay(*self._last, self._feeds, fetches) if self._straight else None
        return failed
