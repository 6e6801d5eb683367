"""The table of Kullback-Leibler divergences, by the classes of the two distributions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from graphjit.graph import Tensor, control_dependencies, name_scope
from graphjit.ops import array, control, math

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DIVERGENCES: dict[tuple[type, type], Callable[..., Tensor]] = {}


class RegisterKL:
    """Decorates `function(a, b, name=None)` as the divergence for these classes and their subclasses."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._key = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: _Function) -> _Function:
        if not callable(kl_fn):
            raise TypeError(f"A divergence must be callable, not {kl_fn!r}")
        if self._key in _DIVERGENCES:
            raise ValueError(f"KL({self._key[0].__name__} || {self._key[1].__name__}) has already been registered")
        _DIVERGENCES[self._key] = kl_fn
        return kl_fn


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Tensor:
    """KL(a || b) for each member of the batch, by the function registered for the nearest pair of base classes."""
    first, second = type(distribution_a).__mro__, type(distribution_b).__mro__
    pairs = [(a, b) for a in first for b in second if (a, b) in _DIVERGENCES]
    if not pairs:
        raise NotImplementedError(f"No KL({first[0].__name__} || {second[0].__name__}) is registered; see RegisterKL")
    nearest = min(pairs, key=lambda pair: first.index(pair[0]) + second.index(pair[1]))
    with name_scope("KullbackLeibler"):
        result = _DIVERGENCES[nearest](distribution_a, distribution_b, name=name)
        if allow_nan_stats:
            return result
        cause = f"KL calculation between {distribution_a.name} and {distribution_b.name} returned NaN values"
        with control_dependencies([control.Assert(~math.reduce_any(math.is_nan(result)), [cause])]):
            return array.identity(result, name="checked_kl")


def cross_entropy(ref: Any, other: Any, allow_nan_stats: bool = True, name: str | None = None) -> Tensor:
    """The mean of -log other(x) for x drawn from ref."""
    with name_scope(name, "cross_entropy"):
        return ref.entropy() + kl_divergence(ref, other, allow_nan_stats)
