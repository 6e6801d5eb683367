"""Normalises the strides, sizes, padding and layouts that the public functions accept in several spellings."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor
from graphjit.ops.convolution.geometry import in_format

SPACE = {1: "W", 2: "HW", 3: "DHW"}


def layout(data_format: str | None, spatial: int) -> str:
    """The data_format for that many spatial axes. Of the one given, only the place of the channels counts."""
    return f"NC{SPACE[spatial]}" if data_format and data_format.startswith("NC") else f"N{SPACE[spatial]}C"


def spatial_axes(data_format: str | None, spatial: int) -> list[int]:
    return [axis for axis, letter in enumerate(layout(data_format, spatial)) if letter not in "NC"]


def spatial_rank(*tensors: Tensor) -> int:
    """The number of spatial axes, from the first of the tensors whose rank is known."""
    rank = next((tensor.shape.rank for tensor in tensors if tensor.shape.rank is not None), None)
    if rank is None or rank - 2 not in SPACE:
        raise ValueError(f"Input tensor must be of rank 3, 4 or 5 but was {rank}: {tensors[0]!r}")
    return rank - 2


def for_all_axes(value: Any, spatial: int, data_format: str | None, what: str) -> list[Any]:
    """A number for each axis, from None, one number, one for each spatial axis, or the whole list."""
    values = [1] if value is None else list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if len(values) == spatial + 2:
        return values
    if len(values) not in (1, spatial):
        raise ValueError(f"{what} must have 1, {spatial} or {spatial + 2} elements, but is {values}")
    return in_format([1, *values * (spatial // len(values)), 1], layout(data_format, spatial))


def as_one_row(value: Any, data_format: str | None, what: str) -> list[Any]:
    """`for_all_axes` for a sequence that is handled as an image of height 1."""
    values = for_all_axes(value, 1, data_format, what)
    values.insert(spatial_axes(data_format, 1)[0], 1)
    return values


def padding_attrs(padding: Any) -> dict[str, Any]:
    if not isinstance(padding, list | tuple):
        return {"padding": padding}
    if len(padding) != 4 or not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in padding):
        raise ValueError(f"Explicit padding must be a [before, after] pair for each of the 4 axes, not {padding}")
    return {"padding": "EXPLICIT", "explicit_paddings": [amount for pair in padding for amount in pair]}
