"""The `assert_*` family. Each gives an op that fails when it runs, or raises at once for a mistake of shape or type.

`data` replaces what the error shows, `message` goes before it, and `summarize` limits the elements shown.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.graph import (
    NUMBERS,
    Dimension,
    DType,
    Operation,
    Tensor,
    TensorLike,
    as_dtype,
    convert_to_tensor,
    dimension_value,
    float32,
    int32,
    name_scope,
    static_value,
)
from graphjit.ops import array, math
from graphjit.ops.control.checks import Assert, summarized
from graphjit.ops.control.ordering import group, no_op, with_dependencies

_Test = Callable[[Any, Any], Tensor]


def _assert_all(holds: Tensor, claim: str, data: Any, summarize: Any, message: Any, **shown: Tensor) -> Operation:
    if data is None:
        data = [message or "", f"Condition {claim} did not hold element-wise:"]
        data += [item for label, x in shown.items() for item in (f"{label} ({x.name}) = ", x)]
    return Assert(math.reduce_all(holds), data, summarize)


def _named(function: Callable[..., Operation], name: str, claim: str) -> Callable[..., Operation]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"An op that fails unless `{claim}` for every element."
    return function


def _refuse_unequal_constants(x: Tensor, y: Tensor, summarize: int | None, message: Any) -> None:
    values = [value for value in (static_value(x), static_value(y)) if value is not None]
    if len(values) == 2 and x.op.type == y.op.type == "Const" and not np.all(values[0] == values[1]):
        left, right = (summarized(value, 3 if summarize is None else summarize) for value in values)
        cause = f"{message or ''}\nCondition x == y did not hold element-wise: x is [{left}] and y is [{right}]"
        raise errors.InvalidArgumentError(None, None, cause.lstrip())


def _comparison(default_name: str, test: _Test, sign: str) -> Callable[..., Operation]:
    def check(
        x: Any, y: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
    ) -> Operation:
        with name_scope(name, default_name, [x, y, data]):
            x, y = convert_to_tensor(x, name="x"), convert_to_tensor(y, name="y")
            holds = test(x, y)
            if sign == "==":  # the only one that TF decides while the graph is built
                _refuse_unequal_constants(x, y, summarize, message)
            if data is None and sign in ("<=", ">", ">="):  # TensorFlow's message then has one string fewer
                x.graph.count_omitted(-2)
            return _assert_all(holds, f"x {sign} y", data, summarize, message, x=x, y=y)

    return _named(check, default_name, f"x {sign} y")


def _sign_test(default_name: str, test: _Test, sign: str) -> Callable[..., Operation]:
    def check(
        x: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
    ) -> Operation:
        with name_scope(name, default_name, [x, data]):
            x = convert_to_tensor(x, name="x")
            return _assert_all(test(x, 0), f"x {sign} 0", data, summarize, message, x=x)

    return _named(check, default_name, f"x {sign} 0")


assert_equal = _comparison("assert_equal", math.equal, "==")
assert_none_equal = _comparison("assert_none_equal", math.not_equal, "!=")
assert_less = _comparison("assert_less", math.less, "<")
assert_less_equal = _comparison("assert_less_equal", math.less_equal, "<=")
assert_greater = _comparison("assert_greater", math.greater, ">")
assert_greater_equal = _comparison("assert_greater_equal", math.greater_equal, ">=")
assert_positive = _sign_test("assert_positive", math.greater, ">")
assert_negative = _sign_test("assert_negative", math.less, "<")
assert_non_positive = _sign_test("assert_non_positive", math.less_equal, "<=")
assert_non_negative = _sign_test("assert_non_negative", math.greater_equal, ">=")


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless |x - y| < atol + rtol |y|. Both tolerances default to ten times the dtype's epsilon."""
    with name_scope(name, "assert_near", [x, y, rtol, atol, data]):
        x = convert_to_tensor(x, name="x")
        y = convert_to_tensor(y, x.dtype, "y")
        rtol, atol = (
            convert_to_tensor(10 * np.finfo(x.dtype.numpy).eps if given is None else given, x.dtype, label)
            for given, label in ((rtol, "rtol"), (atol, "atol"))
        )
        holds, message = abs(x - y) < atol + rtol * abs(y), f"{message or ''} x and y not equal to tolerance".lstrip()
        return _assert_all(holds, "|x - y| < atol + rtol |y|", data, summarize, message, x=x, y=y, rtol=rtol, atol=atol)


