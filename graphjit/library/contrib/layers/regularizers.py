"""Regularizers: functions from weights to a scalar penalty, or to None when their scale is zero."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import GraphKeys, Tensor, add_to_collection, constant, convert_to_tensor, get_collection, name_scope
from graphjit.ops import math

_Regularizer = Callable[..., Tensor | None]


def _scaled(measure: Callable[[Any], Tensor], scale: Any, scope: str | None, default_name: str) -> _Regularizer:
    if isinstance(scale, numbers.Integral) or (isinstance(scale, numbers.Real) and scale < 0):
        raise ValueError(f"The scale of {default_name} must be a float that is not negative, or a tensor: {scale!r}")

    def regularizer(weights: Any, name: str | None = None) -> Tensor | None:
        if isinstance(scale, numbers.Real) and scale == 0:
            return None
        with name_scope(scope, default_name, [weights]) as opened:
            factor = convert_to_tensor(scale, weights.dtype.base_dtype, name="scale")
            return math.multiply(factor, measure(weights), name=opened)

    return regularizer


def l1_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """`scale` times the sum of magnitudes."""
    return _scaled(lambda weights: math.reduce_sum(math.abs(weights)), scale, scope, "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """`scale` times half the sum of squares."""
    return _scaled(math.l2_loss, scale, scope, "l2_regularizer")


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None) -> _Regularizer | None:
    parts, scope = [l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer"
    if scale_l1 == 0.0:
        return l2_regularizer(scale_l2, scope)
    return l1_regularizer(scale_l1, scope) if scale_l2 == 0.0 else sum_regularizer(parts, scope)


def sum_regularizer(regularizer_list: Iterable[_Regularizer | None], scope: str | None = None) -> _Regularizer | None:
    parts = [part for part in regularizer_list if part is not None]

    def regularizer(weights: Any) -> Tensor | None:
        with name_scope(scope, "sum_regularizer", [weights]) as opened:
            penalties = [penalty for part in parts if (penalty := part(weights)) is not None]
            return math.add_n(penalties, name=opened) if penalties else None

    return regularizer if parts else None


def apply_regularization(regularizer: _Regularizer, weights_list: Any = None) -> Tensor:
    """The summed penalty of the weights (by default the WEIGHTS collection). It joins the regularization losses."""
    weights_list = weights_list or get_collection(GraphKeys.WEIGHTS)
    if not weights_list:
        raise ValueError("No weights to regularize: weights_list and the WEIGHTS collection are both empty")
    with name_scope("get_regularization_penalty", values=weights_list) as opened:
        penalties = [constant(0.0) if penalty is None else penalty for penalty in map(regularizer, weights_list)]
        for penalty in penalties:
            if penalty.shape.rank != 0:
                raise ValueError(f"A regularizer must return a scalar, but {penalty.name} has shape {penalty.shape}")
        total = math.add_n(penalties, name=opened)
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
