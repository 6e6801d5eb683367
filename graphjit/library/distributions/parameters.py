"""Turns the arguments of distributions into checked tensors, and derives seeds."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from typing import Any

from graphjit.graph import Tensor, control_dependencies, convert_to_tensor
from graphjit.ops import array, control, math, nn

_ABOVE_ONE = "probs has components greater than 1."


def float_parameters(validate_args: bool, positive: Collection[str], **values: Any) -> list[Tensor]:
    """Tensors of one float dtype, of which those named in `positive` are checked if `validate_args`."""
    checks = [control.assert_positive(values[key], message=key) for key in positive if validate_args]
    with control_dependencies(checks):
        tensors = [array.identity(value, name=key) for key, value in values.items()]
    control.assert_same_float_dtype(tensors)
    return tensors


def whole_and_not_negative(x: Tensor) -> list[Any]:
    checks = [control.assert_non_negative(x, message="Counts and classes must be non-negative.")]
    if x.dtype.is_floating:
        checks.append(control.assert_equal(x, math.floor(x), message="They cannot contain fractional components."))
    return checks


def sums_to(x: Tensor, total: Any, message: str = "The sample last-dimension must sum to `1`") -> Any:
    sums = math.reduce_sum(x, -1)
    return control.assert_near(sums, math.cast(total, sums.dtype), message=message)


def get_logits_and_probs(
    logits: Any = None, probs: Any = None, multidimensional: bool = False, validate_args: bool = False,
    name: str | None = None, dtype: Any = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """Both, from either. They are of one event each, or if `multidimensional` of the classes along the last axis."""
    if (logits is None) == (probs is None):
        raise ValueError("Give either logits or probs, and not both")
    what = "logits" if probs is None else "probs"
    given = convert_to_tensor(logits if probs is None else probs, dtype, what)
    if not given.dtype.is_floating:
        raise TypeError(f"{what} must be floats, not {given.dtype.name}")
    if multidimensional:
        given.shape.with_rank_at_least(1)
    if probs is None:
        return given, (nn.softmax if multidimensional else math.sigmoid)(given, name="probs")
    if validate_args:
        if multidimensional:
            bounded = sums_to(given, 1, "probs does not sum to 1.")
        else:
            bounded = control.assert_less_equal(given, array.ones_like(given), message=_ABOVE_ONE)
        given = control.with_dependencies([control.assert_non_negative(given), bounded], given)
    return math.log(given) if multidimensional else math.log(given) - math.log1p(-1.0 * given), given


def gen_new_seed(seed: int | None, salt: str) -> int | None:
    """Another seed, for a second random op of one sample."""
    if seed is None:
        return None
    return int(hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()[:8], 16) & 0x7FFFFFFF
