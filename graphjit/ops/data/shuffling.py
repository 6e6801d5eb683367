"""`shuffle`, in TensorFlow's order: each draw takes the next Philox word modulo the number of elements in the buffer.

Laid out in a row, the buffer is a window that moves over the input, and a draw swaps its first place with the one
chosen. So elements in memory are shuffled thousands at a time, as one permutation of row numbers.
"""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Iterator

import numpy as np

from graphjit.compiler.reference import philox
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.kernels.cpu import shuffle as native
from graphjit.ops.data.blocks import Block, Table, element_bytes
from graphjit.ops.data.merging import are_strings, merged
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    PIECE_BYTES,
    SMALL_BYTES,
    DatasetOp,
    Item,
    Pipeline,
    Scope,
    Stream,
    pieces,
    scalar,
)
from graphjit.ops.data.pools import Pool
from graphjit.ops.data.sequences import epochs
from graphjit.ops.data.siblings import Uneven, evenly

Seeds = tuple[int, int]
_WORDS = 1024  # that are made at a time
_FEWEST_DRAWS = 4096  # that are worth a round of NumPy calls
_FEWEST_POOLED = 8  # elements in a block, on average; those of a generator come one at a time
_LONGEST_CYCLE = 256  # an interleave of files gives the first record of each alone


@functools.lru_cache(maxsize=16)
def _word_array(seeds: Seeds, chunk: int) -> np.ndarray:
    first_block = chunk * _WORDS // 4
    return philox.draw("uniform", np.array(seeds, np.uint64), first_block, _WORDS, np.dtype(np.uint32))


@functools.lru_cache(maxsize=16)
def _words(seeds: Seeds, chunk: int) -> list[int]:
    return _word_array(seeds, chunk).tolist()


def _chosen(seeds: Seeds, scope: Scope) -> Seeds:
    """Two zeros ask for random seeds."""
    return seeds if any(seeds) else (scope.entropy.getrandbits(64), scope.entropy.getrandbits(64))


