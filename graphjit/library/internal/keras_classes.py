"""The base classes and helpers that TensorFlow's Keras keeps apart from its public names."""

from __future__ import annotations

import abc
import hashlib
from collections.abc import Callable
from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras import layers
from graphjit.library.keras.core_layers import convolutional
from graphjit.library.keras.core_layers.pooling import Pooling
from graphjit.library.keras.engine.network import Network as Network
from graphjit.library.keras.engine.nodes import only
from graphjit.library.keras.layers import cells
from graphjit.library.keras.layers.pooling import _GlobalPooling
from graphjit.ops import array
from graphjit.ops.convolution.geometry import in_format
from graphjit.util import nest

BatchNormalizationBase = layers.BatchNormalization


class _OfRank(layers.Layer, metaclass=abc.ABCMeta):
    """Our classes know their rank. These take it as an argument, and count the public classes as their subclasses."""

    def __init__(self, rank: int, *args: Any, **kwargs: Any) -> None:
        self.rank = rank
        super().__init__(*args, **kwargs)


class Conv(_OfRank, convolutional.Conv):
    pass


class SeparableConv(_OfRank, convolutional.SeparableConv):
    pass


for _public in (
    layers.Conv1D, layers.Conv2D, layers.Conv3D, layers.Conv2DTranspose, layers.Conv3DTranspose, layers.DepthwiseConv2D,
):  # fmt: skip
    Conv.register(_public)
for _public in layers.SeparableConv1D, layers.SeparableConv2D:
    SeparableConv.register(_public)
    Conv.register(_public)


class _PoolingBy(Pooling, metaclass=abc.ABCMeta):
    """Pools with a function such as `tf.nn.max_pool`. For sequences, it is one such as `backend.pool2d`."""

    def __init__(self, pool_function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pool_function = pool_function

    def _pooled(self, x: Any, window: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        if self.rank == 1:
            return self.pool_function(x, window, strides=strides, padding=self.padding, data_format=self.data_format)
        sizes, steps = (in_format([1, *values, 1], self._format) for values in (window, strides))
        return self.pool_function(x, ksize=sizes, strides=steps, padding=self.padding.upper(), data_format=self._format)


def _base(name: str, parent: type, rank: int, *stems: str) -> Any:
    base = abc.ABCMeta(f"{name}{rank}D", (parent,), {"rank": rank, "__module__": __name__})
    for stem in stems:
        base.register(getattr(layers, f"{stem}{rank}D"))
    return base


Pooling1D, Pooling2D, Pooling3D = (_base("Pooling", _PoolingBy, k, "MaxPooling", "AveragePooling") for k in (1, 2, 3))
GlobalPooling1D, GlobalPooling2D, GlobalPooling3D = (
    _base("GlobalPooling", _GlobalPooling, k, "GlobalMaxPooling", "GlobalAveragePooling") for k in (1, 2, 3)
)


def _generate_zero_filled_state(batch_size_tensor: Any, state_size: Any, dtype: Any) -> Any:
    if batch_size_tensor is None or dtype is None:
        raise ValueError("batch_size and dtype cannot be None for a first state")
    return nest.map_structure(
        lambda size: array.zeros([batch_size_tensor, *as_shape(size).as_list()], dtype), state_size
    )


def _generate_zero_filled_state_for_cell(cell: Any, inputs: Any, batch_size: Any, dtype: Any) -> Any:
    return cells.AbstractRNNCell.get_initial_state(cell, inputs, batch_size, dtype)


def _is_multiple_state(state_size: Any) -> bool:
    return nest.is_nested(state_size)


def _standardize_args(inputs: Any, initial_state: Any, constants: Any, num_constants: int | None) -> tuple[Any, ...]:
    """Takes the first states and the constants out of a list of inputs."""
    if isinstance(inputs, list):
        border = len(inputs) - (num_constants or 0)
        inputs, initial_state, constants = only(inputs[:1]), inputs[1:border] or None, inputs[border:] or None
    return inputs, *(
        x if x is None else list(x) if isinstance(x, list | tuple) else [x] for x in (initial_state, constants)
    )


def _hash_file(fpath: Any, algorithm: str = "sha256", chunk_size: int = 65535) -> str:
    with open(fpath, "rb") as file:
        return hashlib.file_digest(file, "sha256" if algorithm == "sha256" else "md5").hexdigest()


def validate_file(fpath: Any, file_hash: str, algorithm: str = "auto", chunk_size: int = 65535) -> bool:
    return _hash_file(fpath, "sha256" if algorithm == "auto" and len(file_hash) == 64 else algorithm) == file_hash
