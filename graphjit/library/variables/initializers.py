"""Initializers: callables from a shape and a dtype to a variable's first value, with TF's seeded results."""

from __future__ import annotations

import inspect
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from graphjit.graph import DType, Tensor, as_dtype, build, constant, float32
from graphjit.ops import array, random
from graphjit.ops.linalg import qr

_TRUNCATED_STDDEV = 0.87962566103423978  # of a unit normal cut off at -2 and 2


def _float_dtype(dtype: Any) -> DType:
    dtype = as_dtype(dtype)
    if not dtype.is_floating:
        raise ValueError(f"Expected floating point type for this initializer, not {dtype.name}")
    return dtype


class Initializer:
    """The base class. A subclass keeps each argument of its constructor as an attribute of the same name."""

    dtype: DType

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        return self._make(shape, self.dtype if dtype is None else as_dtype(dtype))

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `from_config` makes an equal initializer."""
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


class _BuiltIn(Initializer):
    def get_config(self) -> dict[str, Any]:
        names = list(inspect.signature(type(self).__init__).parameters)[1:]
        return {name: getattr(self, name) for name in names if hasattr(self, name)} | {"dtype": self.dtype.name}


class Zeros(_BuiltIn):
    def __init__(self, dtype: Any = float32) -> None:
        self.dtype = as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return array.zeros(shape, dtype)


class Ones(_BuiltIn):
    def __init__(self, dtype: Any = float32) -> None:
        self.dtype = as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return array.ones(shape, dtype)


class Constant(_BuiltIn):
    """The given values in order, the last repeated to fill the shape."""

    def __init__(self, value: Any = 0, dtype: Any = float32, verify_shape: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, list | tuple | np.ndarray)):
            raise TypeError(f"Invalid type for initial value: {type(value)}. Pass a scalar, a list or a NumPy array")
        self.value, self.dtype, self._verify_shape = value, as_dtype(dtype), verify_shape

    def __call__(
        self, shape: Any, dtype: Any = None, partition_info: Any = None, verify_shape: bool | None = None
    ) -> Tensor:
        verify = self._verify_shape if verify_shape is None else verify_shape
        return constant(self.value, self.dtype if dtype is None else dtype, shape, verify_shape=verify)


class RandomUniform(_BuiltIn):
    def __init__(self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = float32) -> None:
        self.minval, self.maxval, self.seed, self.dtype = minval, maxval, seed, as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return random.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _Normal(_BuiltIn):
    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, _float_dtype(dtype)


class RandomNormal(_Normal):
    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return random.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(_Normal):
    """Normal values, none further than two `stddev` from the mean."""

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


def _fans(shape: Sequence[Any]) -> tuple[int, int]:
    """The numbers of inputs and outputs of a kernel whose last two axes are those, and whose others are a window."""
    sizes = [int(size) for size in shape]
    if len(sizes) < 2:
        return math.prod(sizes), math.prod(sizes)
    window = math.prod(sizes[:-2])
    return window * sizes[-2], window * sizes[-1]


class _ScaledByWhole(_BuiltIn):
    """A part of a partitioned variable gets the values that suit the whole."""

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        whole = shape if partition_info is None else partition_info.full_shape
        return self._make_part(shape, self.dtype if dtype is None else as_dtype(dtype), whole)

    def _make_part(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        raise NotImplementedError


class UniformUnitScaling(_ScaledByWhole):
    """Uniform values with variance `factor`² over the product of all sizes but the last."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        self.factor, self.seed, self.dtype = factor, seed, _float_dtype(dtype)

    def _make_part(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        limit = math.sqrt(3 / max(math.prod(int(size) for size in whole[:-1]), 1)) * self.factor
        return random.random_uniform(shape, -limit, limit, dtype, self.seed)


class VarianceScaling(_ScaledByWhole):
    """Values with variance `scale` over the number of inputs, of outputs, or their mean."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = float32,
    ) -> None:
        distribution = distribution.lower()
        if scale <= 0:
            raise ValueError(f"scale must be positive, not {scale}")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be 'fan_in', 'fan_out' or 'fan_avg', not {mode!r}")
        if distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(
                f"distribution must be 'truncated_normal', 'untruncated_normal' or 'uniform', not {distribution!r}"
            )
        self.scale, self.mode, self.distribution = scale, mode, distribution
        self.seed, self.dtype = seed, _float_dtype(dtype)

    def _make_part(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        inputs, outputs = _fans(whole)
        count = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        variance = self.scale / max(count, 1)
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return random.random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.random_normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        return random.truncated_normal(shape, 0.0, math.sqrt(variance) / _TRUNCATED_STDDEV, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    def __init__(self, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class GlorotNormal(VarianceScaling):
    def __init__(self, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, seed=seed)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, seed=seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    return VarianceScaling(1.0, distribution="uniform", seed=seed)


def random_rotation(rows: int, columns: int, dtype: DType, seed: int | None) -> Tensor:
    """A random matrix with orthonormal columns."""
    q, r = qr(random.random_normal([rows, columns], dtype=dtype, seed=seed))
    return q * build("Sign", array.diag_part(r))  # the one factorisation whose q is uniformly distributed


class Orthogonal(_BuiltIn):
    """`gain` times a random matrix with orthonormal rows or columns. All axes but the last count as its rows."""

    def __init__(self, gain: Any = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, _float_dtype(dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"An orthogonal value needs at least two axes, but the shape is {shape}")
        rows, columns = math.prod(int(size) for size in shape[:-1]), int(shape[-1])
        q = random_rotation(max(rows, columns), min(rows, columns), dtype, self.seed)
        return self.gain * array.reshape(array.matrix_transpose(q) if rows < columns else q, shape)


class Identity(_BuiltIn):
    """`gain` times an identity matrix, which need not be square."""

    def __init__(self, gain: Any = 1.0, dtype: Any = float32) -> None:
        self.gain, self.dtype = gain, _float_dtype(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        whole = shape if partition_info is None else partition_info.full_shape
        if len(whole) != 2:
            raise ValueError(f"An identity matrix needs two axes, but the shape is {whole}")
        matrix = array.eye(int(whole[0]), int(whole[1]), dtype=self.dtype if dtype is None else dtype)
        return self.gain * (matrix if partition_info is None else array.slice(matrix, partition_info.var_offset, shape))
