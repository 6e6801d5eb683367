"""The first centres of k-means, chosen with TensorFlow's stream: k-means++ (2007) and k-MC² (2016)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, op
from graphjit.ops.resources import invalid

_MOST_RETRIES = 1024  # a handful is usual, and a run cannot be stopped in the middle of them


def _words(seed: np.ndarray) -> Iterator[int]:
    for start in itertools.count(0, 1024):
        places = np.arange(start, start + 1024, dtype=np.uint64)
        yield from philox.word(seed.astype(np.uint64), np.zeros((), np.uint64), places // 4, places % 4).tolist()


def _fraction(words: Iterator[int]) -> np.float32:
    return np.float32(next(words) % 2**23 / 2**23)


def _below(words: Iterator[int], count: int) -> int:
    return (next(words) | next(words) << 32) % count


def _spread_out(points: np.ndarray, count: np.ndarray, seed: np.ndarray, retries: np.ndarray) -> list[np.ndarray]:
    """Of the candidates for each centre, the one that leaves the least total distance is kept."""
    if not 0 < count <= len(points):
        raise invalid(f"Expected num_to_sample > 0 and at most the {len(points)} points, but it is {count}")
    if retries > _MOST_RETRIES:
        raise invalid(f"num_retries_per_sample is {retries}, and the limit is {_MOST_RETRIES}")
    tries = 1 + int(retries if retries >= 0 else 2 + math.log(count))
    words, nearest = _words(seed), np.full(len(points), np.inf, np.float32)
    chosen: list[int] = []

    def draw(totals: np.ndarray) -> int:
        if not chosen:
            return _below(words, len(points))
        return min(int(np.searchsorted(totals, _fraction(words) * totals[-1], "right")), len(points) - 1)

    def with_centre(index: int) -> tuple[int, np.ndarray]:
        return index, np.minimum(nearest, np.square(points - points[index]).sum(1) / 2)

    with np.errstate(all="ignore"):
        for _ in range(int(count)):
            totals = np.cumsum(nearest)
            index, nearest = min((with_centre(draw(totals)) for _ in range(tries)), key=lambda pair: pair[1].sum())
            chosen.append(index)
    return [points[chosen]]


@op("KmeansPlusPlusInitialization", "points: float32, num_to_sample: int64, seed: int64, num_retries_per_sample: int64",
    "samples: float32")  # fmt: skip
class KmeansPlusPlusInitialization(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([None, op.inputs[0].shape.with_rank(2)[1]])

    def lower(self, ctx: Lowering, points: Node, *settings: Node) -> list[Node]:
        ctx.require(points.rank == 2 and not any(x.rank for x in settings), "it needs a matrix and three scalars")
        return prim.host(ctx.program, _spread_out, [points, *settings], [(np.float32, [None, points.shape[1]])])


def _walk(distances: np.ndarray, seed: np.ndarray) -> list[np.ndarray]:
    if not distances.size:
        raise invalid("it needs at least one distance")
    words, current = _words(seed), 0
    with np.errstate(all="ignore"):
        for index in range(1, len(distances)):
            if distances[index] > _fraction(words) * distances[current]:
                current = index
    return [np.array(current, np.int64)]


@op("KMC2ChainInitialization", "distances: float32, seed: int64", "index: int64")
class KMC2ChainInitialization(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, distances: Node, seed: Node) -> list[Node]:
        ctx.require(distances.rank == 1 and seed.rank == 0, "it needs a vector and a scalar")
        return prim.host(ctx.program, _walk, [distances, seed], [(np.int64, [])])
