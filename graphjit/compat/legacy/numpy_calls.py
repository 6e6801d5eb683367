"""Lets the program call NumPy's functions in the ways that NumPy 1.16 accepted."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence, ValuesView
from types import ModuleType
from typing import Any

import numpy as np

from graphjit.compat.legacy.patching import called_by_program, rename_keywords, set_on_type, wrap, wrap_for_program

RELEASE = tuple(int(part) for part in np.__version__.split(".")[:2])

# These made an array of objects from rows of different lengths.
_TAKE_AN_ARRAY = """
    append argsort array_equal array_split atleast_1d average copy delete expand_dims flip insert mean ndim ravel repeat
    reshape roll save savez savez_compressed shape size sort split squeeze sum take tile transpose unique
"""
_GAVE_LISTS = "atleast_1d atleast_2d atleast_3d broadcast_arrays gradient meshgrid"
_TAKE_ARRAYS = "column_stack concatenate dstack hstack stack vstack"


def is_ragged_error(error: Exception) -> bool:
    return "inhomogeneous shape" in str(error)


def _object_array_if_ragged(value: Any) -> Any:
    if isinstance(value, list | tuple):
        try:
            np.asarray(value)
        except ValueError:
            return np.array(value, object)
    return value


def with_object_arrays(values: Sequence[Any]) -> list[Any]:
    return [_object_array_if_ragged(value) for value in values]


def _accept_ragged(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return function(*args, **kwargs)
    except ValueError as error:
        if not is_ragged_error(error):
            raise
    return function(*with_object_arrays(args), **dict(zip(kwargs, with_object_arrays([*kwargs.values()]))))


def _join(join: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if not args:
        return join(**kwargs)
    arrays = [*args[0]] if isinstance(args[0], Iterator | ValuesView) else args[0]
    try:
        return join(arrays, *args[1:], **kwargs)
    except ValueError as error:
        if not is_ragged_error(error):
            raise
    return join(with_object_arrays(arrays), *args[1:], **kwargs)


def _convert(convert: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if RELEASE >= (2, 0) and "copy" in kwargs and not kwargs["copy"]:
        kwargs["copy"] = None  # False meant "only if needed"
    try:
        return convert(*args, **kwargs)
    except (ValueError, OverflowError) as error:
        dtype = args[1] if len(args) > 1 else kwargs.get("dtype")
        if args and dtype is None and is_ragged_error(error):
            value = np.array(args[0], object)
        elif args and "out of bounds for" in str(error):  # such integers wrapped around
            value = np.asarray(args[0])
        else:
            raise
    return convert(value, *args[1:], **kwargs)


def _fromstring(
    fromstring: Any, string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kwargs: Any
) -> np.ndarray:
    if sep:
        return fromstring(string, dtype=dtype, count=count, sep=sep, **kwargs)
    return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()


def _linspace(linspace: Any, start: Any, stop: Any, num: Any = 50, *args: Any, **kwargs: Any) -> Any:
    return linspace(start, stop, int(num), *args, **kwargs)


def _sum(total: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    return sum(a) if isinstance(a, Iterator) and hasattr(a, "gi_frame") else total(a, *args, **kwargs)


def _reshape(reshape: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    return reshape(a, *([kwargs.pop("newshape")] if "newshape" in kwargs else []), *args, **kwargs)


def _set_printoptions(set_options: Any, /, *args: Any, **kwargs: Any) -> None:
    if isinstance(threshold := kwargs.get("threshold"), float) and math.isnan(threshold):
        kwargs["threshold"] = sys.maxsize
    set_options(*args, **kwargs)


def _as_list(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return list(result) if type(result) is tuple else result


def _as_number(convert: Callable[[np.ndarray], Any], array: np.ndarray) -> Any:
    return convert(array.reshape(()) if array.size == 1 and type(array) is np.ndarray else array)


def _comparison(name: str, mismatch: bool) -> Callable[[np.ndarray, Any], Any]:
    """Arrays whose shapes do not fit were simply unequal, so `if batch != []` worked."""
    compare = getattr(np.ndarray, name)

    def method(array: np.ndarray, other: Any, /) -> Any:
        try:
            return compare(array, other)
        except ValueError as error:
            if ("could not be broadcast" in str(error) or is_ragged_error(error)) and called_by_program():
                return mismatch
            raise

    return method


def _truth(truth: Callable[[np.ndarray], bool], array: np.ndarray) -> bool:
    return False if not array.size and called_by_program() else truth(array)


def _itemset(array: np.ndarray, *args: Any) -> None:
    *index, value = args
    if len(index) == 1 and not isinstance(index[0], tuple):
        array.flat[index[0]] = value
    else:
        array[index[0] if len(index) == 1 else tuple(index) or (0,) * array.ndim] = value


def _restore_methods() -> None:
    if RELEASE >= (2, 0):
        set_on_type(np.ndarray, "ptp", lambda array, *args, **kwargs: np.ptp(array, *args, **kwargs))
        set_on_type(np.ndarray, "itemset", _itemset)
        set_on_type(np.ndarray, "newbyteorder", lambda array, order="S": array.view(array.dtype.newbyteorder(order)))
    for kind in (np.ndarray, np.generic):
        set_on_type(kind, "tostring", lambda value, order="C": value.tobytes(order))
    if RELEASE >= (1, 25):  # which warns about an array of one element as a number; 2.4 refuses it
        for name in ("__float__", "__int__", "__complex__"):
            wrap(np.ndarray, name, _as_number)
        for name, mismatch in (("__eq__", False), ("__ne__", True)):
            set_on_type(np.ndarray, name, _comparison(name, mismatch))
    if RELEASE >= (2, 2):
        wrap(np.ndarray, "__bool__", _truth)


def restore(numpy: ModuleType) -> None:
    wrappers: list[tuple[str, Callable[..., Any]]] = [
        ("fromstring", _fromstring),
        ("linspace", _linspace),
        ("set_printoptions", _set_printoptions),
    ]
    if RELEASE >= (1, 24):
        wrappers += [
            ("array asarray asanyarray", _convert),
            (_TAKE_AN_ARRAY, _accept_ragged),
            (_TAKE_ARRAYS, _join),
            ("histogram histogram2d histogramdd", rename_keywords(normed="density")),
            ("percentile quantile nanpercentile nanquantile", rename_keywords(interpolation="method")),
            ("reshape", _reshape),
            ("sum", _sum),
        ]
    if RELEASE >= (2, 0):
        wrappers += [(_GAVE_LISTS, _as_list)]
    for names, wrapper in wrappers:
        for name in names.split():
            wrap_for_program(numpy, name, wrapper)
    _restore_methods()


def restore_random(random: ModuleType) -> None:
    if RELEASE >= (1, 24):
        for name in ("choice", "permutation"):
            wrap_for_program(random, name, _accept_ragged)


def restore_least_squares(linalg: ModuleType) -> None:
    if RELEASE >= (2, 0):  # which changed the default cut-off for small singular values
        wrap_for_program(linalg, "lstsq", lambda lstsq, a, b, rcond=-1: lstsq(a, b, rcond))
