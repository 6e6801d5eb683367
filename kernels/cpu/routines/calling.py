"""Calls routines from Python, each compiled once for each combination of argument types."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from graphjit.kernels.cpu import ir, jit, routines, target
from graphjit.kernels.cpu.ir import F64, I64, POINTER, Value
from graphjit.kernels.cpu.routines.language import Array, as_value, element_type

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
        module = ir.Module()
        types = [POINTER if isinstance(kind, tuple) else F64 if kind is float else I64 for kind in kinds]
        function = module.define(symbol, types, I64)
        arguments = [_array(x, *kind) if isinstance(kind, tuple) else x for x, kind in zip(function.arguments, kinds)]
        fault = function.label()
        result = routines.translation.inline(function, fault, self, arguments)
        function.leave(as_value(function, 0 if result is None else result).to(I64))
        function.start(fault)
        function.leave(function.constant(I64, _FAULT))
        return str(module)
