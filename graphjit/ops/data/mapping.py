"""The transformations that apply one function: `map`, `filter`, `take_while`, `flat_map` and `interleave`."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.kernels import system
from graphjit.ops.data.background import AUTOTUNE, ahead
from graphjit.ops.data.blocks import Block, element_bytes
from graphjit.ops.data.calling import Caller, properties
from graphjit.ops.data.merging import merged
from graphjit.ops.data.parallel_calls import ParallelCalls, may_take_large_arrays, reads_or_decodes
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    SLOPPY,
    SMALL_BYTES,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stream,
    function_of,
    invalid,
    scalar,
)
from graphjit.ops.data.siblings import evenly

_INPUTS = "input_dataset: variant, other_arguments: Targuments"
_ATTRS = {"Targuments": attr.Types(), **ELEMENT_ATTRS}
_MAP_ATTRS = {"f": attr.Object(), "use_inter_op_parallelism": attr.Bool(True), "preserve_cardinality": attr.Bool(False)}
_MOST_THREADS = 64
_MOST_PER_READER = 1024  # elements that an interleave takes at once


def _thread_count(op: Operation, settings: Sequence[np.ndarray]) -> int:
    count = scalar(op, settings[0], "num_parallel_calls") if settings else 1
    if count < 1 and count != AUTOTUNE:
        raise invalid(op, f"num_parallel_calls must be greater than zero, or AUTOTUNE, not {count}")
    return system.usable_cores() if count == AUTOTUNE else min(count, _MOST_THREADS)


class MapPipeline(Pipeline):
    """What `map` gives; a `batch` right after it treats errors differently."""

    fusion = "map_and_batch_fusion"


def without_early_end(op: Operation, item: Item) -> Item:
    if isinstance(item, errors.OutOfRangeError):
        return invalid(op, f"Function invocation produced OutOfRangeError: {item.message}")
    return item


def map_pipeline(op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> MapPipeline:
    function, threads = function_of(op, "f"), _thread_count(op, settings)
    is_parallel = bool(settings) and settings[0].item() != 1  # unlike `threads`, the same on every machine
    # Elements of arrays are left to compiled code, which spreads a batch over the cores by itself.
    may_be_slow = function.uses_host or not source.in_memory and may_take_large_arrays(function)
    may_spread = is_parallel and function.is_repeatable and may_be_slow
    # Python must be called once for each element, so with seeded random ops it has to wait for its turn.
    must_spread = threads > 1 and function.calls_python and not function.is_seeded
    # Parsing and decoding can go on during the step. Results of unequal shape cost too much to hand over.
    has_fixed_shapes = all(x.shape.is_fully_defined() for x in function.results)
    may_run_ahead = threads > 1 and function.uses_host and not function.uses_state and has_fixed_shapes

    def stream(scope: Scope) -> Stream:
        caller = Caller(function, captured, scope, is_parallel)
        spreads = must_spread or may_spread and not (scope.cut_short and source.seeded)
        runs_ahead = may_run_ahead and not must_spread and not scope.cut_short and not scope.element
        items = source.open_uneven(scope.for_thread() if spreads or runs_ahead else scope, scope.grain)
        if spreads:
            sloppy = op.attrs.get("sloppy", False) or SLOPPY in scope.fusions
            mapped = ParallelCalls(caller, threads, sloppy).results(items)
        else:
            mapped = (result for item in items for result in caller.results(item))
        if runs_ahead:
            mapped = ahead(scope.shared, mapped, max(threads, scope.grain))
        if op.attrs["preserve_cardinality"]:
            return (without_early_end(op, item) for item in mapped)
        # A function ends the data by raising OutOfRangeError, as a py_func does with StopIteration.
        return itertools.takewhile(lambda item: not isinstance(item, errors.OutOfRangeError), mapped)

    return MapPipeline(stream, source, uneven=True, **properties(function))


@op("MapDataset", _INPUTS, "handle: variant", **_MAP_ATTRS, **_ATTRS)
@op("ExperimentalMapDataset", _INPUTS, "handle: variant", **_MAP_ATTRS, **_ATTRS)
@op("ParallelMapDataset", f"{_INPUTS}, num_parallel_calls: int32", "handle: variant",
    sloppy=attr.Bool(False), **_MAP_ATTRS, **_ATTRS)  # fmt: skip
class Map(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> Pipeline:
        return map_pipeline(op, source, captured, *settings)


@op("FilterDataset", _INPUTS, "handle: variant", predicate=attr.Object(), **_ATTRS)
class Filter(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray]) -> Pipeline:
        function = function_of(op, "predicate")

        def stream(scope: Scope) -> Stream:
            caller = Caller(function, captured, scope._replace(grain=1))
            for item in caller.scalars(op, source.open_uneven(scope), "the predicate"):
                if isinstance(item, OpError):
                    yield item
                elif len(places := np.flatnonzero(item[1])):
                    yield item[0] if item[0].count == 1 else item[0].take(places)

        return Pipeline(stream, source, uneven=source.uneven, **properties(function))


@op("ExperimentalTakeWhileDataset", _INPUTS, "handle: variant", predicate=attr.Object(), **_ATTRS)
class TakeWhile(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray]) -> Pipeline:
        function = function_of(op, "predicate")

        def stream(scope: Scope) -> Stream:
            scope = scope._replace(cut_short=scope.reopened, grain=1)
            for item in Caller(function, captured, scope).scalars(op, source.open(scope), "the predicate"):
                if isinstance(item, OpError):
                    yield item
                elif item[1].all():
                    yield item[0]
                else:
                    if count := int(item[1].argmin()):
                        yield item[0].narrow(0, count)
                    return

        return Pipeline(stream, source, **properties(function))


def _inner_streams(
    op: Operation, source: Pipeline, captured: Sequence[np.ndarray], scope: Scope, lead: int = 0,
    calls_ahead: bool = False,
) -> Iterator[Stream | OpError]:  # fmt: skip
    """The dataset for each element, opened. With a `lead`, one that is not in memory is read that far ahead.

    With `calls_ahead`, the thread that reads a dataset also makes it.
    """
    caller = Caller(function_of(op, "f"), captured, scope)

    def made(element: list[np.ndarray] | OpError) -> Pipeline | OpError:
        try:
            return element if isinstance(element, OpError) else caller.dataset(op, element)
        except OpError as error:
            return error

    def made_and_read(element: list[np.ndarray], inside: Scope) -> Stream:
        inner = made(element)
        yield from [inner] if isinstance(inner, OpError) else inner.open_uneven(inside)

    for number, element in enumerate(scope.elements(source.open(scope))):
        inside = scope._replace(element=(*scope.element, number), reopened=True)
        if calls_ahead and not isinstance(element, OpError):
            yield ahead(scope.shared, made_and_read(element, inside.for_thread()), lead, at_once=True)
        elif isinstance(inner := made(element), OpError):
            yield inner
        elif lead and not inner.in_memory:
            yield ahead(scope.shared, inner.open_uneven(inside.for_thread()), lead, at_once=True)
        else:
            yield inner.open_uneven(inside)


@op("FlatMapDataset", _INPUTS, "handle: variant", f=attr.Object(), **_ATTRS)
class FlatMap(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray]) -> Pipeline:
        function = function_of(op, "f")

        def stream(scope: Scope) -> Stream:
            for inner in _inner_streams(op, source, captured, scope):
                yield from [inner] if isinstance(inner, OpError) else inner

        return Pipeline(stream, source, uneven=True, **properties(function))


def _whole_rounds(scope: Scope, readers: Sequence[Reader], block_length: int) -> Block | None:
    """As many rounds of turns as the readers hold, at once. None unless those are several, and of small elements."""
    blocks = [x for reader in readers if (x := reader.peek()) is not None and not isinstance(x, OpError)]
    if len(blocks) < len(readers) or not blocks:
        return None
    rounds = min(min(reader.available() or 0 for reader in readers), _MOST_PER_READER) // block_length
    if rounds < 2 or any(x.shapes != blocks[0].shapes for x in blocks) or element_bytes(blocks[0]) > SMALL_BYTES:
        return None
    parts: list[Any] = [reader.read(rounds * block_length) for reader in readers]
    joined = scope.join(parts, copy_runs=True)
    assert joined is not None
    return joined.take(np.arange(joined.count).reshape(len(parts), rounds, block_length).swapaxes(0, 1).ravel())


def _interleave(
    scope: Scope, inners: Iterator[Stream | OpError], cycle_length: int, block_length: int
) -> Iterator[Item | None]:
    """Takes `block_length` elements from each open stream in turn, for `merged`. A new one replaces one that ends."""
    readers: dict[int, Reader] = {}
    place, more = 0, True
    while more or readers:
        starts_round = not place and (len(readers) == cycle_length or not more)
        if starts_round and (rounds := _whole_rounds(scope, [readers[k] for k in sorted(readers)], block_length)):
            yield from (None, rounds, None)
        if place not in readers and more:
            yield None
            inner = next(inners, None)
            if isinstance(inner, OpError):
                yield inner
                continue
            more = inner is not None
            if inner is not None:
                readers[place] = Reader(inner)
        left = block_length
        while left and place in readers:
            if not readers[place].is_ready:
                yield None
            item = readers[place].read(left)
            if item is None:
                del readers[place]
            else:
                left -= 0 if isinstance(item, OpError) else item.count
                yield item
        place = (place + 1) % cycle_length if more or place < max(readers, default=0) else 0


def _interleave_in_parallel(
    scope: Scope, inners: Iterator[Stream | OpError], cycle_length: int, block_length: int, shares_blocks: bool
) -> Iterator[Item | None]:
    """Like `_interleave`, but an error takes the turn of an element, and a failed input that of a whole stream.

    With `shares_blocks`, a stream that ends when there is none to replace it leaves the rest of its block to the next.
    """
    readers: collections.deque[Reader] = collections.deque()  # the first has its turn
    left, turns = block_length, 0
    while True:
        while len(readers) < cycle_length and (inner := next(inners, None)) is not None:
            if isinstance(inner, errors.DeadlineExceededError):  # a run's timeout is not part of the data
                yield inner
            else:
                readers.append(Reader(iter([inner]) if isinstance(inner, OpError) else inner))
                left = block_length
        if not readers:
            return
        if left == block_length and not turns % len(readers) and (rounds := _whole_rounds(scope, readers, left)):
            yield from (None, rounds, None)
        if not readers[0].is_ready:
            yield None
        item = readers[0].read(left)
        if item is None:
            readers.popleft()
            left = left if shares_blocks else block_length
            continue
        yield item
        if not isinstance(item, errors.DeadlineExceededError):
            left -= 1 if isinstance(item, OpError) else item.count
        if not left:
            readers.rotate(-1)
            left, turns = block_length, turns + 1


_CYCLE = f"{_INPUTS}, cycle_length: int64, block_length: int64"


@op("InterleaveDataset", _CYCLE, "handle: variant", f=attr.Object(), **_ATTRS)
@op("ParallelInterleaveDatasetV2", f"{_CYCLE}, num_parallel_calls: int64", "handle: variant",
    f=attr.Object(), sloppy=attr.Bool(False), **_ATTRS)  # fmt: skip
@op("ExperimentalParallelInterleaveDataset",
    f"{_CYCLE}, sloppy: bool, buffer_output_elements: int64, prefetch_input_elements: int64", "handle: variant",
    f=attr.Object(), **_ATTRS)  # fmt: skip
class Interleave(DatasetOp):
    """Each of the three has an order of its own. `sloppy` allows any order, and so this one."""

    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> Pipeline:
        function, is_experimental = function_of(op, "f"), self.name.startswith("Experimental")
        cycle, block = (scalar(op, x, name, least=1) for x, name in zip(settings, ("cycle_length", "block_length")))
        if is_experimental:
            scalar(op, settings[3], "buffer_output_elements", least=1)
            scalar(op, settings[4], "prefetch_input_elements", least=0)
        is_seeded = any(x.is_seeded for x in function.with_nested())
        in_threads = (cycle if is_experimental else _thread_count(op, settings[2:])) > 1 and not is_seeded
        # Only TensorFlow's experimental op calls a py_func of the function itself out of turn.
        is_heavy = function.is_repeatable and reads_or_decodes(function) or is_experimental and function.calls_python
        calls_ahead = in_threads and is_heavy and not function.random_ops

        def stream(scope: Scope) -> Stream:
            # The open datasets share their functions' seeded streams, so none may run ahead of its turn.
            scope = scope._replace(cut_short=scope.cut_short or is_seeded)
            opened = _inner_streams(op, source, captured, scope, block * in_threads, calls_ahead)
            inners = (x if isinstance(x, OpError) else evenly(x) for x in opened)
            if self.name == "InterleaveDataset":
                return merged(scope, _interleave(scope, inners, cycle, block))
            return merged(scope, _interleave_in_parallel(scope, inners, cycle, block, shares_blocks=is_experimental))

        return Pipeline(stream, source, **properties(function))
