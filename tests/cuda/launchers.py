"""Other ways for the simulated GPU to run a kernel's text, each of which finds faults that the usual one may not."""

import ctypes
import functools
import hashlib
import itertools
import shutil
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import numpy as np
import pytest

from graphjit.kernels.cuda import render, simulation, translation, writer

# What CUDA adds to C++. Blocks run one after another, so they can use the same shared memory.
_PRELUDE = """
#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
extern "C" { struct Place { unsigned x; }; extern Place threadIdx, blockIdx, gridDim; void __syncthreads(); }
"""


class Race(AssertionError):
    pass


class _Clock:
    """`now` advances at each barrier and each new block."""

    thread = now = block_start = 0

    def conflicts(self, access):
        return access is not None and (
            access[1] < self.block_start or access[1] == self.now and access[0] != self.thread
        )


class _Watched(simulation.Pointer):
    """Raises if two threads touch an element, one of them writing, with no barrier between."""

    __slots__ = ("clock", "name", "reads", "writes")

    def __init__(self, elements, clock, name):
        self.elements, self.clock, self.name, self.reads, self.writes = elements, clock, name, {}, {}

    def __getitem__(self, index):
        clock, index = self.clock, int(index)
        if clock.conflicts(self.writes.get(index)):
            raise Race(f"{self.name}[{index}] is read while another thread writes it")
        if not clock.conflicts(self.reads.get(index)):
            self.reads[index] = clock.thread, clock.now
        return super().__getitem__(index)

    def __setitem__(self, index, value):
        clock, index = self.clock, int(index)
        if clock.conflicts(self.writes.get(index)) or clock.conflicts(self.reads.get(index)):
            raise Race(f"{self.name}[{index}] is written while another thread uses it")
        if type(value) is not self.elements.dtype.type:
            raise TypeError(f"a {type(value).__name__} is stored in {self.name}, which holds {self.elements.dtype}")
        self.writes[index] = clock.thread, clock.now
        super().__setitem__(index, value)


def _select(condition, a, b):
    assert type(a) is type(b) or {type(a), type(b)} == {float, np.float64}, "selp takes operands of one type"
    return a if condition else b


def lockstep(source):
    """Runs a block's threads as generators, from barrier to barrier, and watches memory. Blocks may be large."""
    numbers = itertools.count()
    text = "\n".join(line.replace("cuda.syncthreads()", f"yield {next(numbers)}") for line in source.text.split("\n"))
    cuda = types.SimpleNamespace(selp=_select, shared=types.SimpleNamespace())
    kernel = render.define(text + "    yield\n", cuda, simulation.LIBDEVICE)
    # Any number of threads may set a flag, as all write the same.
    unwatched = {name for name, _ in source.parameters if name == "status" or f"{name}[0], status[0] =" in text}

    def launch(blocks, arguments):
        clock, pointers, values = _Clock(), {}, []
        for (name, element), x in zip(source.parameters, arguments):
            if element is not None:
                pointer = simulation.Pointer(x) if name in unwatched else _Watched(x, clock, name)
                x = pointers.setdefault((x.ctypes.data, element), pointer)  # a variable's old and new values are one
            values.append(x)
        cuda.gridDim = types.SimpleNamespace(x=blocks)
        with np.errstate(all="ignore"):
            for block in range(blocks):
                cuda.blockIdx, clock.block_start = types.SimpleNamespace(x=block), clock.now
                _run_block(cuda, clock, [kernel(*values) for _ in range(source.work.threads)])

    return launch


def _run_block(cuda, clock, threads):
    shared = {}

    def array(size, dtype):
        if (number := next(declared)) not in shared:
            junk = np.full(size * np.dtype(dtype).itemsize, 0xFF, np.uint8).view(dtype)
            shared[number] = _Watched(junk, clock, f"shared array {number}")
        return shared[number]

    cuda.shared.array, places = array, {0}
    while places != {None}:
        places = set()
        for clock.thread, thread in enumerate(threads):  # noqa: B020
            cuda.threadIdx, declared = types.SimpleNamespace(x=clock.thread), itertools.count()
            places.add(next(thread, None))
        clock.now += 1
        if len(places) > 1:
            raise Race("the threads of a block did not all reach the same barrier")


def stock(source):
    """numba's own launcher, which is slow at barriers."""
    from numba import cuda
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    kernel = render.define(source.text, cuda, simulation.LIBDEVICE)

    def launch(blocks, arguments):
        values = [simulation.Pointer(x) if isinstance(x, np.ndarray) else x for x in arguments]
        FakeCUDAKernel(kernel, device=False)[blocks, source.work.threads](*values)

    return launch


@functools.cache
def _host_runtime():
    """A folder that lasts as long as the process, with the library that translated kernels run on."""
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("needs Linux and a C++ compiler")
    folder = tempfile.TemporaryDirectory()
    runtime = Path(__file__).with_name("host_runtime.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-o", f"{folder.name}/runtime.so", runtime, "-lm"], check=True)
    return folder, ctypes.CDLL(f"{folder.name}/runtime.so")


def translated(source):
    """Compiles for the CPU the very C++ that NVIDIA's compiler gets. Undefined behaviour, such as overflow, raises."""
    folder, runtime = _host_runtime()
    parameters = [f"({writer.type_name(x)} *)" if x is not None else "" for _, x in source.parameters]
    call = ", ".join(f"{cast}arguments[{number}]" for number, cast in enumerate(parameters))
    text = f'{_PRELUDE}{translation.to_cpp(source)}extern "C" void start(i64 *arguments) {{ kernel({call}); }}'
    path = f"{folder.name}/{hashlib.sha256(text.encode()).hexdigest()}.so"
    if not Path(path).exists():
        checks = ["-fsanitize=signed-integer-overflow,shift-exponent,integer-divide-by-zero,float-cast-overflow,bounds"]
        options = ["-shared", "-fPIC", "-nostdlib", "-ffp-contract=off", "-fsanitize-undefined-trap-on-error", *checks]
        subprocess.run(["c++", *options, "-o", path, runtime._name, "-x", "c++", "-"], input=text.encode(), check=True)
    start = ctypes.CDLL(path).start

    def launch(blocks, arguments):
        values = np.array([x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments], np.int64)
        if runtime.launch(start, blocks, source.work.threads, ctypes.c_void_p(values.ctypes.data)):
            raise ArithmeticError(f"undefined behaviour in\n{text}")

    return launch
