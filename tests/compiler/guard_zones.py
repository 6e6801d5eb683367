"""Puts buffers beside unreadable pages, so that a kernel which strays past that side of one crashes."""

import contextlib
import ctypes
import mmap
import sys
from unittest import mock

import numpy as np

from graphjit.compiler.schedule.memory import Region
from graphjit.compiler.state import session_state as state
from graphjit.kernels.cpu import driver
from graphjit.runtime.cpu import plans as native
from graphjit.runtime.cpu import workspace
from graphjit.runtime.execution import fingerprints
from graphjit.runtime.machine import raw_memory

_NEW_ARRAY = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_int, ctypes.POINTER(ctypes.c_ssize_t), ctypes.py_object, ctypes.c_int
)
_protect = ctypes.CDLL(None).mprotect if sys.platform == "linux" else None


def fenced_zeros(shape, dtype, at_end=True):
    if _protect is None:
        return np.zeros(shape, dtype)
    page, size = mmap.PAGESIZE, int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        assert _protect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(page), 0) == 0
    start = page + (room - size) * at_end
    return memory[start : start + size].view(dtype).reshape(shape)


def fenced(value, at_end=True):
    value = np.asarray(value)
    copy = fenced_zeros(value.shape, value.dtype, at_end)
    copy[...] = value
    return copy


@contextlib.contextmanager
def everywhere(random):
    """For the variables, constants, temporaries, scratch memory and results of the plans that are made meanwhile."""
    place, keep = workspace.CpuFrame.place, native.Host.constant

    def zeros(shape, dtype):
        return fenced_zeros(shape, dtype, at_end=random.random() < 0.7)

    def apart(frame, register, size):
        memory = zeros((size,), np.uint8)
        vars(frame).setdefault("fenced", []).append(memory)
        frame.registers[register] = memory.ctypes.data

    def place_apart(frame):
        place(frame)
        frame.fenced, assembly = [], frame._assembly
        for region, register in assembly.addresses.items():
            if isinstance(region, Region) and isinstance(region.size, int):
                apart(frame, register, region.size)
        for pointer, capacity in assembly.capacities.items():
            apart(frame, pointer, int(frame.registers[capacity]))

    def grow_exactly(frame, pointer, capacity, needed):
        frame.registers[capacity] = frame.registers[needed]
        apart(frame, pointer, int(frame.registers[needed]))

    def slot(host, slot):
        return keep(host, host._state.storage(slot).array)

    def constant(host, array):
        return keep(host, array if array.dtype.hasobject else fenced(array, random.random() < 0.7))

    new_array = _NEW_ARRAY(lambda rank, shape, dtype, order: zeros(shape[:rank], dtype))
    with (
        mock.patch.object(fingerprints, "of", lambda step: None),
        mock.patch.object(state, "aligned_zeros", zeros),
        mock.patch.object(raw_memory, "aligned_zeros", zeros),
        mock.patch.multiple(workspace.CpuFrame, place=place_apart, grow=grow_exactly),
        mock.patch.multiple(native.Host, constant=constant, slot=slot),
        mock.patch.object(driver, "new_array_function", lambda: ctypes.cast(new_array, ctypes.c_void_p).value),
    ):
        yield
