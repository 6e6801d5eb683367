"""The initializers of `compat.v2`. They get their dtype when called. With a seed, each call gives the same."""

from __future__ import annotations

import math
from typing import Any

from graphjit.graph import DType, Tensor, build
from graphjit.library.variables import initializers as _base
from graphjit.ops import array, random
from graphjit.ops.linalg import qr
from graphjit.ops.random import stateless

Initializer = _base.Initializer


def _draw(kind: str, shape: Any, a: Any, b: Any, dtype: DType, seed: int | None) -> Tensor:
    if seed is None:
        return getattr(random, kind)(shape, a, b, dtype)
    return getattr(stateless, f"stateless_{kind}")(shape, [seed, 0], a, b, dtype)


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

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return _draw("random_uniform", shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(_WithoutDtype, _base.RandomNormal):
    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        super().__init__(mean, stddev, seed)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return _draw("random_normal", shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(_WithoutDtype, _base.TruncatedNormal):
    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        super().__init__(mean, stddev, seed)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return _draw("truncated_normal", shape, self.mean, self.stddev, dtype, self.seed)


class VarianceScaling(_WithoutDtype, _base.VarianceScaling):
    def __init__(
        self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal", seed: int | None = None
    ) -> None:
        super().__init__(scale, mode, distribution, seed)

    def _make_part(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        inputs, outputs = _base._fans(whole)
        count = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(count, 1))
        if self.distribution == "uniform":
            return _draw("random_uniform", shape, -math.sqrt(3) * stddev, math.sqrt(3) * stddev, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return _draw("random_normal", shape, 0.0, stddev, dtype, self.seed)
        return _draw("truncated_normal", shape, 0.0, stddev / _base._TRUNCATED_STDDEV, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed)


class GlorotNormal(VarianceScaling):
    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed)


class Orthogonal(_WithoutDtype, _base.Orthogonal):
    def __init__(self, gain: Any = 1.0, seed: int | None = None) -> None:
        super().__init__(gain, seed)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        if self.seed is None or len(shape) < 2:
            return super()._make(shape, dtype)
        rows, columns = math.prod(int(size) for size in shape[:-1]), int(shape[-1])
        q, r = qr(_draw("random_normal", [max(rows, columns), min(rows, columns)], 0.0, 1.0, dtype, self.seed))
        q *= build("Sign", array.diag_part(r))
        return self.gain * array.reshape(array.matrix_transpose(q) if rows < columns else q, shape)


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
