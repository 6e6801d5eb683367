"""The transformations that apply a function: `map`, `filter`, `flat_map` and `interleave`.

A function is applied in the first of three ways that gives TensorFlow's results, errors and effects: it is left to the
step that uses the elements; it runs at once, on many elements; or it runs on one element, when that one is needed.
"""

from __future__ import annotations

import collections
import itertools
import math
import os
from collections.abc import Iterator, Sequence

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.dtypes import UINT64
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.kernels import system
from graphjit.ops.data.background import AUTOTUNE, ahead
from graphjit.ops.data.blocks import Applied, Block, Mapped, Rows, Table, Zipped, element_bytes
from graphjit.ops.data.functions import Function, dataset_ops
from graphjit.ops.data.inlining import Analysis, analyse
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    PIECE_BYTES,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stream,
    function_of,
    instantiate,
    invalid,
    pieces,
    scalar,
)

_INPUTS = "input_dataset: variant, other_arguments: Targuments"
_ATTRS = {"Targuments": attr.Types(), **ELEMENT_ATTRS}
_MAP_ATTRS = {"f": attr.Object(), "use_inter_op_parallelism": attr.Bool(True), "preserve_cardinality": attr.Bool(False)}
_MOST_COUNTED = 1 << 16  # elements whose places in the random streams are written out at a time
_MOST_THREADS = 64
_MOST_DEFERRED = 16  # functions in a row; forms are lowered by recursion


class _Streams:
    """The seeds of a function's random ops, and how far each has got in this pass."""

    def __init__(self, function: Function) -> None:
        given = np.array([[op.attrs["seed"], op.attrs["seed2"]] for op in function.random_ops], np.int64).reshape(-1, 2)
        chosen = np.frombuffer(os.urandom(given.nbytes), UINT64).reshape(-1, 2)
        self.are_seeded = bool(given.any())
        self.seeds = np.where(given.any(axis=1, keepdims=True), given.view(UINT64), chosen)
        self.firsts = np.zeros(len(given), UINT64)


def _deferred(block: Block) -> int:
    if isinstance(block, Mapped):
        return 1 + _deferred(block.argument)
    return max(map(_deferred, block.parts)) if isinstance(block, Zipped) else 0


