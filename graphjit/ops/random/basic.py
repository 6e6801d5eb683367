"""Uniform, normal and truncated normal values, from TensorFlow's streams.

Each wrapper makes the ops that TF's does, in its order, because an op without a seed is seeded by its place.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    float32,
    int32,
    name_scope,
    op,
    register,
    static_value,
)
from graphjit.graph.builder import widened_sizes
from graphjit.kernels.symbolic import Dim
from graphjit.ops.random.seeds import SEED_ATTRS, seed_attrs


def requested_shape(shape: Tensor) -> TensorShape:
    """The static shape of a sample, given the tensor that holds its sizes."""
    sizes = static_value(shape)
    if sizes is not None and (sizes < -1).any():
        raise ValueError(f"The sizes of a shape must not be negative, but are {sizes.tolist()}")
    return constant_value_as_shape(shape)


def requested_sizes(ctx: Lowering, shape: Node) -> list[Dim]:
    ctx.require(shape.rank == 1, "the shape must be a vector, but has shape {}", shape.shape)
    return [prim.as_size(ctx.program, size) for size in prim.as_integers(shape)]


class RandomFloats(OpDef):
    stateful = True
    differentiable = False

    def __init__(self, distribution: str) -> None:
        self.distribution = distribution

    def shape(self, op: Operation) -> TensorShape:
        return requested_shape(op.inputs[0])

    def lower(self, ctx: Lowering, shape: Node) -> Node:
        return ctx.random(self.distribution, requested_sizes(ctx, shape), ctx.dtype())


for _type, _distribution in (
    ("RandomUniform", "uniform"),
    ("RandomStandardNormal", "normal"),
    ("TruncatedNormal", "truncated_normal"),
):
    register(RandomFloats(_distribution), _type, "shape: T", "output: dtype",
             **SEED_ATTRS, dtype=attr.Type(FLOATS), T=attr.Type(INDEX))  # fmt: skip


@op("RandomUniformInt", "shape: T, minval: Tout, maxval: Tout", "output: Tout",
    **SEED_ATTRS, Tout=attr.Type(INDEX), T=attr.Type(INDEX))  # fmt: skip
class RandomUniformInt(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        for bound in op.inputs[1:]:
            bound.shape.assert_has_rank(0)
        return requested_shape(op.inputs[0])

    def lower(self, ctx: Lowering, shape: Node, low: Node, high: Node) -> Node:
        ctx.require(low.rank == high.rank == 0, "the bounds must be scalars, not {} and {}", low.shape, high.shape)
        unsigned = np.dtype(f"u{low.dtype.itemsize}")  # holds the width of any range
        bits = ctx.random("uniform", requested_sizes(ctx, shape), unsigned)
        prim.check((low >= high) & (prim.from_sizes(ctx.program, bits.size, np.int64) > 0),
                   "Need minval < maxval, got {} >= {}".format, low, high)  # fmt: skip
        start = prim.bitcast(low, unsigned)
        return prim.bitcast(start + prim.rem(bits, prim.bitcast(high, unsigned) - start), low.dtype)


def shape_tensor(shape: Any) -> Tensor:
    shape = widened_sizes(shape)
    return convert_to_tensor(shape, int32 if isinstance(shape, list | tuple) and not shape else None, "shape")


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values from `minval` up to, but not including, `maxval`, which is 1 for floats unless given."""
    dtype = as_dtype(dtype)
    if dtype not in FLOATS + INDEX:
        raise ValueError(f"random_uniform draws floats, int32 or int64, but not {dtype.name}")
    if maxval is None and dtype.is_integer:
        raise ValueError(f"random_uniform needs a maxval to draw {dtype.name}")
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        shape = shape_tensor(shape)
        low = convert_to_tensor(minval, dtype, "min")
        high = convert_to_tensor(1 if maxval is None else maxval, dtype, "max")
        if dtype.is_integer:
            return build("RandomUniformInt", shape, low, high, name=scope, **seed_attrs(seed))
        unit = build("RandomUniform", shape, dtype=dtype, **seed_attrs(seed))
        return build("Add", unit * (high - low), low, name=scope)


def _shifted_and_scaled(op_type: str, scope: str, shape: Any, mean: Any, stddev: Any, dtype: Any, seed: Any) -> Tensor:
    shape = shape_tensor(shape)
    mean, stddev = convert_to_tensor(mean, dtype, "mean"), convert_to_tensor(stddev, dtype, "stddev")
    return build("Add", build(op_type, shape, dtype=dtype, **seed_attrs(seed)) * stddev, mean, name=scope)


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normally distributed values. `mean` and `stddev` broadcast against them."""
    with name_scope(name, "random_normal", [shape, mean, stddev]) as scope:
        return _shifted_and_scaled("RandomStandardNormal", scope, shape, mean, stddev, dtype, seed)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Like `random_normal`, but a value two standard deviations or more from the mean is drawn again."""
    with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
        return _shifted_and_scaled("TruncatedNormal", scope, shape, mean, stddev, dtype, seed)
