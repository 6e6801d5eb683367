"""Gives NumPy back the names that programs written for TensorFlow 1.x use and that later releases removed.

A name that the installed NumPy has is never replaced, so code written for today's NumPy behaves as before.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from graphjit.compat.legacy.patching import add_missing

# Each of these was Python's own object, and `from numpy import *` left them out.
_FROM_PYTHON = {
    **{kind.__name__: kind for kind in (bool, complex, float, int, object, str)},
    "long": int,
    "unicode": str,
    "math": math,
    "warnings": warnings,
}

# Today's name, and the old ones.
_RENAMED = {
    "all": "alltrue",
    "any": "sometrue",
    "asmatrix": "mat",
    "bool_": "bool8",
    "bytes_": "string_ bytes0",
    "clongdouble": "clongfloat longcomplex",
    "complex128": "complex_ cfloat",
    "complex64": "singlecomplex",
    "cumprod": "cumproduct",
    "float64": "float_",
    "inf": "Inf Infinity PINF infty",
    "intp": "int0",
    "longdouble": "longfloat",
    "nan": "NaN NAN",
    "ndim": "rank",
    "object_": "object0",
    "prod": "product",
    "round": "round_",
    "sctypeDict": "typeDict",
    "str_": "unicode_ str0",
    "trapezoid": "trapz",
    "uintp": "uint0",
    "void": "void0",
    "vstack": "row_stack",
}
_MOVED_TO_EXCEPTIONS = ("AxisError", "ComplexWarning", "RankWarning", "TooHardError", "VisibleDeprecationWarning")
_ALSO_IN_LIB = "diff expand_dims histogram interp median meshgrid pad percentile split tile unique"


def alen(a: Any) -> int:
    return len(np.atleast_1d(a)) if np.isscalar(a) or getattr(a, "ndim", None) == 0 else len(a)


def asfarray(a: Any, dtype: Any = np.float64) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def asscalar(a: Any) -> Any:
    return a.item()


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> np.ndarray:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def msort(a: Any) -> np.ndarray:
    return np.sort(a, axis=0)


def _scalar_type(value: Any) -> type:
    return value.dtype.type if isinstance(value, np.ndarray) else np.dtype(value).type


def issubsctype(arg1: Any, arg2: Any) -> bool:
    return issubclass(
        *(x if isinstance(x, type) and issubclass(x, np.generic) else _scalar_type(x) for x in (arg1, arg2))
    )


class _Casts:
    """`np.cast[dtype](x)`"""

    def __getitem__(self, dtype: Any) -> Callable[[Any], np.ndarray]:
        return lambda x: np.asarray(x).astype(dtype)


def _types_by_kind() -> dict[str, list[type]]:
    codes = {"int": "bhiq", "uint": "BHIQ", "float": "efdg", "complex": "FDG"}
    numbers = {kind: [np.dtype(np.dtype(code).name).type for code in text] for kind, text in codes.items()}
    return numbers | {"others": [bool, object, bytes, str, np.void]}


def restore(numpy: ModuleType) -> None:
    present = vars(numpy)
    own = {old: present[new] for new, olds in _RENAMED.items() if new in present for old in olds.split()}
    own |= {name: getattr(numpy.exceptions, name) for name in _MOVED_TO_EXCEPTIONS if name not in present}
    own |= {function.__name__: function for function in (alen, asfarray, asscalar, in1d, issubsctype, msort)}
    own |= {"NINF": -math.inf, "NZERO": -0.0, "PZERO": 0.0, "cast": _Casts(), "sctypes": _types_by_kind()}
    present["__all__"] = [*present["__all__"], *(name for name in own if name not in present)]
    add_missing(numpy, **own, **_FROM_PYTHON)
    add_missing(numpy.lib, **{name: present[name] for name in _ALSO_IN_LIB.split()})