class _Caller:
    """Applies one function, with its captured values, during one opening of a pipeline."""

    def __init__(self, function: Function, captured: Sequence[np.ndarray], scope: Scope) -> None:
        self.function, self.scope = function, scope
        self._captured_shapes = tuple(x.shape for x in captured)
        self._dtypes = [tensor.dtype.numpy for tensor in function.results]
        self._common, self._streams, self._results_differ = list(captured), None, False
        if function.random_ops:
            memory, key = scope.shared.memory, (function, scope.branch)
            self._streams = memory.get(key) or memory.setdefault(key, _Streams(function))
            self._common.append(self._streams.seeds)

    def one(self, element: Block) -> list[np.ndarray]:
        """The results for a block of one element."""
        function, streams = self.function, self._streams
        arrays = [x[0, ...] for x in self.scope.values(element)]
        if not function.ops:
            given = dict(zip(function.parameters, [*arrays, *self._common]))
            return [given[tensor] for tensor in function.results]
        if function.is_a_step:
            step = self.scope.shared.evaluator.step(function)
            if streams is None:
                return step.run(arrays + self._common)
            results, streams.firsts = step.draw(arrays + self._common[:-1], streams.seeds, streams.firsts)
            return results
        run = self.scope.shared.evaluator.run
        if streams is None:
            return run(Applied(function, Rows(len(arrays)), len(self._common), 0), arrays + self._common, self._dtypes)
        form = Applied(function, Rows(len(arrays) + 1), len(self._common), 0, counting=True)
        *results, streams.firsts = run(form, [*arrays, streams.firsts, *self._common], [*self._dtypes, UINT64])
        return results

    def one_or_error(self, element: Item) -> Item:
        try:
            return element if isinstance(element, OpError) else Table([x[None] for x in self.one(element)])
        except OpError as error:
            return error

    def many(self, block: Block, defer: bool) -> Iterator[tuple[Block, Item]]:
        """The parts of the block, each with its results or, for a single element, its error."""
        analysis = None if self._results_differ else analyse(self.function, block.shapes, self._captured_shapes)
        if analysis is None:
            yield from ((element, self.one_or_error(element)) for element in pieces(block, 1))
            return
        defer = defer and analysis.deferrable and _deferred(block) < _MOST_DEFERRED
        for part in pieces(block, self._part_size(block, analysis, defer)):
            firsts = None if self._streams is None else self._streams.firsts
            mapped = Mapped(self.function, self._with_firsts(part, analysis), self._common, analysis.shapes, 0)
            try:
                results = mapped if defer else Table(self.scope.values(mapped))
            except OpError:
                if self._streams is not None and firsts is not None:
                    self._streams.firsts = firsts
                items = [(element, self.one_or_error(element)) for element in pieces(part, 1)]
                self._results_differ = not any(isinstance(result, OpError) for _, result in items)
                yield from items
            else:
                yield part, results

    def _part_size(self, block: Block, analysis: Analysis, defer: bool) -> int:
        streams = self._streams
        if self.function.uses_state or streams is not None and streams.are_seeded and self.scope.cut_short:
            return self.scope.grain
        if defer:
            return block.count if streams is None else _MOST_COUNTED
        results = sum(math.prod(shape) * dtype.itemsize for shape, dtype in zip(analysis.shapes, self._dtypes))
        size = max(PIECE_BYTES // (element_bytes(block) + results), 1)
        return size - size % self.scope.grain or size

    def _with_firsts(self, part: Block, analysis: Analysis) -> Block:
        if self._streams is None:
            return part
        firsts = self._streams.firsts + np.arange(part.count + 1, dtype=UINT64)[:, None] * analysis.blocks_used
        self._streams.firsts = firsts[-1]
        return Zipped([part, Table([firsts[:-1]])])


def _properties(function: Function) -> dict[str, bool]:
    """What applying the function, and reading any dataset that it gives, does to a pipeline."""
    functions = list(function.with_nested())
    datasets = [op for x in functions if x.dataset is not None for op in dataset_ops(x.dataset)]
    random_ops = [op for x in functions for op in x.random_ops]
    shuffles = any(op.type.startswith("Shuffle") for op in datasets)
    external = any(getattr(op.definition, "external", False) for op in datasets)
    return {
        "in_memory": not external and not any(x.has_effects or x.uses_state or x.uses_host for x in functions),
        "steady": not shuffles and not random_ops,
        "seeded": shuffles or any(op.attrs["seed"] or op.attrs["seed2"] for op in random_ops),
    }


def _thread_count(op: Operation, settings: Sequence[np.ndarray]) -> int:
    count = scalar(op, settings[0], "num_parallel_calls") if settings else 1
    if count < 1 and count != AUTOTUNE:
        raise invalid(op, f"num_parallel_calls must be greater than zero, or AUTOTUNE, not {count}")
    return system.usable_cores() if count == AUTOTUNE else min(count, _MOST_THREADS)


class MapPipeline(Pipeline):
    """What `map` gives; a `batch` right after it treats errors differently."""

    is_fusible = True


def map_pipeline(op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> MapPipeline:
    function, threads = function_of(op, "f"), _thread_count(op, settings)
    # Compiled code spreads a batch over the cores by itself, and random ops must take their turns.
    in_threads = threads > 1 and not function.random_ops and any(x.type.startswith("PyFunc") for x in function.ops)

    def results(caller: _Caller, items: Stream) -> Stream:
        for item in items:
            if isinstance(item, OpError):
                yield item
            else:
                yield from (result for _, result in caller.many(item, defer=True))

    def stream(scope: Scope) -> Stream:
        caller, items = _Caller(function, captured, scope), source.open(scope, scope.grain)
        if in_threads:
            elements = (x for item in items for x in ([item] if isinstance(item, OpError) else pieces(item, 1)))
            mapped = ahead(scope.shared, elements, threads, threads, caller.one_or_error)
        else:
            mapped = results(caller, items)
        # A function ends the data by raising OutOfRangeError, as a py_func does with StopIteration.
        return itertools.takewhile(lambda item: not isinstance(item, errors.OutOfRangeError), mapped)

    return MapPipeline(stream, source, **_properties(function))


@op("MapDataset", _INPUTS, "handle: variant", **_MAP_ATTRS, **_ATTRS)
@op("ParallelMapDataset", f"{_INPUTS}, num_parallel_calls: int32", "handle: variant",
    sloppy=attr.Bool(False), **_MAP_ATTRS, **_ATTRS)  # fmt: skip
class Map(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> Pipeline:
        return map_pipeline(op, source, captured, *settings)


@op("FilterDataset", _INPUTS, "handle: variant", predicate=attr.Object(), **_ATTRS)
class Filter(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray]) -> Pipeline:
        function = function_of(op, "predicate")

        def kept(caller: _Caller, block: Block) -> Stream:
            for part, result in caller.many(block, defer=False):
                if isinstance(result, OpError):
                    yield result
                elif result.shapes != ((),):
                    yield invalid(op, f"the predicate must give a scalar, not shape {list(result.shapes[0])}")
                elif len(places := np.flatnonzero(caller.scope.values(result)[0])):
                    yield part if part.count == 1 else part.take(places)

        def stream(scope: Scope) -> Stream:
            caller = _Caller(function, captured, scope._replace(grain=1))
            for item in source.open(scope):
                yield from [item] if isinstance(item, OpError) else kept(caller, item)

        return Pipeline(stream, source, **_properties(function))


def _inner_streams(
    function: Function, source: Pipeline, captured: Sequence[np.ndarray], scope: Scope, lead: int = 0
) -> Iterator[Stream | OpError]:
    """The dataset for each element, opened. With a `lead`, one that is not in memory is read that far ahead."""
    caller, reader = _Caller(function, captured, scope), Reader(source.open(scope))
    for number in itertools.count():
        element = reader.read(1)
        if element is None:
            return
        if isinstance(element, OpError):
            yield element
            continue
        try:
            assert function.dataset is not None
            inner = instantiate(function.dataset, dict(zip(function.results, caller.one(element))), scope.fuses)
        except OpError as error:
            yield error
            continue
        stream = inner.open(scope._replace(element=(*scope.element, number), reopened=True))
        yield ahead(scope.shared, stream, lead) if lead and not inner.in_memory else stream


@op("FlatMapDataset", _INPUTS, "handle: variant", f=attr.Object(), **_ATTRS)
class FlatMap(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray]) -> Pipeline:
        function = function_of(op, "f")

        def stream(scope: Scope) -> Stream:
            for inner in _inner_streams(function, source, captured, scope):
                yield from [inner] if isinstance(inner, OpError) else inner

        return Pipeline(stream, source, **_properties(function))


def _interleave(inners: Iterator[Stream | OpError], cycle_length: int, block_length: int) -> Stream:
    """Takes `block_length` elements from each open stream in turn. The place of one that ends goes to the next."""
    readers: dict[int, Reader] = {}
    place, more = 0, True
    while more or readers:
        if place not in readers and more:
            inner = next(inners, None)
            if isinstance(inner, OpError):
                yield inner
                continue
            more = inner is not None
            if inner is not None:
                readers[place] = Reader(inner)
        left = block_length
        while left and place in readers:
            item = readers[place].read(left)
            if item is None:
                del readers[place]
            else:
                left -= 0 if isinstance(item, OpError) else item.count
                yield item
        place = (place + 1) % cycle_length if more or place < max(readers, default=0) else 0


def _interleave_in_parallel(
    inners: Iterator[Stream | OpError], cycle_length: int, block_length: int, shares_blocks: bool
) -> Stream:
    """Like `_interleave`, but an error takes the turn of an element, and a failed input that of a whole stream.

    With `shares_blocks`, a stream that ends when there is none to replace it leaves the rest of its block to the next.
    """
    readers: collections.deque[Reader] = collections.deque()  # the first has its turn
    left = block_length
    while True:
        while len(readers) < cycle_length and (inner := next(inners, None)) is not None:
            if isinstance(inner, errors.DeadlineExceededError):  # a run's timeout is not part of the data
                yield inner
            else:
                readers.append(Reader(iter([inner]) if isinstance(inner, OpError) else inner))
                left = block_length
        if not readers:
            return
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
            left = block_length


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
        is_random = any(x.random_ops for x in function.with_nested())
        in_threads = (cycle if is_experimental else _thread_count(op, settings[2:])) > 1 and not is_random

        def stream(scope: Scope) -> Stream:
            # The open datasets share their functions' random streams, so none may run ahead of its turn.
            scope = scope._replace(cut_short=scope.cut_short or is_random)
            inners = _inner_streams(function, source, captured, scope, block * in_threads)
            if self.name == "InterleaveDataset":
                return _interleave(inners, cycle, block)
            return _interleave_in_parallel(inners, cycle, block, shares_blocks=is_experimental)

        return Pipeline(stream, source, **_properties(function))