def _as_rank(value: Any) -> Tensor:
    rank = convert_to_tensor(value, name="rank")
    assert_type(rank, int32)
    if rank.shape.rank:
        raise ValueError(f"Rank must be a scalar, but {rank.name} has shape {rank.shape}")
    if rank.shape.rank == 0:
        return rank
    is_scalar = Assert(math.equal(array.rank(rank), 0), ["Rank must be a scalar, but has shape", array.shape(rank)])
    # Indexing cannot fail before the check does, as a reshape to a scalar could.
    return array.concat([array.reshape(with_dependencies([is_scalar], rank), [-1]), [0]], 0)[0]


def _assert_rank(x: Any, ranks: Iterable[Any], claim: str, data: Any, summarize: Any, message: Any) -> Operation:
    x, at_least = convert_to_tensor(x, name="x"), claim.endswith("at least")
    tensors = [_as_rank(rank) for rank in ranks]
    known = [int(value) for value in map(static_value, tensors) if value is not None]
    actual, text = x.shape.rank, f"Tensor {x.name} must have {claim}"
    if len(known) == len(tensors) and (actual is not None or (at_least and known == [0])):
        if not any((actual or 0) >= rank if at_least else actual == rank for rank in known):
            cause = f"{text} {', '.join(map(str, known))}.  Received rank {actual}, shape {x.shape}"
            raise ValueError(f"{message or ''} {cause}".lstrip())
        return no_op("static_checks_determined_all_ok")
    holds = (math.greater_equal if at_least else math.equal)(array.rank(x), array.stack(tensors))
    data = [message or "", text, *tensors, "Received shape: ", array.shape(x)] if data is None else data
    return Assert(math.reduce_any(holds), data, summarize)


