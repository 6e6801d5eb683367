"""The transformations that collect elements: windows of neighbours, and groups that share a key."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.batches import unequal_shapes
from graphjit.ops.data.blocks import Block, Table
from graphjit.ops.data.calling import Caller, properties
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stored,
    Stream,
    boxed,
    function_of,
    invalid,
    scalar,
    single,
)


class _Span:
    """The elements from the start of a window on, as runs of one shape. An error takes the place of an element."""

    def __init__(self, scope: Scope, stream: Stream) -> None:
        self._scope, self._reader = scope, Reader(stream)
        self._runs: collections.deque[Table | OpError] = collections.deque()
        self.count = 0

    def fill(self, count: int, holds_errors: bool) -> Stream:
        """Reads until it has that many. It gives the errors that it does not hold."""
        while self.count < count and (item := self._reader.read(count - self.count)) is not None:
            if not isinstance(item, OpError):
                self._append(Table(self._scope.values(item)))
            elif holds_errors:
                self._runs.append(item)
                self.count += 1
            else:
                yield item

    def _append(self, run: Table) -> None:
        self.count += run.count
        if self._runs and isinstance(last := self._runs[-1], Table) and last.shapes == run.shapes:
            self._runs[-1] = Table([np.concatenate(pair) for pair in zip(last.values(), run.values())])
        else:
            self._runs.append(run)

    def window(self, stride: int) -> list[list[np.ndarray]] | OpError:
        """The components of each run of the window, or its first error."""
        picked, start = [], 0
        for run in self._runs:
            if isinstance(run, OpError):
                if not start:
                    return run
                start -= 1
                continue
            if start < run.count:
                picked.append([np.ascontiguousarray(x[start::stride]) for x in run.values()])
            start = (start - run.count) % stride
        return picked

    def move(self, count: int) -> None:
        while count:
            run = self._runs.popleft() if self._runs else self._reader.read(count)
            if run is None:
                break
            size = 1 if isinstance(run, OpError) else run.count
            if size > count and isinstance(run, Table):
                self._runs.appendleft(run.narrow(count, size))
            count -= min(size, count)
        self.count = sum(1 if isinstance(run, OpError) else run.count for run in self._runs)


@op("WindowDataset", "input_dataset: variant, size: int64, shift: int64, stride: int64, drop_remainder: bool",
    "handle: variant", **ELEMENT_ATTRS)  # fmt: skip
@op("ExperimentalSlidingWindowDataset",
    "input_dataset: variant, window_size: int64, window_shift: int64, window_stride: int64", "handle: variant",
    **ELEMENT_ATTRS)  # fmt: skip
class Window(DatasetOp):
    """`window` gives a dataset for each component of a window. The sliding one gives whole windows as batches."""

    def pipeline(self, op: Operation, source: Pipeline, *settings: np.ndarray) -> Pipeline:
        names = "Window size", "Window shift", "Window stride"
        size, shift, stride = (scalar(op, x, name, least=1) for x, name in zip(settings, names))
        is_nested, length = self.name == "WindowDataset", (size - 1) * stride + 1
        fewest = 1 if is_nested and not scalar(op, settings[3], "drop_remainder") else length

        def element(runs: list[list[np.ndarray]]) -> Item:
            if is_nested:
                return single([boxed(Stored([Table([x]) for x in column])) for column in zip(*runs)])
            for number, column in enumerate(zip(*runs)):
                first, place = column[0].shape[1:], 0
                for run in column:
                    if run.shape[1:] != first:
                        return invalid(op, unequal_shapes(number, first, place, run.shape[1:]))
                    place += len(run)
            return single([np.concatenate(column) for column in zip(*runs)])

        def stream(scope: Scope) -> Stream:
            span = _Span(scope, source.open(scope))
            while True:
                yield from span.fill(length, holds_errors=is_nested)
                if span.count < fewest:
                    return
                runs = span.window(stride)
                yield runs if isinstance(runs, OpError) else element(runs)
                span.move(shift)

        return Pipeline(stream, source)


def _grouping_op(op_type: str, *functions: str) -> Callable[[type[DatasetOp]], type[DatasetOp]]:
    """Each function has an attr, and an input for the values that it captures."""
    inputs = ", ".join(f"{name}_other_arguments: T{name}_other_arguments" for name in functions)
    attrs = {name: attr.Object() for name in functions} | {f"T{x}_other_arguments": attr.Types() for x in functions}
    return op(op_type, f"input_dataset: variant, {inputs}", "handle: variant", **attrs, **ELEMENT_ATTRS)


def _keyed(op: Operation, key_func: Caller, stream: Stream) -> Iterator[tuple[int, Block] | OpError]:
    """Each element with its key."""
    for item in key_func.scalars(op, stream, "`key_func`"):
        if isinstance(item, OpError):
            yield item
            continue
        block, keys = item
        for place, key in enumerate(keys.tolist()):
            yield key, block if block.count == 1 else block.narrow(place, place + 1)


def _as_key(key: int) -> np.ndarray:
    return np.array(key, np.int64)


_WINDOW_FUNCTIONS = "key_func", "reduce_func", "window_size_func"


@_grouping_op("ExperimentalGroupByWindowDataset", *_WINDOW_FUNCTIONS)
class GroupByWindow(DatasetOp):
    """A group goes to `reduce_func` as soon as it is full. At the end, the others go in the order of their keys."""

    def pipeline(self, op: Operation, source: Pipeline, *captured: list[np.ndarray]) -> Pipeline:
        functions = [function_of(op, name) for name in _WINDOW_FUNCTIONS]

        def stream(scope: Scope) -> Stream:
            scope = scope._replace(grain=1)
            key_func, reduce_func, size_func = (Caller(*pair, scope) for pair in zip(functions, captured))
            groups: dict[int, list[Block]] = {}
            sizes: dict[int, int] = {}
            counts: dict[int, int] = collections.defaultdict(int)

            def flushed(key: int) -> Stream:
                blocks, counts[key] = groups.pop(key), 0
                whole = scope.join(blocks, copy_runs=False)
                try:
                    inner = reduce_func.dataset(op, [_as_key(key), boxed(Stored(blocks if whole is None else [whole]))])
                except OpError as error:
                    return iter([error])
                return inner.open(scope._replace(reopened=True))  # all groups share the random stream of a shuffle

            def hold(key: int, block: Block, places: list[int]) -> None:
                groups.setdefault(key, []).append(block if block.count == 1 else block.take(np.array(places)))

            for item in key_func.scalars(op, source.open_uneven(scope), "`key_func`"):
                if isinstance(item, OpError):
                    yield item
                    continue
                block, keys = item
                waiting: dict[int, list[int]] = collections.defaultdict(list)
                for place, key in enumerate(keys.tolist()):
                    try:
                        if key not in sizes:
                            sizes[key] = scalar(op, size_func.call([_as_key(key)])[0], "Window size", least=1)
                    except OpError as error:
                        yield error
                        continue
                    waiting[key].append(place)
                    counts[key] += 1
                    if counts[key] == sizes[key]:
                        hold(key, block, waiting.pop(key))
                        yield from flushed(key)
                for key, places in waiting.items():
                    hold(key, block, places)
            for key in sorted(groups):
                yield from flushed(key)

        return Pipeline(stream, source, **properties(*functions))


_REDUCER_FUNCTIONS = "key_func", "init_func", "reduce_func", "finalize_func"


@_grouping_op("ExperimentalGroupByReducerDataset", *_REDUCER_FUNCTIONS)
class GroupByReducer(DatasetOp):
    """Reads all of its input, and then gives one element for each key, in the order of the keys."""

    def pipeline(self, op: Operation, source: Pipeline, *captured: Sequence[np.ndarray]) -> Pipeline:
        functions = [function_of(op, name) for name in _REDUCER_FUNCTIONS]

        def stream(scope: Scope) -> Stream:
            scope = scope._replace(grain=1)
            key_func, start, reduce, finalize = (Caller(*pair, scope) for pair in zip(functions, captured))
            states: dict[int, list[np.ndarray]] = {}
            for item in _keyed(op, key_func, source.open(scope)):
                if isinstance(item, OpError):
                    yield item
                    continue
                key, element = item
                try:
                    if key not in states:
                        states[key] = start.call([_as_key(key)])
                    states[key] = reduce.call([*states[key], *[x[0, ...] for x in scope.values(element)]])
                except OpError as error:
                    yield error
            for key in sorted(states):
                yield finalize.one_or_error(single(states[key]))

        return Pipeline(stream, source, **properties(*functions))
