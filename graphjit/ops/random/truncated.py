"""Normal values between given bounds, drawn on the host. They have TensorFlow's distribution, but not its stream."""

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
    attr,
    build,
    convert_to_tensor,
    float32,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.ops.random.basic import requested_shape, requested_sizes, shape_tensor
from graphjit.ops.random.seeds import SEED_ATTRS, seed_attrs


def _propose(random: np.random.Generator, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One round of Robert's rejection sampler (1995), for ranges that reach above zero. At least a third succeed."""
    nearest, width, uniform = np.maximum(low, 0), high - low, random.random(low.shape)
    rate = (nearest + np.hypot(nearest, 2)) / 2
    is_narrow, is_tail = width * rate < 2, low >= 0
    drawn = np.select(
        [is_narrow, is_tail],
        [low + uniform * width, low - np.log1p(-uniform) / rate],
        random.standard_normal(low.shape),
    )
    penalty = np.select([is_narrow, is_tail], [(drawn - nearest) * (drawn + nearest), (drawn - rate) ** 2], 0) / 2
    return drawn, (low <= drawn) & (drawn <= high) & (random.standard_exponential(low.shape) >= penalty)


def _draw(seeds: np.ndarray, position: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    random, is_mirrored = np.random.default_rng([*seeds.tolist(), int(position)]), high < -low
    lows, highs = np.where(is_mirrored, -high, low).ravel(), np.where(is_mirrored, -low, high).ravel()
    values = lows.copy()
    # Beyond the limit, or in a range that has rounded to nothing, the bound itself is as near as a float gets.
    waiting = np.flatnonzero((lows < highs) & (lows < 1e8))
    while waiting.size:
        with np.errstate(all="ignore"):
            values[waiting], accepted = _propose(random, lows[waiting], highs[waiting])
        waiting = waiting[~accepted]
    return [np.where(is_mirrored, -1, 1) * values.reshape(low.shape)]


@op("ParameterizedTruncatedNormal", "shape: T, means: dtype, stdevs: dtype, minvals: dtype, maxvals: dtype",
    "output: dtype", **SEED_ATTRS, dtype=attr.Type(FLOATS), T=attr.Type(INDEX))  # fmt: skip
class ParameterizedTruncatedNormal(OpDef):
    stateful, differentiable = True, False

    def shape(self, op: Operation) -> TensorShape:
        for parameter in op.inputs[1:]:
            parameter.shape.with_rank_at_most(1)
        return requested_shape(op.inputs[0])

    def lower(self, ctx: Lowering, shape: Node, *parameters: Node) -> Node:
        sizes = requested_sizes(ctx, shape)
        ctx.require(len(sizes) > 0 and all(x.rank <= 1 for x in parameters), "it needs a shape, and scalars or vectors")
        columns = [prim.reshape(prim.cast(x, np.float64), [x.size, *[1] * (len(sizes) - 1)]) for x in parameters]
        mean, spread, low, high = columns
        is_valid = (spread > 0) & (low < high) & (prim.absolute(mean) + spread < np.inf)
        prim.check(~is_valid, "Invalid parameters: stddev must be positive, and minval less than maxval")
        bounds = [prim.broadcast_to((x - mean) / spread, sizes) for x in (low, high)]
        inputs = [*ctx.random_stream(symbolic.product(sizes)), *bounds]
        (drawn,) = prim.host(ctx.program, _draw, inputs, [(np.float64, sizes)])
        return prim.cast(prim.minimum(prim.maximum(mean + spread * drawn, low), high), ctx.dtype())


def parameterized_truncated_normal(
    shape: Any, means: Any = 0.0, stddevs: Any = 1.0, minvals: Any = -2.0, maxvals: Any = 2.0, dtype: Any = float32,
    seed: int | None = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """Each parameter is one number, or has one for each index of the first axis."""
    with name_scope(name, "parameterized_truncated_normal", [shape, means, stddevs, minvals, maxvals]):
        operands = shape_tensor(shape), *[convert_to_tensor(x, dtype) for x in (means, stddevs, minvals, maxvals)]
        return build("ParameterizedTruncatedNormal", *operands, **seed_attrs(seed))
