"""Collects the lines of one kernel, and its arrays in shared and scratch memory. Every name in it is generated."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from graphjit.kernels.cuda.source import ALIGNMENT, Parameter, Source, Tuning, Work
from graphjit.kernels.loops import Kernel


def memory_type(dtype: np.dtype) -> np.dtype:
    """A bool is stored as a byte, and float16 travels as its bits."""
    return np.dtype("u1" if dtype.kind == "b" else "u2" if dtype == np.float16 else dtype)


def type_name(dtype: np.dtype) -> str:
    dtype = memory_type(dtype)
    return f"{dtype.kind}{8 * dtype.itemsize}"


class Array(NamedTuple):
    """Element `i` is `name[start + i * stride]`."""

    name: str
    dtype: np.dtype
    start: str = ""
    stride: int = 1

    def at(self, index: str) -> str:
        index = index if self.stride == 1 else f"({index}) * {self.stride}"
        return f"{self.name}[{self.start} + {index}]" if self.start else f"{self.name}[{index}]"

    def part(self, start: str, stride: int = 1) -> Array:
        return Array(self.name, self.dtype, f"{self.start} + {start}" if self.start else start, stride)

    def load(self, index: str) -> str:
        return f"({self.at(index)} != u8(0))" if self.dtype.kind == "b" else self.at(index)

    def store(self, index: str, value: str) -> str:
        return f"{self.at(index)} = " + (f"u8({value})" if self.dtype.kind == "b" else value)


class Writer:
    def __init__(self, kernel: Kernel, tuning: Tuning) -> None:
        self.kernel, self.tuning = kernel, tuning
        self.most_blocks, self.shared_left = tuning.most_blocks, tuning.shared_bytes
        self._declarations: list[str] = []
        self._lines: list[str] = []
        self._scratch: list[tuple[Parameter, int]] = []  # with the bytes that each block has of it
        self._depth, self._names = 1, 0

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    def name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}_{self._names}"

    def let(self, expression: str, prefix: str = "t") -> str:
        name = self.name(prefix)
        self.line(f"{name} = {expression}")
        return name

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def loop(self, prefix: str, start: str | int, stop: str | int, step: str | int = 1) -> Iterator[str]:
        """Not a `range`, which would divide to find its length."""
        position = self.let(f"i64({start})", prefix)
        with self.under(f"while {position} < {stop}"):
            yield position
            self.line(f"{position} += {step}")

    def barrier(self) -> None:
        self.line("cuda.syncthreads()")

    def array(self, prefix: str, count: int, dtype: np.dtype) -> Array:
        """Memory of the block's own: shared while there is room, and then scratch."""
        size = -(-max(count, 1) * dtype.itemsize // 16) * 16
        if size > self.shared_left:
            return self.scratch(prefix, count, dtype).part(f"block * {count}")
        self.shared_left -= size
        name = self.name(prefix)
        self._declarations.append(f"    {name} = cuda.shared.array({max(count, 1)}, {type_name(dtype)})")
        return Array(name, dtype)

    def scratch(self, prefix: str, count: int, dtype: np.dtype) -> Array:
        """Global memory with `count` elements for each block of the launch."""
        name = self.name(prefix)
        self._scratch.append((Parameter(name, memory_type(dtype)), count * dtype.itemsize))
        return Array(name, dtype)

    def finish(self, work: Work) -> Source:
        kernel, tuning = self.kernel, self.tuning
        room = tuning.scratch_bytes - ALIGNMENT * len(self._scratch)
        most_blocks = min(self.most_blocks, room // max(sum(size for _, size in self._scratch), 1))
        assert most_blocks, f"too much scratch memory for\n{kernel}"
        offsets = [0]
        for _, size in self._scratch:
            offsets.append(offsets[-1] + -(-size * most_blocks // ALIGNMENT) * ALIGNMENT)
        parameters = [Parameter(buffer.name, memory_type(buffer.dtype)) for buffer in kernel.arguments]
        parameters += [Parameter(f"n{number}") for number in range(len(kernel.sizes))]
        parameters += [parameter for parameter, _ in self._scratch]
        parameters += [Parameter("status", np.dtype(np.int64)), *map(Parameter, ("ticket", "parts", "earlier"))]
        lines = [
            f"def kernel({', '.join(parameter.name for parameter in parameters)}):",
            *self._declarations,
            "    failed = status[0]",
            "    if failed != 0 and failed != ticket:",
            "        return",
            "    thread, block, blocks = i64(cuda.threadIdx.x), i64(cuda.blockIdx.x), i64(cuda.gridDim.x)",
            *self._lines,
        ]
        return Source("\n".join(lines) + "\n", parameters, kernel.sizes, offsets[:-1], most_blocks, work, tuning)
