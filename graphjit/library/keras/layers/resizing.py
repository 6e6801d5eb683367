"""Layers that enlarge, pad or crop the spatial axes."""

from __future__ import annotations

import numbers
from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.core_layers.bases import data_format_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.arguments import one_of, op_format, per_axis, with_defaults
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.ops import array
from graphjit.ops.convolution.arguments import spatial_axes
from graphjit.ops.convolution.geometry import in_format

__all__ = [
    "Cropping1D", "Cropping2D", "Cropping3D", "UpSampling1D", "UpSampling2D", "UpSampling3D", "ZeroPadding1D",
    "ZeroPadding2D", "ZeroPadding3D",
]  # fmt: skip


class _Spatial(Layer):
    rank: int

    def __init__(self, data_format: str | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format, self.rank)
        self.input_spec, self._format = InputSpec(ndim=self.rank + 2), op_format(self.data_format, self.rank)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        is_implied = self.rank == 1 and self.data_format == "channels_last"
        return config if is_implied else config | {"data_format": self.data_format}

    def _pairs(self, margins: Any) -> list[tuple[int, int]]:
        return [margins] if self.rank == 1 else list(margins)

    def _margins(self, given: Any, what: str) -> tuple[Any, ...]:
        """(before, after) for each spatial axis, or for the only one."""
        if self.rank == 1:
            return per_axis(given, 2, what)
        items = [given] * self.rank if isinstance(given, numbers.Integral) else given
        if not hasattr(items, "__len__") or len(items) != self.rank:
            raise ValueError(f"{what} must be an integer, or have an item for each of {self.rank} axes, not {given!r}")
        return tuple(per_axis(item, 2, what) for item in items)


class _UpSampling(_Spatial):
    def __init__(
        self, size: Any = 2, data_format: str | None = None, interpolation: str = "nearest", **kwargs: Any
    ) -> None:
        super().__init__(data_format, **kwargs)
        self._factors = per_axis(size, self.rank, "size")
        self.size = self._factors[0] if self.rank == 1 else self._factors
        self.interpolation = one_of(interpolation, ("nearest",) + ("bilinear",) * (self.rank == 2), "interpolation")

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | {"size": self.size}
        return config if self.interpolation == "nearest" else config | {"interpolation": self.interpolation}

    def call(self, inputs: Any) -> Any:
        if self.interpolation == "bilinear":
            height, width = self._factors
            return backend.resize_images(inputs, height, width, self.data_format, "bilinear")
        for axis, factor in zip(spatial_axes(self._format, self.rank), self._factors):
            inputs = backend.repeat_elements(inputs, factor, axis)
        return inputs


class _ZeroPadding(_Spatial):
    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = self._margins(padding, "padding")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "padding")

    def call(self, inputs: Any) -> Any:
        return array.pad(inputs, in_format([(0, 0), *self._pairs(self.padding), (0, 0)], self._format))


class _Cropping(_Spatial):
    def __init__(self, cropping: Any = (1, 1), data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = self._margins(cropping, "cropping")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "cropping")

    def call(self, inputs: Any) -> Any:
        kept = [slice(before, -after or None) for before, after in self._pairs(self.cropping)]
        return inputs[tuple(in_format([slice(None), *kept, slice(None)], self._format))]


class UpSampling1D(_UpSampling):
    rank = 1


class UpSampling2D(_UpSampling):
    rank = 2


class UpSampling3D(_UpSampling):
    rank = 3


class ZeroPadding1D(_ZeroPadding):
    rank = 1


class ZeroPadding2D(_ZeroPadding):
    rank = 2


class ZeroPadding3D(_ZeroPadding):
    rank = 3


class Cropping1D(_Cropping):
    rank = 1


class Cropping2D(_Cropping):
    rank = 2
    __init__ = with_defaults(_Cropping.__init__, cropping=((0, 0),) * 2)


class Cropping3D(_Cropping):
    rank = 3
    __init__ = with_defaults(_Cropping.__init__, cropping=((1, 1),) * 3)
