"""Memory that native code knows by its address."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from graphjit import errors
from graphjit.compiler.state.session_state import aligned_zeros
from graphjit.kernels import system

_BYTE = np.dtype(np.uint8)
_WINDOW = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_READ_ONLY = 0x100


def out_of_memory(cause: object) -> Exception:
    return errors.ResourceExhaustedError(None, None, f"a tensor of this step is too large: {cause}")


def allocate(size: int, beside: int = 0) -> np.ndarray:
    """Zeroed bytes, whose pages cost nothing until they are touched. They must fit `beside` so many others."""
    if size + beside > system.memory_bytes():
        raise out_of_memory(f"the step's temporary values need {size + beside} bytes")
    try:
        return aligned_zeros((size,), _BYTE)
    except (MemoryError, ValueError):
        raise out_of_memory(f"cannot allocate {size} bytes") from None


def array_at(address: int, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
    """A view that cannot be written, and that does not keep the memory alive."""
    return np.frombuffer(_WINDOW(address, math.prod(shape) * dtype.itemsize, _READ_ONLY), dtype).reshape(shape)


def padded(size: int) -> int:
    """Whole cache lines. The extra one keeps regions of equal size out of one cache set."""
    return -(-size // 64) * 64 + 64
