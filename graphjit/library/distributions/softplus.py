"""Distributions that take any real numbers for their positive parameters, as a network's outputs are."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, name_scope
from graphjit.library.distributions.continuous import Laplace, Normal, StudentT
from graphjit.library.distributions.gammas import Beta, Exponential, Gamma
from graphjit.ops import math, nn


def with_transforms(base: Any, suffix: str, **transforms: Callable[[Any], Tensor]) -> type:
    """A subclass that applies the transforms to the arguments of those names."""
    title, signature = base.__name__ + suffix, inspect.signature(base.__init__)

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.arguments.setdefault("name", title)
        bound.apply_defaults()
        given = bound.arguments
        with name_scope(given["name"], title, [given[key] for key in transforms]) as scope:
            base.__init__(**given | {key: change(given[key]) for key, change in transforms.items()} | {"name": scope})
        self._parameters = given

    module = sys._getframe(1).f_globals["__name__"]  # where pickle will look for the class
    return type(title, (base,), {"__init__": __init__, "__module__": module})


NormalWithSoftplusScale = with_transforms(Normal, "WithSoftplusScale", scale=nn.softplus)
LaplaceWithSoftplusScale = with_transforms(Laplace, "WithSoftplusScale", scale=nn.softplus)
ExponentialWithSoftplusRate = with_transforms(Exponential, "WithSoftplusRate", rate=nn.softplus)
GammaWithSoftplusConcentrationRate = with_transforms(
    Gamma, "WithSoftplusConcentrationRate", concentration=nn.softplus, rate=nn.softplus
)
BetaWithSoftplusConcentration = with_transforms(
    Beta, "WithSoftplusConcentration", concentration1=nn.softplus, concentration0=nn.softplus
)
StudentTWithAbsDfSoftplusScale = with_transforms(
    StudentT, "WithAbsDfSoftplusScale", df=lambda df: math.floor(math.abs(df)), scale=nn.softplus
)