def assert_rank(
    x: Any, rank: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank", [x, rank, data]):
        return _assert_rank(x, [rank], "rank", data, summarize, message)


def assert_rank_at_least(
    x: Any, rank: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank_at_least", [x, rank, data]):
        return _assert_rank(x, [rank], "rank at least", data, summarize, message)


def assert_rank_in(
    x: Any, ranks: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank_in", [x, ranks, data]):
        return _assert_rank(x, ranks, "rank in", data, summarize, message)


def _pattern(x: Tensor, given: Any) -> tuple[list[Any], bool]:
    """The sizes to check, and whether any number of axes may come before them."""
    if not hasattr(given, "__iter__") and not hasattr(given, "__getitem__"):
        raise ValueError(
            f"Tensor {x.name}.  Specified shape must be an iterable.  An iterable has the attribute `__iter__` or"
            f" `__getitem__`.  Received specified shape: {given}"
        )
    pattern = [dimension_value(size) if isinstance(size, Dimension) else size for size in given]
    marks = [index for index, size in enumerate(pattern) if size is ... or (isinstance(size, str) and size == "*")]
    if any(marks):
        raise ValueError(
            f"Tensor {x.name} specified shape index {marks[-1]}.  Symbol `...` or `*` for a variable number of"
            " unspecified dimensions is only allowed as the first entry"
        )
    return (pattern[1:], True) if marks else (pattern or [1], False)


def assert_shapes(
    shapes: Mapping[Any, Any] | Iterable[tuple[Any, Any]],
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Operation:
    """Checks each tensor against its pattern of sizes.

    A size is a number, None or "." for any, or another value that names a size on which all must agree. A leading
    `...` or "*" stands for any number of axes. A scalar and a vector of one element fit the same patterns.
    """
    pairs = [pair for pair in (shapes.items() if isinstance(shapes, Mapping) else shapes) if pair[1] is not None]
    with name_scope(name, "assert_shapes", [[value for value, _ in pairs], data]):
        checks, named = [], dict[Any, tuple[Any, str]]()
        for value, given in pairs:
            x = convert_to_tensor(value)
            pattern, open_ended = _pattern(x, given)
            least = len(pattern) * (len(pattern) > 1)
            claim = "rank at least" if open_ended else "rank" if least else "rank in"
            checks.append(
                _assert_rank(x, {least} if open_ended else {least, len(pattern)}, claim, data, summarize, message)
            )
            sizes = array.concat([[1] * len(pattern), array.shape(x)], 0)
            for axis, wanted in enumerate(pattern, -len(pattern)):
                if wanted is None or wanted in (".",):
                    continue
                size = [1, *x.shape.as_list()][axis] if x.shape.is_fully_defined() else sizes[axis]
                number = axis if open_ended else axis + len(pattern)
                own = size, f"Specified by tensor {x.name} dimension {number}"
                wanted, source = (
                    (int(wanted), "Specified explicitly") if str(wanted).isdecimal() else named.setdefault(wanted, own)
                )
                text = [source, f"Tensor {x.name} dimension", number, "must have size", wanted]
                if isinstance(size, int) and isinstance(wanted, int) and size != wanted:
                    cause = f"{source}.  {' '.join(map(str, text[1:]))}.  Received size {size}, shape {x.shape}"
                    raise ValueError(f"{message or ''} {cause}".lstrip())
                shown = [message or "", *text, "Received shape: ", array.shape(x)] if data is None else data
                checks.append(Assert(math.equal(size, wanted), shown, summarize))
        return group(checks)


def assert_type(tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None) -> Operation:
    with name_scope(name, "assert_type", [tensor]):
        tensor = convert_to_tensor(tensor, name="tensor")
        if tensor.dtype != tf_type:
            raise TypeError(f"{message or ''} {tensor.name} must be of type {tf_type}, not {tensor.dtype}".lstrip())
        return no_op("statically_determined_correct_type")


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> Operation:
    with name_scope(name, "assert_integer", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_integer:
            raise TypeError(f"{message or ''} Expected {x.name} to be of an integer type, not {x.dtype}".lstrip())
        return no_op("statically_determined_was_integer")


def assert_scalar(tensor: Any, name: str | None = None, message: str | None = None) -> Tensor:
    """`tensor` converted, if it is known to be a scalar."""
    with name_scope(name, "assert_scalar", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name=scope)
    if tensor.shape.rank != 0:
        raise ValueError(f"{message or ''} Expected scalar, but {tensor.name} has shape {tensor.shape}".lstrip())
    return tensor


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: Any = None) -> DType:
    """The floating point dtype that the tensors, and `dtype` if given, have in common. float32 if there are none."""
    found = {x.dtype.base_dtype for x in tensors or () if x is not None} | ({as_dtype(dtype)} if dtype else set())
    if len(found) > 1 or not all(kind.is_floating for kind in found):
        raise ValueError(f"Expected one floating point type, but got {sorted(kind.name for kind in found)}")
    return found.pop() if found else float32


def assert_proper_iterable(values: Any) -> None:
    """Raises TypeError unless `values` is a collection, and not one tensor, array or string."""
    if isinstance(values, TensorLike | np.ndarray | str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"Expected values to be iterable, and a proper collection, but got {type(values)}")


def is_numeric_tensor(tensor: Any) -> bool:
    return isinstance(tensor, Tensor) and tensor.dtype in NUMBERS


def _is_ordered(x: Any, test: _Test, name: str | None, default_name: str) -> Tensor:
    with name_scope(name, default_name, [x]):
        flat = array.reshape(x, [-1])
        return math.reduce_all(test(flat[:-1], flat[1:]))


def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    """Whether no element is less than the one before it, in row-major order."""
    return _is_ordered(x, math.less_equal, name, "is_non_decreasing")


def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    """Whether every element is greater than the one before it, in row-major order."""
    return _is_ordered(x, math.less, name, "is_strictly_increasing")
