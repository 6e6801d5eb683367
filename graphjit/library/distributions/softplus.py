"""Distributions that take any real numbers for their positive parameters, as a network's outputs are."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, name_scope
from graphjit.library.distributions.continuous import Laplace, Normal, StudentT
from graphjit.library.distributions.gammas import Beta, Exponential, Gamma
from graphjit.ops import math, nn


def _transformed(base: Any, suffix: str, **transforms: Callable[[Any], Tensor]) -> type:
    title, signature = base.__name__ + suffix, inspect.signature(base.__init__)

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.arguments.setdefault("name", title)
        bound.apply_defaults()
        given = bound.arguments
        with name_scope(given["name"], title, [given[key] for key in transforms]) as scope:
            base.__init__(**given | {key: change(given[key]) for key, change in transforms.items()} | {"name": scope})
        self._parameters = given

    return type(title, (base,), {"__init__": __init__, "__module__": __name__})


NormalWithSoftplusScale = _transformed(Normal, "WithSoftplusScale", scale=nn.softplus)
LaplaceWithSoftplusScale = _transformed(Laplace, "WithSoftplusScale", scale=nn.softplus)
ExponentialWithSoftplusRate = _transformed(Exponential, "WithSoftplusRate", rate=nn.softplus)
GammaWithSoftplusConcentrationRate = _transformed(
    Gamma, "WithSoftplusConcentrationRate", concentration=nn.softplus, rate=nn.softplus
)
BetaWithSoftplusConcentration = _transformed(
    Beta, "WithSoftplusConcentration", concentration1=nn.softplus, concentration0=nn.softplus
)
StudentTWithAbsDfSoftplusScale = _transformed(
    StudentT, "WithAbsDfSoftplusScale", df=lambda df: math.floor(math.abs(df)), scale=nn.softplus
)
