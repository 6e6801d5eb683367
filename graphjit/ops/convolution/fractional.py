"""Pooling by a ratio that is not whole. Random borders cut each axis into cells of two neighbouring sizes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import INDEX, OpDef, Operation, Tensor, TensorShape, attr, build, float32, float64, int64, op
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.array.operands import read_sizes, require_rank, static_sizes
from graphjit.ops.random.choices import shuffled_order
from graphjit.ops.random.seeds import SEED_ATTRS

_TAPS = (3, 4)  # their axes in [batch, rows, columns, taps down, taps across, channels]


def _pooled_size(size: int, ratio: float) -> int:
    return int(np.float32(size) / np.float32(ratio))


def _draw_borders(
    sizes: Sequence[tuple[int, int]], pseudo_random: bool, seeds: np.ndarray, first_block: np.ndarray
) -> list[np.ndarray]:
    found, block = [], int(first_block)
    for size, count in sizes:
        short, ratio = size // count, size / count
        if pseudo_random:
            most = min((short + 2) / ratio - 1, (size + 1 - short) / ratio - (count - 1))
            phase = philox.draw("uniform", seeds, block, 1, np.dtype(np.float64))[0] * most
            inner = np.ceil(ratio * (np.arange(1, count) + phase)) - 1
        else:
            order = shuffled_order(seeds, np.array(block), np.array(count))[0]
            inner = np.cumsum(short + (order < size % count))[:-1]
        block += 1 if pseudo_random else -(-count // 4)
        found.append(np.array([0, *inner, size], np.int64))
    return found


class _Cells:
    """The pixel under each tap of each cell. A cell that is shorter than the longest repeats its last one."""

    def __init__(self, ctx: Lowering, image: Sequence[Dim], *borders: Node) -> None:
        (rows, down), (columns, across) = (self._axis(ctx, *pair) for pair in zip(borders, image[1:3]))
        first = prim.from_index(ctx.program, [image[0], 1, 1, 1, 1], lambda k, *_: k * image[1], np.int64)
        self.pixels = (first + prim.expand_dims(rows, [1, 3])) * image[2] + prim.expand_dims(columns, [0, 2])
        self.inside = prim.expand_dims(down, [1, 3, 4]) & prim.expand_dims(across, [0, 2, 4])
        self.flat, self.pooled = [symbolic.product(image[:3]), image[3]], [*self.pixels.shape[:3], image[3]]

    def _axis(self, ctx: Lowering, borders: Node, size: Dim) -> tuple[Node, Node]:
        count = require_rank(ctx, borders, 1, "a pooling sequence").size - 1
        ctx.require(count > 0, "a pooling sequence needs at least two borders")
        starts, ends = (prim.narrow(borders, 0, k, prim.as_size(ctx.program, count)) for k in (0, 1))
        prim.check((starts < 0) | (starts >= ends) | (ends > size), "a pooling sequence must rise within the image")
        lasts = prim.minimum(ends - (not ctx.attr("overlapping")), size - 1)
        longest = prim.minimum(prim.reduce("max", lasts - starts) + 1, size)
        taps = prim.as_size(ctx.program, prim.as_integers(prim.maximum(longest, 1))[0])
        places = prim.expand_dims(starts, 1) + prim.iota(ctx.program, [taps], 0, np.int64)
        return prim.minimum(places, prim.expand_dims(lasts, 1)), places <= prim.expand_dims(lasts, 1)

    def read(self, x: Node) -> Node:
        return prim.gather(prim.reshape(x, self.flat), self.pixels)

    def areas(self, dtype: Any) -> Node:
        return prim.reduce("add", prim.cast(self.inside, dtype), [2, 3])


_TYPE = attr.Type([float32, float64, *INDEX])
_BORDERS = "row_pooling_sequence: int64, col_pooling_sequence: int64"
_ATTRS: dict[str, attr.Attr] = {
    "pooling_ratio": attr.Floats(), "pseudo_random": attr.Bool(False), "overlapping": attr.Bool(False),
    "deterministic": attr.Bool(False), **SEED_ATTRS, "T": _TYPE,
}  # fmt: skip


@op("FractionalMaxPool", "value: T", f"output: T, {_BORDERS}", **_ATTRS)
@op("FractionalAvgPool", "value: T", f"output: T, {_BORDERS}", **_ATTRS)
class FractionalPool(OpDef):
    stateful = True

    def shape(self, op: Operation) -> list[TensorShape]:
        ratios = op.attrs["pooling_ratio"]
        if len(ratios) != 4 or not all(ratio >= 1 for ratio in ratios):
            raise ValueError(f"pooling_ratio must be four numbers of at least 1, not {list(ratios)}")
        image = op.inputs[0].shape.with_rank(4).as_list()
        sizes = [None if size is None else _pooled_size(size, ratio) for size, ratio in zip(image, ratios)]
        return [TensorShape(sizes), *[TensorShape([None if size is None else size + 1]) for size in sizes[1:3]]]

    def gradient(self, op: Operation, grad: Tensor, *_: Any) -> list[Tensor]:
        (x,), (y, *borders) = op.inputs, op.outputs
        known = (x, y) if self.name == "FractionalMaxPool" else (array.shape(x, out_type=int64),)
        return [build(f"{self.name}Grad", *known, grad, *borders, overlapping=op.attrs["overlapping"])]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        ratios, repeats = ctx.attr("pooling_ratio"), ctx.attr("deterministic")
        if ratios[0] != 1 or ratios[3] != 1:
            raise ctx.fail("it cannot pool the batch or the channels", error=errors.UnimplementedError)
        is_seeded = ctx.attr("seed") or ctx.attr("seed2")
        ctx.require(repeats or not is_seeded, "Both seed and seed2 should be 0 if deterministic is false")
        old = [prim.static_size(ctx.program, size) for size in require_rank(ctx, x, 4, "the input").shape[1:3]]
        new = list(map(_pooled_size, old, ratios[1:3]))
        ctx.require(min(new) > 0, "the pooling_ratio {} leaves nothing of shape {}", ratios, x.shape)
        draw = functools.partial(_draw_borders, list(zip(old, new)), ctx.attr("pseudo_random"))
        stream = ctx.random_stream(0 if repeats else sum(new))
        borders = prim.host(ctx.program, draw, stream, [(np.int64, [size + 1]) for size in new])
        cells = _Cells(ctx, x.shape, *borders)
        if self.name == "FractionalMaxPool":
            return [prim.reduce("max", cells.read(x), _TAPS), *borders]
        return [prim.reduce("add", prim.select(cells.inside, cells.read(x), 0), _TAPS) / cells.areas(x.dtype), *borders]


@op("FractionalMaxPoolGrad", f"orig_input: T, orig_output: T, out_backprop: T, {_BORDERS}", "output: T",
    overlapping=attr.Bool(False), T=_TYPE)  # fmt: skip
class FractionalMaxPoolGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(4)

    def lower(self, ctx: Lowering, x: Node, y: Node, grad: Node, *borders: Node) -> Node:
        cells = _Cells(ctx, require_rank(ctx, x, 4, "the input").shape, *borders)
        is_peak = ~(cells.read(x) < prim.expand_dims(prim.conform(y, cells.pooled), _TAPS))
        first = prim.reduce("min", prim.select(is_peak, prim.expand_dims(cells.pixels, 5), cells.flat[0]), _TAPS)
        places = first * x.shape[3] + prim.iota(ctx.program, x.shape[3:], 0, np.int64)
        totals = prim.scatter(prim.zeros(ctx.program, [x.size], x.dtype), places, grad, "add")
        return prim.reshape(totals, x.shape)


@op("FractionalAvgPoolGrad", f"orig_input_tensor_shape: int64, out_backprop: T, {_BORDERS}", "output: T",
    overlapping=attr.Bool(False), T=_TYPE)  # fmt: skip
class FractionalAvgPoolGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return static_sizes(op.inputs[0]).with_rank(4)

    def lower(self, ctx: Lowering, sizes: Node, grad: Node, *borders: Node) -> Node:
        image = read_sizes(ctx, sizes, "the input's shape", 4)
        cells = _Cells(ctx, image, *borders)
        shares = prim.cast(prim.conform(grad, cells.pooled), np.float64) / cells.areas(np.float64)
        rows = prim.select(cells.inside, prim.expand_dims(shares, _TAPS), 0)
        totals = prim.scatter(prim.zeros(ctx.program, cells.flat, np.float64), cells.pixels, rows, "add")
        return prim.cast(prim.reshape(totals, image), grad.dtype)


def _pool(op_type: str, value: Any, **attrs: Any) -> Any:
    return build(op_type, value, **attrs)


def fractional_max_pool(
    value: Any, pooling_ratio: Any, pseudo_random: bool = False, overlapping: bool = False,
    deterministic: bool = False, seed: int = 0, seed2: int = 0, name: str | None = None,
) -> Any:  # fmt: skip
    """The maximum of each cell, and the borders of the rows and the columns. `deterministic` ones never change."""
    return _pool("FractionalMaxPool", **locals())


def fractional_avg_pool(
    value: Any, pooling_ratio: Any, pseudo_random: bool = False, overlapping: bool = False,
    deterministic: bool = False, seed: int = 0, seed2: int = 0, name: str | None = None,
) -> Any:  # fmt: skip
    """As `fractional_max_pool`, with the mean of each cell."""
    return _pool("FractionalAvgPool", **locals())
