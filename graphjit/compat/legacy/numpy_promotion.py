"""Gives the program's arithmetic the result types of NumPy 1, whichever NumPy is installed.

In NumPy 1, a Python number beside a NumPy scalar counted as int64 or float64, so `0.0 + loss` was a float64 and
`sum(labels)` an int64. Beside an array, any scalar counted as the smallest type that held its value. In NumPy 2, the
first takes the scalar's type, and wraps or rounds, while a NumPy scalar widens an array.

Subclasses for fetched values would not do, since `np.mean(losses)` or `np.array(labels)` gives plain values again. So
the operators of the narrow scalar types, and the call of a ufunc, which the operators of arrays go through, first cast
the scalars among their operands. NumPy's own rules then give the old result.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from graphjit.compat.legacy.numpy_calls import RELEASE, is_ragged_error, with_object_arrays
from graphjit.compat.legacy.patching import called_by_program, set_on_type, wrap_for_program

_DEFAULT_TYPES: dict[type, Any] = {int: np.int64, float: np.float64, complex: np.complex128}
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
_NARROW_TYPES = "efFbBhHiILQ"  # the unsigned 64-bit types too, which gave a float64 with an int
# These took the first of their loops that fitted, and each signed type comes before the unsigned one of its size.
_PREFER_SIGNED = {
    "bitwise_and", "bitwise_or", "bitwise_xor", "floor_divide", "fmod", "left_shift", "power", "remainder",
    "right_shift",
}  # fmt: skip
_ARITHMETIC = "add sub mul truediv floordiv mod divmod pow lshift rshift and or xor"
_COMPARISONS = "eq ne lt le gt ge"
_TRANSFORMS = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"


def _with_dtype(value: Any) -> Any:
    """A Python number or a list as NumPy 1 read it. Anything else stays as it is."""
    if isinstance(value, np.ndarray | np.generic):
        return value
    return np.asarray(value)[()] if isinstance(value, int | float | complex | list | tuple | range) else value


def _smallest_type(scalar: Any, beside: np.dtype, prefers_signed: bool) -> np.dtype:
    smallest = np.min_scalar_type(scalar)
    fits_signed = smallest.kind == "u" and int(scalar) < 1 << 8 * smallest.itemsize - 1
    wants_signed = beside.kind not in "ub" or (prefers_signed and smallest.itemsize > beside.itemsize)
    return np.dtype(f"i{smallest.itemsize}") if fits_signed and wants_signed else smallest


def promoted(operands: Sequence[Any], prefers_signed: bool = False) -> Sequence[Any]:
    """The operands, with each scalar cast so that NumPy 2 gives the result type of NumPy 1."""
    values = [_with_dtype(operand) for operand in operands]
    array_type, scalar_category = None, -1
    for value in values:
        if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in _CATEGORIES:
            return operands
        if not value.ndim:
            scalar_category = max(scalar_category, _CATEGORIES[value.dtype.kind])
        else:
            array_type = value.dtype if array_type is None else np.promote_types(array_type, value.dtype)
    if array_type is None or _CATEGORIES[array_type.kind] < scalar_category:
        return values
    for place, value in enumerate(values):
        if not value.ndim:
            smallest = _smallest_type(value, array_type, prefers_signed)
            array_type = np.promote_types(array_type, smallest)
            # The smallest type holds an integer exactly, but only the range of a float.
            values[place] = value.astype(smallest if smallest.kind in "bui" else array_type)
    return values


def _changes_nothing(a: Any, b: Any) -> bool:
    """A quick test for the commonest operands, on which the two sets of rules agree."""
    if type(a) is not np.ndarray:
        a, b = b, a
    if type(a) is not np.ndarray or not a.ndim:
        return False
    kind = type(b)
    if kind is np.ndarray:
        return b.ndim > 0
    if kind is float:
        return -65000.0 < b < 65000.0
    if kind is int:
        return 0 <= b < 128 or (a.dtype.type in (np.int64, np.float64) and -(1 << 62) < b < 1 << 62)
    return kind is a.dtype.type


def _restore_ufuncs() -> None:
    call = np.ufunc.__call__
    # `float_power`, like the ufuncs of other libraries, has its own idea of the result type.
    binary = {f for f in vars(np).values() if isinstance(f, np.ufunc) and f.nin == 2 and f is not np.float_power}

    def __call__(ufunc: np.ufunc, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) < 2 or _changes_nothing(args[0], args[1]) or ufunc not in binary or not called_by_program():
            return call(ufunc, *args, **kwargs)
        try:
            is_typed = kwargs.get("dtype") is not None or "signature" in kwargs
            operands = args[:2] if is_typed else promoted(args[:2], ufunc.__name__ in _PREFER_SIGNED)
        except ValueError as error:
            if not is_ragged_error(error):
                raise
            operands = with_object_arrays(args[:2])
        return call(ufunc, *operands, *args[2:], **kwargs)

    set_on_type(np.ufunc, "__call__", __call__)


def _scalar_operator(original: Callable[..., Any], compute: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: Any, other: Any, /, *modulus: Any) -> Any:
        default = _DEFAULT_TYPES.get(type(other))
        if default is None or modulus or not called_by_program():
            return original(self, other, *modulus)
        if default is np.int64 and not -(1 << 63) <= other < 1 << 63:
            return compute(self, np.uint64(other)) if 0 < other < 1 << 64 else compute(self.item(), other)
        return compute(self, default(other))

    return method


def _swapped(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: function(b, a)


def _restore_scalars() -> None:
    functions = {name: getattr(operator, f"__{name}__", divmod) for name in f"{_ARITHMETIC} {_COMPARISONS}".split()}
    functions |= {f"r{name}": _swapped(functions[name]) for name in _ARITHMETIC.split()}
    for kind in {np.dtype(code).type for code in _NARROW_TYPES}:
        originals = {name: getattr(kind, f"__{name}__") for name in functions if hasattr(kind, f"__{name}__")}
        for name, original in originals.items():
            set_on_type(kind, f"__{name}__", _scalar_operator(original, functions[name]))


def _where(where: Any, condition: Any, *choices: Any) -> Any:
    return where(condition, *promoted(choices))


def _clip(clip: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    given = dict(enumerate(args)) | kwargs
    bounds = [key for key in (0, 1, "a_min", "a_max", "min", "max") if given.get(key) is not None]
    a, *values = promoted([a, *(given[key] for key in bounds)])
    given.update(zip(bounds, values))
    return clip(a, *(given[place] for place in range(len(args))), **{key: given[key] for key in kwargs})


def _restore_clip_method() -> None:
    clip = np.ndarray.clip

    def method(self: np.ndarray, /, *args: Any, **kwargs: Any) -> Any:
        return _clip(clip, self, *args, **kwargs) if called_by_program() else clip(self, *args, **kwargs)

    set_on_type(np.ndarray, "clip", method)


def _select(select: Any, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    *choices, default = promoted([*choicelist, default])
    return select(condlist, choices, default)


def _spaced(space: Any, start: Any, stop: Any, *args: Any, **kwargs: Any) -> Any:
    start, stop = (end.item() if isinstance(end, np.generic) else end for end in (start, stop))
    return space(start, stop, *args, **kwargs)


def _in_double_precision(transform: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    a = np.asarray(a)
    return transform(a.astype(np.promote_types(a.dtype, np.float64), copy=False), *args, **kwargs)


def _between_elements(quantile: Any, a: Any, *args: Any, **kwargs: Any) -> Any:
    if np.asarray(a).dtype.type in (np.float16, np.float32):  # its weights were an array of float64
        a = np.asanyarray(a, np.float64)
    return quantile(a, *args, **kwargs)


def restore_transforms(fft: ModuleType) -> None:
    if RELEASE >= (2, 0):
        for name in _TRANSFORMS.split():
            wrap_for_program(fft, name, _in_double_precision)


def restore(numpy: ModuleType) -> None:
    if RELEASE >= (1, 24):  # for ragged operands
        _restore_ufuncs()
    if RELEASE >= (2, 0):
        _restore_scalars()
        _restore_clip_method()
        wrappers: dict[str, Callable[..., Any]] = {"where": _where, "clip": _clip, "select": _select}
        wrappers |= {"linspace": _spaced, "logspace": _spaced}
        wrappers |= {"percentile": _between_elements, "quantile": _between_elements}
        for name, wrapper in wrappers.items():
            wrap_for_program(numpy, name, wrapper)
        numpy.set_printoptions(legacy="1.21")  # a list of scalars then prints as [0.5], and not as [np.float32(0.5)]
