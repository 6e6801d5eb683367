"""The mapping between floats and the levels of a quantized type.

TensorFlow maps whole tensors in float32 and single values in float64, and the two round differently. One level more
or less changes every later layer, so both are here, each with its order of operations.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, Tensor, TensorShape, attr, dtypes
from graphjit.kernels import symbolic

BYTES, WORDS = attr.Type([dtypes.quint8]), attr.Type([dtypes.qint32])
_LAST_INT32 = 2147483520.0  # the greatest float32 that fits an int32


def floats(names: str) -> str:
    """Declares float32 inputs or outputs."""
    return ", ".join(f"{name}: float32" for name in names.split())


def with_range(shape: TensorShape, ends: Sequence[Tensor]) -> list[TensorShape]:
    """The shapes of a result and of the ends of its range. Checks that the inputs' ends are scalars."""
    for end in ends:
        end.shape.assert_has_rank(0)
    return [shape, SCALAR, SCALAR]


def single(x: Node) -> Node:
    return prim.cast(x, np.float32)


def double(x: Node) -> Node:
    return prim.cast(x, np.float64)


def long(x: Node) -> Node:
    return prim.cast(x, np.int64)


def clip(x: Node, low: Any, high: Any) -> Node:
    return prim.minimum(prim.maximum(x, low), high)


def saturated(x: Node, dtype: Any) -> Node:
    return prim.cast(clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def rounded(x: Node) -> Node:
    """Halves go away from zero."""
    size = prim.absolute(x)
    whole = prim.floor(size)
    whole = prim.select(size - whole >= 0.5, whole + 1, whole)
    return prim.select(x < 0, -whole, whole)


def _steps(dtype: Any) -> float:
    return float(2 ** (8 * np.dtype(dtype).itemsize) - 1)


class Range(NamedTuple):
    """The floats that the lowest and the highest level stand for, before a shift that makes zero a level."""

    low: Node
    high: Node

    @classmethod
    def read(cls, ctx: Lowering, low: Node, high: Node) -> Range:
        for end in (low, high):
            ctx.require(symbolic.equal(end.size, 1), "an end of a range must be one number, not of shape {}", end.shape)
        return cls(prim.reshape(low, ()), prim.reshape(high, ()))

    @property
    def width(self) -> Node:
        return self.high - self.low

    @property
    def is_point(self) -> Node:
        return prim.equal(self.low, self.high)

    @property
    def magnitude(self) -> Node:
        return prim.maximum(prim.absolute(self.low), prim.absolute(self.high))

    def require_width(self, what: str) -> None:
        prim.check(~(self.high > self.low), f"max_{what} must be larger than min_{what}")

    def decode(self, levels: Node) -> Node:
        step = single(double(self.width) / _steps(levels.dtype))
        start = prim.select(self.is_point, self.low, rounded(self.low / step) * step)
        return (start - step * float(np.iinfo(levels.dtype).min)) + single(levels) * step

    def encode(self, x: Node, dtype: Any) -> Node:
        lowest, highest = float(np.iinfo(dtype).min), min(float(np.iinfo(dtype).max), _LAST_INT32)
        scale = prim.select(self.is_point, 0, single(_steps(dtype) / double(self.width)))
        return prim.cast(clip(rounded(x * scale) - (rounded(self.low * scale) - lowest), lowest, highest), dtype)

    def _extent(self, dtype: Any) -> Node:
        """The width, and one step more."""
        return double(self.width) * ((_steps(dtype) + 1) / _steps(dtype))

    def decode_precisely(self, levels: Node) -> Node:
        step = self._extent(levels.dtype) / (_steps(levels.dtype) + 1)
        start = double(rounded(self.low / single(step)) * single(step))
        value = start + (double(levels) - float(np.iinfo(levels.dtype).min)) * step
        return prim.select(self.is_point, self.low, single(value))

    def level(self, x: Node | float, dtype: Any) -> Node:
        """The precise level of x as an int64, which may lie beyond those of `dtype`."""
        scale = (_steps(dtype) + 1) / self._extent(dtype)
        above = rounded(scale * (double(x) if isinstance(x, Node) else x)) - rounded(double(self.low) * scale)
        return long(prim.select(self.is_point, 0, above)) + np.iinfo(dtype).min

    def encode_precisely(self, x: Node | float, dtype: Any) -> Node:
        return saturated(self.level(x, dtype), dtype)