class _Shuffler:
    """One random stream, which may serve several epochs."""

    def __init__(self, scope: Scope, size: int, seeds: Seeds) -> None:
        self.scope, self.size, self.seeds = scope, size, seeds
        self.draws = 0

    def epoch(self, source: Pipeline) -> Stream:
        scope = self.scope
        may_read_ahead = source.in_memory and not (scope.cut_short and source.seeded)
        if scope.shared.evaluator.state.services.interpret:
            return self._one_by_one(source.open(scope))
        return self._in_bulk(source.open(scope)) if may_read_ahead else self._pooled(source.open_uneven(scope))

    def _pooled(self, stream: Stream) -> Stream:
        """Gives, after each block, the elements that can be drawn by then."""
        pool: Pool | None = None
        credit = 0  # goes up for each element, and down for each block
        for item in stream:
            if isinstance(item, OpError):
                yield item
                continue
            if pool is None and not isinstance(item, Uneven) and are_strings(item):
                credit = _LONGEST_CYCLE * _FEWEST_POOLED
            credit += item.count - _FEWEST_POOLED
            is_small = isinstance(item, Uneven) or element_bytes(item) <= SMALL_BYTES
            new = self.scope.siblings(item) if is_small and credit >= 0 else None
            if new is None or pool is not None and new.ranks != pool.ranks:
                held = pool.take(len(pool)).each() if pool else []
                del pool
                yield from self._one_by_one(evenly(itertools.chain(held, [item], stream)))
                return
            pool = Pool(new) if pool is None else pool
            pool.add(new)
            yield from self._from_pool(pool, len(pool) - self.size + 1)
        if pool is not None:
            yield from self._from_pool(pool, len(pool))

    def _from_pool(self, pool: Pool, count: int) -> Stream:
        while count > 0:
            chunk, place = divmod(self.draws, _WORDS)
            words = _word_array(self.seeds, chunk)[place : place + count]
            self.draws, count = self.draws + len(words), count - len(words)
            yield pool.draw(words, self.size).block()

    def _in_bulk(self, stream: Stream) -> Stream:
        blocks: list[Block] = []
        count = 0
        for item in itertools.chain(stream, [None]):
            if item is not None and not isinstance(item, OpError):
                blocks.append(item)
                count += item.count
                if count < 2 * self.size + min(_FEWEST_DRAWS, PIECE_BYTES // element_bytes(item)):
                    continue
            if item is None and not blocks:
                return
            pool = None if isinstance(item, OpError) else self.scope.join(blocks, copy_runs=False)
            if pool is None:
                yield from self._one_by_one(
                    itertools.chain(blocks, [item] if isinstance(item, OpError) else [], stream)
                )
                return
            draws = count if item is None else count - self.size + 1
            order = native.shuffled(count, draws, self.size, self.seeds, self.draws)
            self.draws, count = self.draws + draws, count - draws
            blocks = [pool.take(order[draws:])] if count else []
            yield pool.take(order[:draws])

    def _one_by_one(self, stream: Stream) -> Stream:
        return merged(self.scope, self._draws(stream))

    def _draws(self, stream: Stream) -> Iterator[Item | None]:
        buffer: collections.deque[Block] = collections.deque()

        def draw() -> Block:
            chunk, place = divmod(self.draws, _WORDS)
            self.draws += 1
            chosen = _words(self.seeds, chunk)[place] % len(buffer)
            buffer[0], buffer[chosen] = buffer[chosen], buffer[0]
            return buffer.popleft()

        for item in stream:
            if isinstance(item, OpError):
                yield item
                continue
            for element in pieces(item, 1):
                buffer.append(element)
                if len(buffer) == self.size:
                    yield draw()
            yield None
        while buffer:
            yield draw()


class _Shuffled(Pipeline):
    fusion = "shuffle_and_repeat_fusion"

    def __init__(self, op: Operation, source: Pipeline, size: int, seeds: Seeds) -> None:
        self.op, self.source, self.size = op, source, size
        self.reshuffles = op.attrs.get("reshuffle_each_iteration", True)
        self._seeds = seeds
        # A pipeline without seeds has chosen its own, so its count of openings is of no use to any other.
        self._own_memory: dict | None = None if any(seeds) else {}
        is_seeded = self.reshuffles and any(seeds)
        super().__init__(self._open, source, steady=not self.reshuffles, seeded=is_seeded, uneven=True)

    def seeds(self, scope: Scope) -> Seeds:
        self._seeds = _chosen(self._seeds, scope)
        return self._seeds

    def _open(self, scope: Scope) -> Stream:
        seeds = self.seeds(scope)
        if self.reshuffles:  # each opening takes two words of the op's stream as its seeds
            memory = scope.shared.memory if self._own_memory is None else self._own_memory
            openings: Iterator[int] = memory.setdefault((self.op, scope.branch, scope.element), itertools.count())
            chunk, place = divmod(2 * next(openings), _WORDS)
            seeds = _words(seeds, chunk)[place], _words(seeds, chunk)[place + 1]
        return _Shuffler(scope, self.size, seeds).epoch(self.source)

    def repeated(self, count: int) -> Pipeline | None:
        return self.fused(count) if self.reshuffles else None

    def fused(self, count: int) -> Pipeline:
        """The epochs follow each other in the op's own stream."""

        def stream(scope: Scope) -> Stream:
            shuffler = _Shuffler(scope._replace(reopened=True), self.size, self.seeds(scope))
            for _ in epochs(count):
                before = shuffler.draws
                yield from shuffler.epoch(self.source)
                if shuffler.draws == before and count < 0:
                    return

        return Pipeline(stream, self.source, uneven=True)


_INPUTS = "input_dataset: variant, buffer_size: int64, seed: int64, seed2: int64"


@op("ShuffleDataset", _INPUTS, "handle: variant", reshuffle_each_iteration=attr.Bool(True), **ELEMENT_ATTRS)
@op("ShuffleAndRepeatDataset", f"{_INPUTS}, count: int64", "handle: variant", **ELEMENT_ATTRS)
class Shuffle(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, buffer_size: np.ndarray, *given: np.ndarray) -> Pipeline:
        seed, seed2 = (scalar(op, x, "seed") % 2**64 for x in given[:2])
        shuffled = _Shuffled(op, source, scalar(op, buffer_size, "buffer_size", least=1), (seed, seed2))
        return shuffled.fused(scalar(op, given[2], "count")) if given[2:] else shuffled


@op("ExperimentalRandomDataset", "seed: int64, seed2: int64", "handle: variant", **ELEMENT_ATTRS)
class RandomWords(DatasetOp):
    """The words of a Philox stream, without end."""

    def pipeline(self, op: Operation, *given: np.ndarray) -> Pipeline:
        seeds = [tuple(scalar(op, x, "seed") % 2**64 for x in given)]

        def stream(scope: Scope) -> Stream:
            seeds[0] = _chosen(seeds[0], scope)
            return (Table([np.array(_words(seeds[0], chunk), np.int64)]) for chunk in itertools.count())

        return Pipeline(stream)
