"""The initializers of `compat.v2`, which learn their dtype when they are called."""

from __future__ import annotations

from typing import Any

from graphjit.library.variables import initializers as _base

Initializer = _base.Initializer


class _WithoutDtype(_base.Initializer):
    def get_config(self) -> dict[str, Any]:
        return {name: value for name, value in super().get_config().items() if name != "dtype"}


class Zeros(_WithoutDtype, _base.Zeros):
    def __init__(self) -> None:
        super().__init__()


class Ones(_WithoutDtype, _base.Ones):
    def __init__(self) -> None:
        super().__init__()


class Constant(_WithoutDtype, _base.Constant):
    def __init__(self, value: Any = 0) -> None:
        super().__init__(value)


class RandomUniform(_WithoutDtype, _base.RandomUniform):
    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None) -> None:
        super().__init__(minval, maxval, seed)


class RandomNormal(_WithoutDtype, _base.RandomNormal):
    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        super().__init__(mean, stddev, seed)


class TruncatedNormal(_WithoutDtype, _base.TruncatedNormal):
    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        super().__init__(mean, stddev, seed)


class VarianceScaling(_WithoutDtype, _base.VarianceScaling):
    def __init__(
        self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal", seed: int | None = None
    ) -> None:
        super().__init__(scale, mode, distribution, seed)


class GlorotUniform(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed)


class GlorotNormal(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed)


class Orthogonal(_WithoutDtype, _base.Orthogonal):
    def __init__(self, gain: Any = 1.0, seed: int | None = None) -> None:
        super().__init__(gain, seed)


class Identity(_WithoutDtype, _base.Identity):
    def __init__(self, gain: Any = 1.0) -> None:
        super().__init__(gain)


def he_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, "fan_in", "truncated_normal", seed)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, "fan_in", "uniform", seed)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, "fan_in", "truncated_normal", seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, "fan_in", "uniform", seed)
