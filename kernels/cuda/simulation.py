"""Runs a kernel's source in numba's CUDA simulator, with a Python thread for each thread of a block.

The simulator has no libdevice, so NumPy stands in for it. Its own launcher spins while it waits for a barrier, which
takes milliseconds each time; here the threads sleep instead.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphjit.kernels.cuda.render import define
from graphjit.kernels.cuda.source import Source


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def _of_type(function: Callable[..., Any], kind: type) -> Callable[..., Any]:
    """Compiled code would convert an argument of another type, and then differ from the simulator."""

    def call(*args: Any) -> Any:
        for x in args:
            if type(x) is not kind:
                raise TypeError(f"expected {kind.__name__}, but got {type(x).__name__}")
        return kind(function(*args))

    return call


def _libdevice() -> SimpleNamespace:
    names = ("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil", "rint")
    plain: dict[str, Any] = {name: getattr(np, name) for name in (*names, "fabs", "fmod")}
    plain |= {f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
    plain |= {"pow": np.power, "erf": math.erf, "erfc": math.erfc, "lgamma": _lgamma}
    plain["fma"] = lambda a, b, c: float(a) * float(b) + float(c)
    rounded: dict[str, Any] = {"mul": lambda a, b: a * b, "div": lambda a, b: a / b, "sqrt": np.sqrt}
    functions = {
        "half2float": lambda x: np.float32(x.view(np.float16)),
        "float2half_rn": lambda x: np.float16(x).view(np.int16),
        "float_as_int": lambda x: x.view(np.int32),
        "int_as_float": lambda x: x.view(np.float32),
        "double_as_longlong": lambda x: x.view(np.int64),
        "longlong_as_double": lambda x: x.view(np.float64),
    }
    for kind, prefix, suffix in ((np.float32, "f", "f"), (np.float64, "d", "")):
        functions |= {name + suffix: _of_type(function, kind) for name, function in plain.items()}
        functions |= {f"{prefix}{name}_rn": _of_type(function, kind) for name, function in rounded.items()}
    return SimpleNamespace(**functions)


LIBDEVICE = _libdevice()


class Pointer:
    """Memory from some address to the end of its allocation. Unlike an array, it takes no negative index."""

    __slots__ = ("elements",)

    def __init__(self, elements: np.ndarray) -> None:
        self.elements = elements

    def __getitem__(self, index: int) -> Any:
        if index < 0:
            raise IndexError(f"a kernel read element {index}")
        return self.elements[index]

    def __setitem__(self, index: int, value: Any) -> None:
        if index < 0:
            raise IndexError(f"a kernel wrote element {index}")
        self.elements[index] = value


class _Block:
    """The threads of one block, which runs each block of the grid in turn. Only one of them runs at any time."""

    def __init__(self, threads: int) -> None:
        self.barrier, self.turn = threading.Barrier(threads), threading.Lock()
        self.failures: list[BaseException] = []

    def syncthreads(self) -> None:
        self.turn.release()
        try:
            self.barrier.wait()
        finally:
            self.turn.acquire()

    def run(self, kernel: Callable[[], None], thread: Any, places: Sequence[Any]) -> None:
        with self.turn, np.errstate(all="ignore"):
            try:
                for thread.blockIdx in places:  # noqa: B020
                    kernel()
                    self.syncthreads()
            except BaseException as error:
                self.failures.append(error)
                self.barrier.abort()


def launcher(source: Source) -> Callable[[int, Sequence[Any]], None]:
    """A function of the number of blocks and the arguments, which are arrays and ints. It returns when all is done."""
    from numba.cuda.simulator.kernelapi import Dim3, FakeCUDAModule

    kernel, count = define(source.text, None, LIBDEVICE), source.work.threads

    def launch(blocks: int, arguments: Sequence[Any]) -> None:
        kernel.__globals__["cuda"] = FakeCUDAModule((blocks, 1, 1), (count, 1, 1), 0)
        values = [Pointer(x) if isinstance(x, np.ndarray) else x for x in arguments]
        block, places = _Block(count), [Dim3(x, 0, 0) for x in range(blocks)]

        def work() -> None:
            block.run(lambda: kernel(*values), threading.current_thread(), places)

        threads: list[Any] = [threading.Thread(target=work, daemon=True) for _ in range(count)]
        for number, thread in enumerate(threads):
            thread.threadIdx, thread.syncthreads = Dim3(number, 0, 0), block.syncthreads  # where numba looks for them
            thread.start()
        try:
            for thread in threads:
                thread.join()
        finally:
            block.barrier.abort()  # an interrupt stops the rest
        if block.failures:
            raise block.failures[0]

    return launch
