"""`tf.keras.initializers`: TensorFlow's own, except that the plain random ones have a smaller range by default."""

from __future__ import annotations

from typing import Any

from graphjit.graph import float32
from graphjit.library.keras.engine import lookup
from graphjit.library.variables import initializers as _base


class RandomUniform(_base.RandomUniform):
    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(minval, maxval, seed, dtype)


class _NormalWithKerasDefaults(_base._Normal):
    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = float32) -> None:
        super().__init__(mean, stddev, seed, dtype)


class RandomNormal(_NormalWithKerasDefaults, _base.RandomNormal):
    pass


class TruncatedNormal(_NormalWithKerasDefaults, _base.TruncatedNormal):
    pass


Initializer, VarianceScaling = _base.Initializer, _base.VarianceScaling
Constant = constant = _base.Constant
Identity = identity = _base.Identity
Ones = ones = one = _base.Ones
Orthogonal = orthogonal = _base.Orthogonal
Zeros = zeros = zero = _base.Zeros
GlorotNormal = glorot_normal = _base.GlorotNormal
GlorotUniform = glorot_uniform = _base.GlorotUniform
he_normal, he_uniform = _base.he_normal, _base.he_uniform
lecun_normal, lecun_uniform = _base.lecun_normal, _base.lecun_uniform
normal = random_normal = RandomNormal
uniform = random_uniform = RandomUniform
truncated_normal = TruncatedNormal


def serialize(initializer: Any) -> Any:
    return lookup.serialize(initializer)


def deserialize(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    return lookup.look_up(config, globals(), "initializer", instantiate=True, custom_objects=custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)
