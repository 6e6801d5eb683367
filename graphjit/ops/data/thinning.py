"""Datasets that hand on their input's elements more rarely: some of them, or after a pause."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable

import numpy as np

from graphjit.errors import OpError
from graphjit.graph import Operation, op
from graphjit.ops.data.blocks import Block, Table
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, DatasetOp, Pipeline, Scope, Stream, invalid, pieces, scalar
from graphjit.ops.data.shuffling import _chosen, _words


def _blockwise(stream: Stream, change: Callable[[Block], Stream], most: int | None = None) -> Stream:
    for item in stream:
        if isinstance(item, OpError):
            yield item
        else:
            for piece in pieces(item, most):
                yield from change(piece)


def _rows(values: list[np.ndarray], kept: np.ndarray) -> Stream:
    if kept.any():
        yield Table([x[kept] for x in values])


@op("SamplingDataset", "input_dataset: variant, rate: float32, seed: int64, seed2: int64", "handle: variant",
    **ELEMENT_ATTRS)  # fmt: skip
class Sampling(DatasetOp):
    """Keeps each element with the probability `rate`."""

    def pipeline(self, op: Operation, source: Pipeline, rate: np.ndarray, *given: np.ndarray) -> Pipeline:
        seeds = [tuple(scalar(op, x, "seed") % 2**64 for x in given)]
        if rate.ndim:
            raise invalid(op, "rate must be a scalar")

        def stream(scope: Scope) -> Stream:
            seeds[0] = _chosen(seeds[0], scope)
            words = itertools.chain.from_iterable(_words(seeds[0], chunk) for chunk in itertools.count())

            def sample(block: Block) -> Stream:
                fractions = (np.fromiter(words, np.int64, block.count) & 0x7FFFFF) * 2.0**-23
                return _rows(scope.values(block), fractions < rate)

            return _blockwise(source.open(scope), sample)

        return Pipeline(stream, source)


@op("FilterByLastComponentDataset", "input_dataset: variant", "output: variant", **ELEMENT_ATTRS)
class FilterByLastComponent(DatasetOp):
    """Keeps the elements whose last component is true, without it."""

    def pipeline(self, op: Operation, source: Pipeline) -> Pipeline:
        def stream(scope: Scope) -> Stream:
            def select(block: Block) -> Stream:
                *values, flags = scope.values(block)
                if flags.dtype != bool or flags.ndim != 1 or len(values) != len(op.attrs["output_types"]):
                    return iter([invalid(op, "an element must be its outputs, and then a boolean scalar")])
                return _rows(values, flags)

            return _blockwise(source.open(scope), select)

        return Pipeline(stream, source)


@op("ExperimentalSleepDataset", "input_dataset: variant, sleep_microseconds: int64", "handle: variant", **ELEMENT_ATTRS)
class Sleep(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, microseconds: np.ndarray) -> Pipeline:
        if (seconds := scalar(op, microseconds, "sleep_microseconds") / 1e6) < 0:
            raise invalid(op, "`sleep_microseconds` must be >= 0")

        def delay(block: Block) -> Stream:
            time.sleep(seconds)
            yield block

        return Pipeline(lambda scope: _blockwise(source.open(scope), delay, 1), source, in_memory=False)
