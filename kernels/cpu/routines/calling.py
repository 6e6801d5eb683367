"""Calls routines from Python, each compiled once for each combination of argument types.

Strings reach a routine as spans: the address and the size of bytes that stay where they are.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import empty, ndarray

from graphjit.kernels.cpu import ir, jit, target
from graphjit.kernels.cpu.ir import F64, I64, POINTER, Value
from graphjit.kernels.cpu.routines.language import SPAN, Array, address_of, as_value, bytes_at, call_c, element_type

_FAULT = -(2**63)
# Getting the GIL back can take 5 ms while another thread runs Python, so a routine keeps it for less than this.
_BYTES_WORTH_RELEASING = 1 << 13
# NumPy's C interface fixes the fields after an array's header: its data, its rank and its sizes.
_DATA_FIELD, _SIZES_FIELD = object.__basicsize__ // 8, object.__basicsize__ // 8 + 2
_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, bool: ctypes.c_int64, float: ctypes.c_double}


def _array(header: Value, dtype: np.dtype, rank: int) -> Array:
    data, sizes = (header.offset(I64, field).load(POINTER) for field in (_DATA_FIELD, _SIZES_FIELD))
    return Array(data, element_type(dtype), tuple(sizes.offset(I64, axis).load(I64) for axis in range(rank)))


class Routine:
    """Decorates a function that takes C-contiguous arrays and Python numbers, and returns an integer or nothing.

    It runs without the GIL, unless it is brief or is given an array of objects.
    """

    def __init__(self, source: Callable[..., Any]) -> None:
        self.__wrapped__ = source
        self._name = f"{source.__module__}.{source.__name__}"
        self._versions: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def __call__(self, *arguments: Any) -> int:
        kinds: list[Any] = []
        size = 0
        for x in arguments:
            if type(x) is not ndarray:
                kinds.append(type(x))
            elif x.flags.c_contiguous:
                kinds.append((x.dtype, x.ndim))
                size += x.nbytes
            else:
                raise ValueError(f"{self._name} was given an array that is not contiguous")
        key = tuple(kinds)
        versions = self._versions.get(key) or self._versions.setdefault(key, self._load(key))
        result = versions[size >= _BYTES_WORTH_RELEASING](*arguments)
        if result == _FAULT:
            raise IndexError(f"{self._name} was stopped at an index that is out of range")
        return result

    def _load(self, kinds: Sequence[Any]) -> tuple[Any, Any]:
        """The function that keeps the GIL, and the one for long calls."""
        types = [ctypes.py_object if isinstance(kind, tuple) else _C_TYPES[kind] for kind in kinds]
        names = [f"{kind[0].str}[{kind[1]}]" if isinstance(kind, tuple) else kind.__name__ for kind in kinds]
        render = functools.partial(self._render, kinds)
        address = jit.function(f"{self._name}({', '.join(names)})", target.current(), render).address
        holding = ctypes.PYFUNCTYPE(ctypes.c_int64, *types)(address)
        if any(isinstance(kind, tuple) and kind[0].hasobject for kind in kinds):
            return holding, holding
        return holding, ctypes.CFUNCTYPE(ctypes.c_int64, *types)(address)

    def _render(self, kinds: Sequence[Any], symbol: str) -> str:
        from graphjit.kernels.cpu.routines.translation import inline

        module = ir.Module()
        types = [POINTER if isinstance(kind, tuple) else F64 if kind is float else I64 for kind in kinds]
        function = module.define(symbol, types, I64)
        arguments = [_array(x, *kind) if isinstance(kind, tuple) else x for x, kind in zip(function.arguments, kinds)]
        fault = function.label()
        result = inline(function, fault, self, arguments)
        function.leave(as_value(function, 0 if result is None else result).to(I64))
        function.start(fault)
        function.leave(function.constant(I64, _FAULT))
        return str(module)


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
