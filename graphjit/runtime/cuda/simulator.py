"""A simulated GPU, whose kernels run in numba's CUDA simulator.

It is strict where a real one might forgive: its addresses mean nothing on the host, new memory holds NaN, an access
beyond an allocation raises, and nothing in the stream happens before a synchronisation.
"""

from __future__ import annotations

import bisect
import ctypes
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.kernels.cuda import simulation
from graphjit.kernels.cuda.source import ALIGNMENT, TINY, Source
from graphjit.kernels.cuda.toolchain import Cubin
from graphjit.runtime.cuda.driver import Gemm, Properties

PROPERTIES = Properties(0, "CUDA simulator", (9, 0), 1 << 30)
_Action = Callable[[], object]


def visible() -> list[Properties]:
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip() != "0":
        raise RuntimeError("GRAPHJIT_DEVICE=cudasim has one GPU, 0, which CUDA_VISIBLE_DEVICES must name first")
    return [PROPERTIES]


class _Heap:
    def __init__(self) -> None:
        self.blocks: dict[int, np.ndarray] = {}
        self._starts: list[int] = []

    def add(self, address: int, block: np.ndarray) -> int:
        self.blocks[address] = block
        bisect.insort(self._starts, address)
        return address

    def remove(self, address: int) -> None:
        del self.blocks[address], self._starts[bisect.bisect_left(self._starts, address)]

    def onward(self, address: int) -> np.ndarray:
        """The bytes from the address to the end of its allocation; none if it is not in one."""
        place = bisect.bisect_right(self._starts, address) - 1
        return self.blocks[self._starts[place]][address - self._starts[place] :] if place >= 0 else np.empty(0, "u1")


def _fault(cause: str) -> Exception:
    return errors.InternalError(None, None, f"the simulated GPU met a fault: {cause}")


def to_tf32(x: np.ndarray) -> np.ndarray:
    """Rounds float32 to ten bits of mantissa, as tensor cores do."""
    rounded = ((x.view(np.uint32) + np.uint32(0x1000)) & np.uint32(0xFFFFE000)).view(np.float32)
    return np.where(np.isfinite(x), rounded, x)


class Simulator:
    tuning = TINY
    launcher = staticmethod(simulation.launcher)

    def __init__(self, properties: Properties = PROPERTIES) -> None:
        self._left, self._next_address = properties.memory_bytes, 1 << 56
        self._device, self._pinned = _Heap(), _Heap()
        self._kernels: list[tuple[Source, Callable[[int, Sequence[Any]], None]]] = []
        self._graphs: dict[int, list[_Action]] = {}
        self._graph_numbers = itertools.count(1)
        self._stream: list[_Action] = []
        self._captured: list[_Action] | None = None

    def activate(self) -> None:
        """Any thread may use it."""

    def deactivate(self) -> None:
        """It has replaced no context."""

    def allocate(self, size: int) -> int:
        if size > self._left:
            raise errors.ResourceExhaustedError(None, None, "the simulated GPU is out of memory")
        address = self._device.add(self._next_address, np.full(size, 0xFF, np.uint8))
        self._left -= size
        self._next_address += (size // ALIGNMENT + 2) * ALIGNMENT
        return address

    def free(self, address: int) -> None:
        self._left += len(self._device.blocks[address])
        self._device.remove(address)

    def allocate_pinned(self, size: int) -> int:
        block = np.full(size, 0xFF, np.uint8)
        return self._pinned.add(block.ctypes.data, block)

    def free_pinned(self, address: int) -> None:
        self._pinned.remove(address)

    def compile(self, source: Source) -> Cubin:
        """The simulator runs the text itself."""
        return Cubin("kernel", b"", compiled=True)

    def load(self, source: Source, cubin: Cubin) -> int:
        self._kernels.append((source, self.launcher(source)))
        return len(self._kernels)

    def enqueue(self, action: _Action) -> None:
        (self._stream if self._captured is None else self._captured).append(action)

    def _copy(self, device: int, host: int, size: int, upward: bool) -> None:
        pinned = len(self._pinned.onward(host)) > 0
        if self._captured is not None and not pinned:
            raise _fault("a graph copies memory that is not pinned")

        def copy() -> None:
            memory = self._device.onward(device)
            if len(memory) < size or pinned and len(self._pinned.onward(host)) < size:
                raise _fault(f"a copy of {size} bytes leaves its allocation")
            target, origin = (memory.ctypes.data, host) if upward else (host, memory.ctypes.data)
            ctypes.memmove(target, origin, size)

        self.enqueue(copy)

    def upload(self, device: int, host: int, size: int) -> None:
        self._copy(device, host, size, upward=True)

    def download(self, host: int, device: int, size: int) -> None:
        self._copy(device, host, size, upward=False)

    def launch(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        self.enqueue(functools.partial(self._run, kernel, blocks, threads, tuple(arguments)))

    def _run(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        source, run = self._kernels[kernel - 1]
        if blocks < 1 or threads != source.work.threads:
            raise _fault(f"a launch of {blocks} x {threads} threads")
        values: list[Any] = []
        for (name, element), argument in zip(source.parameters, arguments, strict=True):
            if element is None:
                values.append(argument)
            elif argument % element.itemsize:
                raise _fault(f"{name} is not aligned")
            else:
                memory = self._device.onward(argument)
                values.append(memory[: len(memory) - len(memory) % element.itemsize].view(element))
        run(blocks, values)

    def load_blas(self) -> None:
        """NumPy stands in for cuBLAS."""

    def multiply(self, gemm: Gemm) -> None:
        self.enqueue(functools.partial(self._multiply, gemm))

    def elements(self, address: int, dtype: np.dtype, shape: Sequence[int], strides: Sequence[int]) -> np.ndarray:
        """Device memory as an array, with strides in elements."""
        try:
            array = np.ndarray(
                shape, dtype, self._device.onward(address).data, 0, [x * dtype.itemsize for x in strides]
            )
        except (TypeError, ValueError):
            raise _fault(f"an array of shape {list(shape)} leaves its allocation") from None
        if address % dtype.itemsize:
            raise _fault("an array is not aligned")
        return array

    def _multiply(self, gemm: Gemm) -> None:
        def operand(address: int, rows: int, columns: int, stride: int, transposed: bool) -> np.ndarray:
            strides = (stride, 1, rows) if transposed else (stride, columns, 1)
            x = self.elements(address, gemm.dtype, (gemm.batch, rows, columns), strides).astype(gemm.result_dtype)
            return to_tf32(x) if gemm.tf32 else x

        a = operand(gemm.a, gemm.m, gemm.k, gemm.a_stride, gemm.transpose_a)
        b = operand(gemm.b, gemm.k, gemm.n, gemm.b_stride, gemm.transpose_b)
        c = self.elements(gemm.c, gemm.result_dtype, (gemm.batch, gemm.m, gemm.n), (gemm.m * gemm.n, gemm.n, 1))
        with np.errstate(all="ignore"):
            c[...] = c + a @ b if gemm.adds else a @ b

    def begin_capture(self) -> None:
        self._captured = []

    def end_capture(self) -> int:
        assert self._captured is not None
        number = next(self._graph_numbers)
        self._graphs[number], self._captured = self._captured, None
        return number

    def replay(self, graph: int) -> None:
        self._stream += self._graphs[graph]

    def destroy_graph(self, graph: int) -> None:
        del self._graphs[graph]

    def synchronize(self) -> None:
        if self._captured is not None:
            raise _fault("a synchronisation during a capture")
        actions, self._stream = self._stream, []
        for action in actions:
            action()
