"""What a program's own distributions import from `python.ops.distributions.util`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphjit.graph import (
    Operation,
    Tensor,
    TensorShape,
    constant_value,
    convert_to_tensor,
    int32,
    is_tensor,
    name_scope,
)
from graphjit.library.distributions.parameters import whole_and_not_negative
from graphjit.ops import array, control, math


def parent_frame_arguments() -> dict[str, Any]:
    """The named and keyword arguments of the function that calls this."""
    names, _, keywords, values = inspect.getargvalues(sys._getframe(1))
    return {name: values[name] for name in names} | values.get(keywords or "", {})


def AppendDocstring(additional_note: str = "", kwargs_dict: Mapping[str, str] | None = None) -> Callable[[Any], Any]:
    def append(function: Any) -> Any:
        keywords = [f"`{name}`: {text}" for name, text in sorted((kwargs_dict or {}).items())]
        function.__doc__ = "\n".join([function.__doc__ or "", additional_note, *keywords])
        return function

    return append


# Checks


def assert_integer_form(
    x: Any, data: Any = None, summarize: int | None = None, message: str | None = None, int_dtype: Any = None,
    name: str = "assert_integer_form",
) -> Operation:  # fmt: skip
    x = convert_to_tensor(x, name="x")
    if x.dtype.is_integer:
        return control.no_op()
    whole = math.floor(x) if int_dtype is None else math.cast(math.cast(x, int_dtype), x.dtype)
    return control.assert_equal(x, whole, data, summarize, message or f"{x.name} has non-integer components", name)


def assert_symmetric(matrix: Any) -> Tensor:
    return control.with_dependencies([control.assert_equal(matrix, array.matrix_transpose(matrix))], matrix)


def embed_check_nonnegative_integer_form(x: Any, name: str = "embed_check_nonnegative_integer_form") -> Tensor:
    with name_scope(name, values=[x]):
        x = convert_to_tensor(x, name="x")
        return control.with_dependencies(whole_and_not_negative(x), x)


# Shapes and values, as NumPy's where they are known


def maybe_get_static_value(x: Any, dtype: Any = None) -> Any:
    value = constant_value(x) if is_tensor(x) else x
    return value if value is None or dtype is None else np.array(value, dtype)


def prefer_static_value(x: Any) -> Any:
    known = maybe_get_static_value(x)
    return x if known is None else known


def prefer_static_rank(x: Any) -> Any:
    return prefer_static_value(array.rank(x))


def prefer_static_shape(x: Any) -> Any:
    return prefer_static_value(array.shape(x))


def prefer_static_broadcast_shape(shape1: Any, shape2: Any, name: str = "prefer_static_broadcast_shape") -> Any:
    """A TensorShape if both shapes are known, and else a tensor."""
    with name_scope(name, values=[shape1, shape2]):
        shapes = shape1, shape2
        known = [x if isinstance(x, TensorShape) else constant_value(convert_to_tensor(x, int32)) for x in shapes]
        if all(x is not None for x in known):
            return array.broadcast_static_shape(*map(TensorShape, known))
        return array.broadcast_dynamic_shape(convert_to_tensor(shape1, int32), convert_to_tensor(shape2, int32))


def dimension_size(x: Tensor, axis: int) -> Any:
    known = x.shape.with_rank_at_least(axis + 1 if axis >= 0 else -axis)[axis].value
    return array.shape(x)[axis] if known is None else known


def same_dynamic_shape(a: Any, b: Any) -> Tensor:
    first, second = array.shape(a), array.shape(b)
    # With the ranks in front, these two have one length, and are equal only if the shapes are.
    rows = [array.concat([[array.size(x)], x, y], 0) for x, y in ((first, second), (second, first))]
    return math.reduce_all(math.equal(rows[0], rows[1]))


def pick_vector(cond: Any, true_vector: Any, false_vector: Any, name: str = "pick_vector") -> Any:
    """One of two vectors, which may differ in length."""
    with name_scope(name, values=[cond, true_vector, false_vector]):
        cond = convert_to_tensor(cond, bool, "cond")
        if (known := constant_value(cond)) is not None:
            return true_vector if known else false_vector
        both, split = array.concat([true_vector, false_vector], 0), array.size(true_vector)
        return both[array.where(cond, 0, split) : array.where(cond, split, array.size(both))]


def rotate_transpose(x: Any, shift: Any, name: str = "rotate_transpose") -> Tensor:
    """Moves each axis `shift` places to the right, around the end."""
    with name_scope(name, values=[x, shift]):
        x, known = convert_to_tensor(x, name="x"), maybe_get_static_value(shift)
        if x.shape.rank is not None and known is not None:
            return array.transpose(x, np.roll(np.arange(x.shape.rank), known))
        return array.transpose(x, (math.range(array.rank(x)) - shift) % math.maximum(array.rank(x), 1))


def pad(
    x: Any, axis: Any, front: bool = False, back: bool = False, value: Any = 0, count: Any = 1, name: str | None = None
) -> Tensor:
    """Adds `count` copies of `value` to either end of one axis."""
    if not (front or back):
        raise ValueError("At least one of front and back must be True")
    with name_scope(name, "pad", [x, value, count]):
        x = convert_to_tensor(x, name="x")
        rank, axis, count = map(prefer_static_value, (array.rank(x), axis, count))
        paddings: Any
        if any(map(is_tensor, (rank, axis, count))):
            paddings = array.one_hot(axis % rank, rank, dtype=int32)[:, None] * [count * front, count * back]
        else:
            paddings = np.outer(np.arange(rank) == axis % rank, [count * front, count * back])
        return array.pad(x, paddings, constant_values=convert_to_tensor(value, x.dtype.base_dtype))


def log_combinations(n: Any, counts: Any, name: str = "log_combinations") -> Tensor:
    """The logarithm of the multinomial coefficient, for the counts along the last axis."""
    with name_scope(name, values=[n, counts]):
        n, counts = convert_to_tensor(n, name="n"), convert_to_tensor(counts, name="counts")
        return math.lgamma(n + 1) - math.reduce_sum(math.lgamma(counts + 1), -1)
