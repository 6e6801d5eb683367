"""The transformations that select and reorder elements without reading their values. They work a block at a time."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.blocks import Block, Zipped, element_bytes
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stream,
    invalid,
    overdue,
    scalar,
)
from graphjit.ops.data.siblings import Siblings, Uneven, evenly

_COUNTED = "input_dataset: variant, count: int64"
_MOST_REPLAYED = 4  # blocks of one epoch
_TILE_BYTES, _MOST_TILES = 1 << 20, 512


def epochs(count: int) -> Sequence[int]:
    return range(count if count >= 0 else 1 << 62)


def _replay(scope: Scope, blocks: list[Block], count: int) -> Stream:
    """The blocks `count` times over. A small epoch is laid out many times in a row, so that Python runs rarely."""
    tiles = min(_TILE_BYTES // (blocks[0].count * element_bytes(blocks[0])), _MOST_TILES, count)
    if len(blocks) == 1 and tiles > 1 and (tiled := scope.join(blocks * tiles, copy_runs=True)) is not None:
        yield from itertools.repeat(tiled, count // tiles)
        count %= tiles
    yield from itertools.chain.from_iterable(itertools.repeat(blocks, count))


@op("RepeatDataset", _COUNTED, "handle: variant", **ELEMENT_ATTRS)
class Repeat(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, times: np.ndarray) -> Pipeline:
        count = scalar(op, times, "count")
        if count == 1:
            return source

        def stream(scope: Scope) -> Stream:
            for epoch in epochs(count):
                kept: list[Block] | None = [] if source.steady else None
                empty = True
                for item in source.open_uneven(scope._replace(reopened=True), scope.grain):
                    if isinstance(item, OpError):
                        kept = None
                    else:
                        empty = False
                        is_over = kept is None or len(kept) == _MOST_REPLAYED or isinstance(item, Uneven)
                        kept = None if is_over else [*(kept or ()), item]
                    yield item
                if empty and count < 0:
                    return
                if kept:
                    yield from _replay(scope, kept, len(epochs(count)) - epoch - 1)
                    return

        return source.repeated(count) or Pipeline(stream, source, uneven=source.uneven)


@op("TakeDataset", _COUNTED, "handle: variant", **ELEMENT_ATTRS)
class Take(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, wanted: np.ndarray) -> Pipeline:
        count = scalar(op, wanted, "count")

        def stream(scope: Scope) -> Stream:
            reader, left = Reader(source.open_uneven(scope._replace(cut_short=scope.reopened))), count
            while left and (item := reader.read(left)) is not None:
                left -= 0 if isinstance(item, OpError) else item.count
                yield item

        return source if count < 0 else Pipeline(stream, source, uneven=source.uneven)


@op("SkipDataset", _COUNTED, "handle: variant", **ELEMENT_ATTRS)
class Skip(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, unwanted: np.ndarray) -> Pipeline:
        count = scalar(op, unwanted, "count")

        def stream(scope: Scope) -> Stream:
            left = count
            for item in source.open_uneven(scope) if count > 0 else ():
                if isinstance(item, OpError) or not left:
                    yield item
                else:
                    skipped = min(left, item.count)
                    left -= skipped
                    if skipped < item.count:
                        yield item.narrow(skipped, item.count)

        return source if count == 0 else Pipeline(stream, source, uneven=source.uneven)


@op("ShardDataset", "input_dataset: variant, num_shards: int64, index: int64", "handle: variant",
    require_non_empty=attr.Bool(False), **ELEMENT_ATTRS)  # fmt: skip
class Shard(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, num_shards: np.ndarray, number: np.ndarray) -> Pipeline:
        shards, index = scalar(op, num_shards, "num_shards", least=1), scalar(op, number, "index", least=0)
        if index >= shards:
            raise invalid(op, f"index must be less than num_shards, which is {shards}, but is {index}")

        def stream(scope: Scope) -> Stream:
            first = index
            for item in source.open_uneven(scope):
                if isinstance(item, OpError):
                    yield item
                    continue
                if first < item.count:
                    yield item if item.count == 1 or shards == 1 else item.take(np.arange(first, item.count, shards))
                first = (first - item.count) % shards

        return Pipeline(stream, source, uneven=source.uneven)


def _open_branch(source: Pipeline, scope: Scope, number: int) -> Stream:
    return source.open_uneven(scope._replace(branch=(*scope.branch, number)), scope.grain)


def _side_by_side(scope: Scope, blocks: Sequence[Block]) -> Block:
    if not any(isinstance(block, Uneven) for block in blocks):
        return Zipped(blocks)
    return Siblings([column for block in blocks for column in scope.siblings(block).columns], blocks[0].count).block()


@op("ZipDataset", "input_datasets: N*variant", "handle: variant", N=attr.Int(), **ELEMENT_ATTRS)
class Zip(DatasetOp):
    def pipeline(self, op: Operation, sources: list[Pipeline]) -> Pipeline:
        def stream(scope: Scope) -> Stream:
            scope = scope._replace(cut_short=scope.reopened)
            readers = [Reader(_open_branch(source, scope, number)) for number, source in enumerate(sources)]
            while True:
                counts = list(itertools.takewhile(bool, (reader.available() for reader in readers)))
                if len(counts) == len(readers):
                    yield _side_by_side(scope, [x.read(min(counts)) for x in readers])  # type: ignore[misc, type-var, arg-type]
                    continue
                # An error costs the inputs before it an element, and leaves those after it alone.
                failure = [reader.read(1) for reader in readers[: len(counts) + 1]][-1]
                if failure is None:
                    return
                yield failure

        return Pipeline(stream, *sources, uneven=any(x.uneven for x in sources))


@op("ExperimentalDirectedInterleaveDataset", "selector_input_dataset: variant, data_input_datasets: N*variant",
    "handle: variant", N=attr.Int(), **ELEMENT_ATTRS)  # fmt: skip
class DirectedInterleave(DatasetOp):
    """Each number of the selector picks the input of the next element. One that has ended is passed over."""

    def pipeline(self, op: Operation, selector: Pipeline, sources: list[Pipeline]) -> Pipeline:
        def stream(scope: Scope) -> Stream:
            scope = scope._replace(cut_short=scope.reopened, grain=1)
            readers = {number: Reader(evenly(_open_branch(x, scope, number))) for number, x in enumerate(sources)}
            for choice in scope.elements(evenly(_open_branch(selector, scope, len(sources)))):
                if isinstance(choice, OpError):
                    yield choice
                elif choice[0].ndim or not 0 <= (number := choice[0].item()) < len(sources):
                    yield invalid(op, f"Selector index out of range: {choice[0]} is not in [0, {len(sources)})")
                elif number in readers and (item := readers[number].read(1)) is not None:
                    yield item
                else:
                    readers.pop(number, None)
                    if not readers:
                        return
                    yield from overdue()

        return Pipeline(stream, selector, *sources)


class _Chain(Pipeline):
    """It is flat, since programs concatenate in loops."""

    def __init__(self, parts: list[Pipeline]) -> None:
        def stream(scope: Scope) -> Stream:
            for number, part in enumerate(parts):
                yield from _open_branch(part, scope, number)

        super().__init__(stream, *parts, uneven=any(x.uneven for x in parts))
        self.parts = parts


@op("ConcatenateDataset", "input_dataset: variant, another_dataset: variant", "handle: variant", **ELEMENT_ATTRS)
class Concatenate(DatasetOp):
    def pipeline(self, op: Operation, *sources: Pipeline) -> Pipeline:
        return _Chain([part for x in sources for part in (x.parts if isinstance(x, _Chain) else [x])])


@op("ExperimentalIgnoreErrorsDataset", "input_dataset: variant", "handle: variant", **ELEMENT_ATTRS)
class IgnoreErrors(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline) -> Pipeline:
        def is_kept(item: Item, scope: Scope) -> bool:
            return not isinstance(item, OpError) or scope.shared.is_over

        def stream(scope: Scope) -> Stream:
            items = source.open_uneven(scope._replace(drops_errors=True), scope.grain)
            return (x for x in items if is_kept(x, scope))

        return Pipeline(stream, source, uneven=source.uneven)


@op("ModelDataset", "input_dataset: variant", "handle: variant", cpu_budget=attr.Int(0), **ELEMENT_ATTRS)
@op("ExperimentalMaxIntraOpParallelismDataset", "input_dataset: variant, max_intra_op_parallelism: int64",
    "handle: variant", **ELEMENT_ATTRS)  # fmt: skip
@op("ExperimentalPrivateThreadPoolDataset", "input_dataset: variant, num_threads: int64", "handle: variant",
    **ELEMENT_ATTRS)  # fmt: skip
@op("ExperimentalNonSerializableDataset", "input_dataset: variant", "handle: variant", **ELEMENT_ATTRS)
@op("WrapDatasetVariant", "input_handle: variant", "output_handle: variant")
@op("UnwrapDatasetVariant", "input_handle: variant", "output_handle: variant")
@op("OptimizeDataset", "input_dataset: variant, optimizations: string", "handle: variant",
    optimization_configs=attr.Strings(default=()), **ELEMENT_ATTRS)  # fmt: skip
class Tuning(DatasetOp):
    """TensorFlow's requests to speed a pipeline up or to move it, which leave its elements as they are."""

    def pipeline(self, op: Operation, source: Pipeline, *settings: np.ndarray) -> Pipeline:
        return source
