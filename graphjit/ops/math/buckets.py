"""Sorts numbers into the buckets between fixed boundaries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, float32, float64, int32, int64, op


@op("Bucketize", "input: T", "output: int32", T=attr.Type((int32, int64, float32, float64)), boundaries=attr.Floats())
class Bucketize(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node) -> Node:
        boundaries = np.array(ctx.attr("boundaries"), np.float32)
        ctx.require(bool((boundaries[:-1] <= boundaries[1:]).all()), "Expected sorted boundaries")
        dtype = np.float64 if x.dtype == np.float64 else np.float32
        x, count = prim.cast(x, dtype), prim.zeros(ctx.program, x.shape, np.int32)
        # A binary search with a fixed number of steps. NaN is below nothing, so it ends in the last bucket.
        steps = len(boundaries).bit_length()
        table = ctx.constant(np.append(boundaries, np.full(2**steps - len(boundaries), np.inf)), dtype)
        for step in (2**k for k in reversed(range(steps))):
            count = prim.select(x < prim.gather(table, count + (step - 1)), count, count + step)
        return prim.minimum(count, len(boundaries))


def bucketize(input: Any, boundaries: Sequence[float], name: str | None = None) -> Tensor:
    """For each number, how many of the sorted boundaries it has reached."""
    return build("Bucketize", input, boundaries=boundaries, name=name)


_bucketize = bucketize  # its name in `tensorflow.python.ops.math_ops`
