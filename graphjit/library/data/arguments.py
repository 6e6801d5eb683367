"""Converts the arguments of dataset transformations to tensors, with TensorFlow's names and number of ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import (
    SCALAR,
    Tensor,
    TensorShape,
    constant,
    constant_value_as_shape,
    convert_to_tensor,
    dtypes,
    int32,
    int64,
    name_scope,
    static_value,
)
from graphjit.library.data.structure import Spec
from graphjit.ops import array, math, random

_LARGEST_SEED = 2**31 - 1


def as_count(value: Any, name: str) -> Tensor:
    return convert_to_tensor(value, int64, name)


def as_flag(value: Any, name: str) -> Tensor:
    return convert_to_tensor(value, dtypes.bool, name)


def as_seeds(seed: Any) -> tuple[Tensor, Tensor]:
    if isinstance(seed, Tensor):
        first, second = random.get_seed(0)[0], seed % _LARGEST_SEED
    else:
        first, second = random.get_seed(seed)  # type: ignore[assignment]
    if first is None:
        return as_count(0, "seed"), as_count(0, "seed2")
    head = as_count(first, "seed")
    with name_scope("seed2") as scope:  # two zeros would ask for a random order
        tail = convert_to_tensor(second, int64)
        unseeded = math.logical_and(math.equal(head, 0), math.equal(tail, 0))
        return head, array.where(unseeded, constant(_LARGEST_SEED, int64), tail, scope)


def as_sizes(shape: Any) -> Tensor:
    """An int64 vector, with -1 for each size that is not known."""
    rule = f"Padded shape {shape} must be a 1-D tensor of tf.int64 values, but its"
    if isinstance(shape, Tensor) and not shape.dtype.is_integer:
        raise TypeError(f"{rule} element type was {shape.dtype.name}.")
    if isinstance(shape, list | tuple) and any(isinstance(size, list | tuple) for size in shape):
        raise ValueError(f"{rule} shape was {np.array(shape, object).shape}.")
    if isinstance(shape, Tensor):
        sizes = math.cast(shape, int64) if shape.dtype is int32 else convert_to_tensor(shape, int64)
    elif isinstance(shape, list | tuple) and any(isinstance(size, Tensor) for size in shape):
        sizes = array.stack([math.cast(-1 if size is None else size, int64) for size in shape])
    else:
        known = shape if isinstance(shape, TensorShape) else np.ravel(np.array(shape, object))
        if shape is None or isinstance(known, TensorShape) and known.rank is None:
            raise ValueError("A padded shape needs a known rank; use None for a size that is not known")
        listed = known.as_list() if isinstance(known, TensorShape) else [getattr(x, "value", x) for x in known]
        for size in (size for size in listed if size is not None and size < -1):
            raise ValueError(f"Dimension {size} must be >= 0, or None or -1 if it is not known")
        sizes = constant([-1 if size is None else size for size in listed], int64)
    return sizes


def as_padded_shape(shape: Any, spec: Spec) -> Tensor:
    sizes = as_sizes(shape)
    wanted, given = constant_value_as_shape(sizes), spec.shape
    if None not in (wanted.rank, given.rank):
        pairs = zip(wanted.as_list(), given.as_list())
        if wanted.rank != given.rank or any(None not in pair and pair[0] < pair[1] for pair in pairs):
            raise ValueError(
                f"The padded shape {wanted} is not compatible with the corresponding input component shape {given}."
            )
    return sizes


def as_padding(value: Any, spec: Spec) -> Tensor:
    padding = convert_to_tensor(value, name="padding_value")
    if not padding.shape.is_compatible_with(SCALAR):
        raise ValueError(f"A padding value must be a scalar, but has shape {padding.shape}")
    if padding.dtype.base_dtype is not spec.dtype:
        raise TypeError(f"A padding value is {padding.dtype.name}, but its component is {spec.dtype.name}")
    return padding


def batch_size_if_fixed(batch_size: Tensor, drop_remainder: Tensor) -> int | None:
    size = static_value(batch_size) if static_value(drop_remainder) else None
    return int(size) if size is not None and size.ndim == 0 and size > 0 else None
