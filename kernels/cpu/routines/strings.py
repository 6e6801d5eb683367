"""Strings reach a routine as spans: the address and the size of bytes that stay where they are."""

from __future__ import annotations

import ctypes

import numpy as np
from numpy import empty

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import SPAN, address_of, bytes_at, call_c, word

_HEADER_BYTES = object.__basicsize__  # an object's header ends with the address of its type
_WORTH_COMPILING = 256  # objects


def _c_functions(*names: str) -> list[int | None]:
    return [ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value for name in names]


_READERS = _c_functions("PyBytes_AsString", "PyBytes_Size")
_MAKERS = _c_functions("PyBytes_FromStringAndSize", "Py_DecRef")


@Routine
def _locate(strings: np.ndarray, spans: np.ndarray, address_of_bytes: int, size_of_bytes: int) -> None:
    for k in range(len(strings)):
        address = call_c(address_of_bytes, strings[k])
        if not address:  # ctypes raises the TypeError that Python has set
            return
        spans[k] = bytes_at(address, call_c(size_of_bytes, strings[k]))


@Routine
def _copy_out(spans: np.ndarray, strings: np.ndarray, new_bytes: int, release: int) -> None:
    for k in range(len(spans)):
        made = call_c(new_bytes, address_of(spans[k]), len(spans[k]))
        if not made:  # ctypes raises the MemoryError that Python has set
            return
        call_c(release, strings[k])
        strings[k] = made


@Routine
def _have_type(objects: np.ndarray, kind: int) -> bool:
    for address in objects:  # noqa: SIM110
        if word(bytes_at(address, _HEADER_BYTES), _HEADER_BYTES - 8, 8) != kind:
            return False
    return True


def are_bytes(objects: np.ndarray) -> bool:
    """Whether each is exactly a `bytes`."""
    if objects.size < _WORTH_COMPILING:
        return all(type(x) is bytes for x in objects.flat)
    return bool(_have_type(objects.ravel(), id(bytes)))


def spans_of(strings: np.ndarray) -> np.ndarray:
    """A vector of spans for an array of `bytes`. They hold only while those objects are kept."""
    spans = empty(strings.size, SPAN)
    _locate(strings.ravel(), spans, *_READERS)
    return spans


def strings_of(spans: np.ndarray) -> np.ndarray:
    """A vector of new `bytes` objects."""
    strings = empty(spans.size, object)
    if spans.size:
        _copy_out(spans.ravel(), strings, *_MAKERS)
    return strings


def as_text(data: bytes) -> np.ndarray:
    """One string, as a routine takes it."""
    return np.frombuffer(data, np.uint8)


def spans_of_rows(data: np.ndarray) -> np.ndarray:
    """A span for the bytes of each row of a C-contiguous matrix. They hold only while that is kept."""
    spans, size = empty(len(data), SPAN), data.shape[1] * data.itemsize
    spans["address"], spans["size"] = data.ctypes.data + size * np.arange(len(data)), size
    return spans


def strings_ending_at(data: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """New `bytes` objects for the pieces that lie end to end in a vector of bytes."""
    spans, sizes = empty(len(ends), SPAN), np.diff(ends, prepend=0)
    spans["address"], spans["size"] = data.ctypes.data + ends - sizes, sizes
    return strings_of(spans)
