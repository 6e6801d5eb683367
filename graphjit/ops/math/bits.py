"""Counts and packs bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import INTS, NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, dtypes, op
from graphjit.kernels import symbolic
from graphjit.ops.array.operands import require_rank, require_rank_at_least
from graphjit.ops.math.elementwise import FLAT, unary


def _count_ones(x: Node) -> Node:
    """Sums neighbouring fields of 1, 2 and 4 bits; a product then adds all the bytes into the highest."""
    bits = prim.cast(prim.bitcast(x, f"u{x.dtype.itemsize}"), np.uint64)
    for width, mask in (1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F):
        bits = (bits & mask) + (bits >> width & mask)
    return bits * 0x0101010101010101 >> 56


population_count = unary("PopulationCount", INTS, _count_ones, FLAT, "uint8")


@op("CompareAndBitpack", "input: T, threshold: T", "output: uint8", T=attr.Type((*NUMBERS, dtypes.bool)))
class CompareAndBitpack(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        given = op.inputs[0].shape.with_rank_at_least(1)
        if (given[-1].value or 0) % 8:
            raise ValueError(f"The last axis of shape {given} must be divisible by 8")
        return given[:-1].concatenate([given[-1] // 8])

    def lower(self, ctx: Lowering, x: Node, threshold: Node) -> Node:
        require_rank_at_least(ctx, x, 1)
        *batch, count = x.shape
        ctx.require(symbolic.equal(count % 8, 0), "the last axis of shape {} must be divisible by 8", x.shape)
        flags = x if x.dtype == bool else x > require_rank(ctx, threshold, 0, "threshold")
        octets = prim.view(flags, (*batch, count // 8, 8), lambda *index: [*index[:-2], 8 * index[-2] + index[-1]])
        weights = ctx.constant(128 >> np.arange(8), np.int32)
        return prim.cast(prim.reduce("add", prim.cast(octets, np.int32) * weights, [x.rank]), np.uint8)


def compare_and_bitpack(input: Any, threshold: Any, name: str | None = None) -> Tensor:
    """A bit for each element that exceeds the threshold, eight to a byte and the first of them highest."""
    return build("CompareAndBitpack", input, threshold, name=name)
