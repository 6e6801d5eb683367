"""The layers that perturb their input in training, or penalise it."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras import backend, regularizers
from graphjit.library.keras.core_layers.bases import Elementwise
from graphjit.library.keras.core_layers.core import Dropout
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of
from graphjit.ops import array, math

__all__ = [
    "ActivityRegularization", "AlphaDropout", "GaussianDropout", "GaussianNoise", "SpatialDropout1D",
    "SpatialDropout2D", "SpatialDropout3D",
]  # fmt: skip

_SELU_FLOOR = -1.7580993408473766  # what SELU tends to for negative inputs


class SpatialDropout1D(Dropout):
    """Drops whole channels."""

    _mask_shape = None, 1, None


class SpatialDropout2D(Dropout):
    """Drops whole channels."""

    _rank = 2

    def __init__(self, rate: Any, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(rate, **kwargs)
        given = data_format or backend.image_data_format()
        self.data_format, ones = one_of(given, ("channels_last", "channels_first"), "data_format"), (1,) * self._rank
        self._mask_shape = (None, None, *ones) if self.data_format == "channels_first" else (None, *ones, None)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        return config | {"data_format": self.data_format} if self.data_format == "channels_first" else config


class SpatialDropout3D(SpatialDropout2D):
    _rank = 3


class GaussianNoise(Elementwise):
    def __init__(self, stddev: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev = stddev

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "stddev")

    def call(self, inputs: Any, training: Any = None) -> Any:
        def noisy() -> Any:
            return inputs + backend.random_normal(array.shape(inputs), 0.0, self.stddev, inputs.dtype)

        return backend.in_train_phase(noisy, inputs, training)


class _AtRate(Elementwise):
    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "rate")

    def _noisy(self, x: Any) -> Any:
        raise NotImplementedError

    def call(self, inputs: Any, training: Any = None) -> Any:
        return backend.in_train_phase(lambda: self._noisy(inputs), inputs, training) if 0 < self.rate < 1 else inputs


class GaussianDropout(_AtRate):
    """Multiplies by noise that has the mean and the variance of dropout's mask."""

    def _noisy(self, x: Any) -> Any:
        return x * backend.random_normal(array.shape(x), 1.0, (self.rate / (1 - self.rate)) ** 0.5, x.dtype)


class AlphaDropout(_AtRate):
    """Dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""

    def __init__(self, rate: float, noise_shape: Any = None, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(rate, **kwargs)
        self.noise_shape, self.seed = noise_shape, seed

    def _noisy(self, x: Any) -> Any:
        draws = backend.random_uniform(self.noise_shape or array.shape(x), seed=self.seed)
        kept = math.cast(draws >= self.rate, x.dtype)
        scale = ((1 - self.rate) * (1 + self.rate * _SELU_FLOOR**2)) ** -0.5
        return scale * (x * kept + _SELU_FLOOR * (1 - kept - self.rate))


class ActivityRegularization(Elementwise):
    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(activity_regularizer=regularizers.L1L2(l1, l2), **kwargs)
        self.l1, self.l2 = l1, l2

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "l1", "l2")
