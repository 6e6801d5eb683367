"""Binomial counts from a generator's stream, as TensorFlow draws them on one thread.

The values share one stream, so they are drawn in turn. The methods are a sum of geometric waiting times, and
Hörmann's transformed rejection (1993, BTRS).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import FLOATS, INDEX, OpDef, Operation, TensorShape, attr, float64, int64, op
from graphjit.kernels import symbolic
from graphjit.ops.random.basic import requested_shape, requested_sizes
from graphjit.ops.random.generators import VariableLowering
from graphjit.ops.resources import invalid

_FEW_SUCCESSES = 10  # below this mean they are counted one by one
_BLOCKS = 256  # that are made at a time
_ROW = 100  # with one pair of parameters, TensorFlow reckons the stream's use in rows of this many values

Pairs = Iterator[tuple[float, float]]


def _pairs(seeds: np.ndarray, first_block: int) -> Pairs:
    """The two uniform numbers of each block, the later one first."""
    for start in itertools.count(first_block, _BLOCKS):
        values = philox.draw("uniform", seeds, start, 2 * _BLOCKS, np.dtype(np.float64)).tolist()
        yield from zip(values[1::2], values[::2])


def _count_successes(pairs: Pairs, trials: float, chance: float) -> float:
    used, successes = 0.0, 0
    for u in itertools.chain.from_iterable(pairs):
        used += np.ceil(np.log(u) / np.log1p(-chance))
        if not used <= trials:
            break
        successes += 1
    return successes


def _log_factorial(k: float) -> float:
    """Stirling's formula without its constant. TensorFlow corrects it only below 10, and the stream depends on that."""
    return math.lgamma(k + 1) - math.log(2 * math.pi) / 2 if k < 10 else (k + 0.5) * math.log(k + 1) - (k + 1)


def _reject_transformed(pairs: Pairs, trials: float, chance: float) -> float:
    spread, mode = math.sqrt(trials * chance * (1 - chance)), math.floor((trials + 1) * chance)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * chance

    def log_mass(k: float) -> float:
        return k * math.log(chance / (1 - chance)) - _log_factorial(k) - _log_factorial(trials - k)

    while True:
        u, v = next(pairs)
        margin = np.float64(0.5 - abs(u - 0.5))
        k = np.floor((2 * a / margin + b) * (u - 0.5) + trials * chance + 0.5)
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        height = np.log(v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b))
        if 0 <= k <= trials and height <= log_mass(k) - log_mass(mode):
            return k


def _draw(pairs: Pairs, trials: Any, chance: Any) -> float:
    rarer = min(chance, 1 - chance)
    method = _count_successes if trials * rarer < _FEW_SUCCESSES else _reject_transformed
    count = method(pairs, float(trials), float(rarer))
    return count if chance <= 0.5 else float(trials) - count


def _sample(seeds: np.ndarray, first_block: np.ndarray, counts: np.ndarray, probs: np.ndarray) -> list[np.ndarray]:
    if not ((counts >= 0) & np.isfinite(counts) & (probs >= 0) & (probs <= 1)).all():
        raise invalid("counts must be finite and not negative, and probs must lie between 0 and 1")
    pairs = _pairs(seeds, int(first_block))
    with np.errstate(all="ignore"):
        return [np.reshape([_draw(pairs, *each) for each in zip(counts.flat, probs.flat)], counts.shape)]


@op("StatefulRandomBinomial", "resource: resource, algorithm: int64, shape: S, counts: T, probs: T", "output: dtype",
    S=attr.Type(INDEX), T=attr.Type(FLOATS + INDEX, default=float64),
    dtype=attr.Type(FLOATS + INDEX, default=int64))  # fmt: skip
class StatefulRandomBinomial(OpDef):
    """A parameter is a scalar, or has a value for each place on the first axis."""

    stateful = writes_state = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return requested_shape(op.inputs[2])

    def lower(self, ctx: Lowering, handle: Any, algorithm: Node, shape: Node, *parameters: Node) -> Node:
        sizes = requested_sizes(ctx, shape)
        ctx.require(len(sizes) > 0 and max(x.rank for x in parameters) <= 1, "it needs a shape and flat parameters")
        rows, columns = sizes[0], symbolic.product(sizes[1:])
        lengths = [1 if prim.holds(ctx.program, symbolic.equal(x.size, 1)) else rows for x in parameters]
        cause = "counts and probs should have length 1 or shape[0]"
        grids = [
            prim.broadcast_to(prim.conform(prim.reshape(x, [x.size, 1]), (length, 1), cause), (rows, columns))
            for x, length in zip(parameters, lengths)
        ]
        batches, each = ((rows * columns + _ROW - 1) // _ROW, _ROW) if lengths == [1, 1] else (rows, columns)
        stream = VariableLowering(ctx, handle, algorithm).random_stream(batches * 50 * (each + 3))
        (drawn,) = prim.host(ctx.program, _sample, [*stream, *grids], [(np.float64, (rows, columns))])
        return prim.reshape(prim.cast(drawn, ctx.dtype()), sizes)
