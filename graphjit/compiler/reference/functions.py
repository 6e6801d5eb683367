"""What each pure primitive means, in NumPy. It shares no code with the kernels, so it can be their oracle."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.primitives import (
    Attributes,
    Concat,
    Convolve,
    Gather,
    Index,
    Map,
    Matmul,
    Native,
    Random,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Sizes,
    Slices,
    View,
)
from graphjit.compiler.reference import philox
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Shape


def _per_element(function: Callable[[float], float]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def _digamma(x: float) -> float:
    if x == -math.inf or (x <= 0 and x == math.floor(x)):
        return math.inf
    if x < 0:
        return _digamma(1 - x) - math.pi / math.tan(math.pi * (x - round(x)))
    total = 0.0
    while x < 20:
        total, x = total - 1 / x, x + 1
    t = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t * (1 / 240 - t / 132))))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / b if a.dtype.kind in "fc" else (a - np.fmod(a, b)) // b


def _shift(function: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    return lambda a, b: function(a, np.clip(b, 0, 8 * a.itemsize - 1).astype(a.dtype))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p, "tanh": np.tanh, "sigmoid": _sigmoid,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "erf": _per_element(math.erf), "erfc": _per_element(math.erfc),
    "lgamma": _per_element(_lgamma), "digamma": _per_element(_digamma),
    "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil, "rint": np.rint,
    "neg": np.negative, "abs": np.abs, "not": np.invert,
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": _divide, "rem": np.fmod,
    "floordiv": np.floor_divide, "floormod": np.mod, "pow": np.power, "atan2": np.arctan2,
    "max": lambda a, b: np.where(a < b, b, a), "min": lambda a, b: np.where(b < a, b, a),
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "shl": _shift(np.left_shift), "shr": _shift(np.right_shift),
    "lt": np.less, "le": np.less_equal, "eq": np.equal, "ne": np.not_equal,
    "select": np.where, "philox": philox.word,
}  # fmt: skip

COMBINERS: dict[str, np.ufunc] = {
    "add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum, "and": np.logical_and, "or": np.logical_or,
}  # fmt: skip


def identity(combiner: str, dtype: np.dtype) -> Any:
    """The result of combining nothing."""
    if combiner in ("max", "min"):
        low, high = (-math.inf, math.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return low if combiner == "max" else high
    return int(combiner in ("mul", "and"))


def _cast(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if x.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize < 8 and dtype != np.int32:
        x = x.astype(np.int64 if dtype == np.uint32 else np.int32)  # narrow integers wrap, as in C
    return x.astype(dtype)


def _map(name: str, arguments: Sequence[np.ndarray], dtype: np.dtype) -> Any:
    if name == "cast":
        return _cast(arguments[0], dtype)
    if name == "bitcast":
        return arguments[0].view(dtype)
    if name in ("real", "imag"):
        return getattr(arguments[0], name)
    if name == "complex":  # `a + 1j * b` would turn an infinite b into a NaN
        return np.stack(arguments, -1).view(dtype)
    # NumPy turns the one element of a rank-0 object array into a fixed-width string, which loses trailing NULs.
    return FUNCTIONS[name](*[x.reshape(1) if x.ndim == 0 else x for x in arguments])


def _over_axes(dims: Sequence[symbolic.Dim], shape: Shape, sizes: Mapping[Atom, int]) -> list[Any]:
    """Each Dim at every position of `shape`, as arrays that broadcast to it."""
    values: dict[Atom, Any] = dict(sizes)
    for k, size in enumerate(shape):
        positions = np.arange(symbolic.evaluate(size, sizes))
        values[symbolic.Axis(f"i{k}", size)] = positions.reshape((-1,) + (1,) * (len(shape) - k - 1))
    return [symbolic.evaluate_arrays(dim, values) for dim in dims]


def _zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.full(shape, b"" if dtype.hasobject else 0, dtype)


def _view(x: np.ndarray, attrs: View, dims: Shape, sizes: Mapping[Atom, int]) -> np.ndarray:
    shape = tuple(symbolic.evaluate(size, sizes) for size in dims)
    if x.size == 0 or 0 in shape:
        return _zeros(shape, x.dtype)
    if attrs == ((), ()):
        return np.broadcast_to(x, shape)
    index, conditions = (_over_axes(part, dims, sizes) for part in attrs)
    if conditions:
        index = [np.clip(i, 0, extent - 1) for i, extent in zip(index, x.shape)]
    picked = x[None][(np.zeros(1, np.intp), *index)]
    for condition in conditions:
        picked = np.where(condition >= 0, picked, _zeros((1,), x.dtype))
    return np.broadcast_to(picked, shape) if shape else picked


def _gather(x: np.ndarray, indices: np.ndarray, axis: int, shape: tuple[int, ...]) -> np.ndarray:
    if x.size == 0:
        return _zeros(shape, x.dtype)
    flat = indices.reshape(-1)
    picked = np.take(x, flat.astype(np.int64), axis, mode="clip")
    picked[(slice(None),) * axis + ((flat < 0) | (flat >= x.shape[axis]),)] = _zeros((1,), x.dtype)
    return picked


def _slices(x: np.ndarray, starts: np.ndarray, slices: Slices, shape: tuple[int, ...]) -> np.ndarray:
    before, after = slices.reach(shape)
    offsets = sum(stride * index for stride, index in zip(slices.strides, np.indices(shape[1:], sparse=True)))
    return x[np.add.outer(np.where((starts >= before) & (starts < len(x) - after), starts, before), offsets)]


def _scatter(base: np.ndarray, indices: np.ndarray, rows: np.ndarray, combiner: str | None) -> np.ndarray:
    result, valid = base.copy(), (indices >= 0) & (indices < len(base))
    if combiner is None:
        result[indices[valid]] = rows[valid]
    elif combiner == "div":
        for index, row in zip(indices[valid], rows[valid]):
            result[index] = _divide(result[index], row)
    else:
        COMBINERS[combiner].at(result, indices[valid], rows[valid])
    return result


def _reduce(x: np.ndarray, combiner: str, axes: tuple[int, ...]) -> Any:
    wide = np.float64 if combiner == "add" and x.dtype.kind == "f" else x.dtype
    return COMBINERS[combiner].reduce(x, axes, dtype=wide, initial=identity(combiner, x.dtype))


def _convolve(
    attrs: Convolve, x: np.ndarray, other: np.ndarray, extents: tuple[int, ...], sizes: Mapping[Atom, int]
) -> np.ndarray:
    """Takes one tap at a time. A position outside the images reads a zero that is added to the end of its axis."""
    result, padded = np.zeros(extents, x.dtype), np.pad(x, [(0, 0), *[(0, 1)] * len(attrs.slides), (0, 0)])
    for tap in np.ndindex(*[slide.taps for slide in attrs.slides]):
        seen = padded
        for axis, (slide, number) in enumerate(zip(attrs.slides, tap), 1):
            count, first = (symbolic.evaluate(size, sizes) for size in (slide.count, slide.position(0, number)))
            places = first + slide.stride * np.arange(count)
            seen = seen.take(np.where((places >= 0) & (places < x.shape[axis]), places, -1), axis)
        if attrs.to_filter:
            result[tap] = np.tensordot(seen, other, (range(x.ndim - 1), range(x.ndim - 1)))
        else:
            result += np.tensordot(seen, other[tap], 1)
    return result


def compute(
    attrs: Attributes, args: Sequence[np.ndarray], shape: Shape, dtype: np.dtype, sizes: Mapping[Atom, int]
) -> np.ndarray:
    """The value of a node, which may share memory with its arguments. Call it under `np.errstate(all="ignore")`."""
    extents = tuple(symbolic.evaluate(size, sizes) for size in shape)
    result: Any
    match attrs:
        case Sizes(elements):
            result = np.array([symbolic.evaluate(size, sizes) for size in elements], np.int64)
        case Index(element):
            result = np.broadcast_to(_over_axes([element], shape, sizes)[0], extents)
        case Map(function):
            result = _map(function, args, dtype)
        case Reshape():
            result = args[0]
        case View():
            result = _view(args[0], attrs, shape, sizes)
        case Concat(axis):
            result = np.concatenate(args, axis)
        case Gather(axis):
            result = _gather(args[0], args[1], axis, extents)
        case Slices():
            result = _slices(args[0], args[1], attrs, extents)
        case Scatter(combiner):
            result = _scatter(args[0], args[1], args[2], combiner)
        case Reduce(combiner, axes):
            result = _reduce(args[0], combiner, axes)
        case Scan(combiner, axis):
            result = COMBINERS[combiner].accumulate(args[0], axis, dtype=dtype)
        case Native(routine) if routine.reference is not None:
            result = routine.reference(args, tuple(extents))
        case Matmul():
            result = np.matmul(args[0], args[1])
        case Convolve():
            result = _convolve(attrs, args[0], args[1], extents, sizes)
        case Random(distribution):
            result = philox.draw(distribution, args[0], int(args[1]), math.prod(extents), dtype)
        case _:
            raise AssertionError(f"{attrs} is not a pure computation")
    return np.asarray(result).astype(dtype, copy=False).reshape(extents)
