"""Applies a dataset's function to its elements.

A function is applied in the first of three ways that gives TensorFlow's results, errors and effects: it is left to the
step that uses the elements; it runs at once, on many elements; or it runs on one element, when that one is needed.
For the second, `siblings.py` serves where the shapes differ.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np

from graphjit.compiler.ir.dtypes import UINT64
from graphjit.errors import OpError
from graphjit.graph import Operation
from graphjit.ops.data.blocks import Applied, Block, Mapped, Rows, Table, Zipped, element_bytes
from graphjit.ops.data.functions import Function, dataset_ops, is_dataset
from graphjit.ops.data.inlining import Analysis, analyse
from graphjit.ops.data.pipelines import (
    PIECE_BYTES,
    Item,
    Pipeline,
    Scope,
    Stream,
    as_pipeline,
    boxed,
    instantiate,
    invalid,
    pieces,
    single,
)
from graphjit.ops.data.siblings import Mapper, Sibling, Siblings, Uneven

_MOST_COUNTED = 1 << 16  # elements whose places in the random streams are written out at a time
_LEAST_SIBLINGS, _MOST_SIBLINGS = 4, 512
_MOST_DEFERRED = 16  # functions in a row; forms are lowered by recursion
_STRIDE = 1 << 32  # blocks of a random stream


class _Streams:
    """The seeds of a function's random ops, and how far each has got in this pass.

    With a `stride`, every element moves the streams on by that much, so none depends on what those before it drew.
    """

    def __init__(self, function: Function, scope: Scope, is_parallel: bool) -> None:
        given = np.array([[op.attrs["seed"], op.attrs["seed2"]] for op in function.random_ops], np.int64).reshape(-1, 2)
        chosen = np.frombuffer(scope.entropy.randbytes(given.nbytes), UINT64).reshape(-1, 2)
        self.stride = np.uint64(_STRIDE if is_parallel and not function.is_seeded else 0)
        self.seeds = np.where(given.any(axis=1, keepdims=True), given.view(UINT64), chosen)
        self.firsts = np.zeros(len(given), UINT64)


def _deferred(block: Block) -> int:
    if isinstance(block, Mapped):
        return 1 + _deferred(block.argument)
    return max(map(_deferred, block.parts)) if isinstance(block, Zipped) else 0


class Caller:
    """Applies one function, with its captured values, during one opening of a pipeline."""

    def __init__(
        self, function: Function, captured: Sequence[np.ndarray], scope: Scope, is_parallel: bool = False
    ) -> None:
        self.function, self.scope = function, scope
        self._captured_shapes = tuple(x.shape for x in captured)
        self._dtypes = [tensor.dtype.numpy for tensor in function.results]
        self._common = list(captured)
        self.streams: _Streams | None = None
        self._one_at_a_time = bool(function.datasets)
        self._mapper: Mapper | None = None
        if function.random_ops:
            # The datasets of an interleave may be read side by side, so they share only what seeds make them share.
            memory = {} if scope.element and not function.is_seeded else scope.shared.memory
            key = function, scope.branch
            streams = memory.get(key) or memory.setdefault(key, _Streams(function, scope, is_parallel))
            self.streams = streams
            self._common.append(streams.seeds)

    def drawing_from(self, firsts: np.ndarray) -> Caller:
        """A caller with its own places in the random streams."""
        assert self.streams is not None
        caller = copy.copy(self)
        caller.streams = copy.copy(self.streams)
        caller.streams.firsts = firsts
        return caller

    def one(self, element: Block) -> list[np.ndarray]:
        """The outputs for a block of one element."""
        return self.call([x[0, ...] for x in self.scope.values(element)])

    def call(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """The outputs for these values of the parameters that are not captured."""
        function, results = self.function, self._results(arrays)
        if not function.datasets:
            return results
        values = dict(zip(function.results, results))
        outputs = function.datasets if function.dataset is not None else function.outputs
        return [boxed(instantiate(x, values, self.scope.fusions)) if is_dataset(x) else values[x] for x in outputs]

    def dataset(self, op: Operation, arrays: list[np.ndarray]) -> Pipeline:
        """What a function that gives a dataset gives."""
        return as_pipeline(op, self.call(arrays)[0])

    def _results(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        function, streams = self.function, self.streams
        if not function.ops:
            given = dict(zip(function.parameters, [*arrays, *self._common]))
            return [given[tensor] for tensor in function.results]
        evaluator, common = self.scope.shared.evaluator, self._common
        if streams is None and function.is_a_step:
            return evaluator.step(function).run(arrays + common)
        if streams is None:
            return evaluator.run(Applied(function, Rows(len(arrays)), len(common), 0), arrays + common, self._dtypes)
        firsts = streams.firsts
        streams.firsts = firsts + streams.stride
        if function.is_a_step:
            results, following = evaluator.step(function).draw(arrays + common[:-1], streams.seeds, firsts)
        else:
            form = Applied(function, Rows(len(arrays) + 1), len(common), 0, counting=True)
            *results, following = evaluator.run(form, [*arrays, firsts, *common], [*self._dtypes, UINT64])
        if not streams.stride:
            streams.firsts = following
        return results

    def one_or_error(self, element: Item) -> Item:
        try:
            return element if isinstance(element, OpError) else single(self.one(element))
        except OpError as error:
            return error

    def results(self, item: Item) -> Stream:
        """What `map` makes of it."""
        return iter([item]) if isinstance(item, OpError) else (result for _, result in self.many(item, defer=True))

    def many(self, block: Block, defer: bool) -> Iterator[tuple[Block, Item]]:
        """The parts of the block, each with its results or, for a single element, its error."""
        if isinstance(block, Uneven):
            yield from self._together(block, block.siblings(), defer)
            return
        if isinstance(block, Sibling) and (result := self._mapper_for(block).result_for(block)):
            yield block, result
            return
        if self.function.uses_host and self._suits_siblings(block) and self._mapper_for(block).finds_sizes:
            yield from self._unbatched(block)
            return
        analysis = None if self._one_at_a_time else analyse(self.function, block.shapes, self._captured_shapes)
        if analysis is None:
            yield from self._unbatched(block)
            return
        defer = defer and analysis.deferrable and _deferred(block) < _MOST_DEFERRED
        if block.count == 1 and self.function.uses_host and not defer:  # such as a whole batch of records
            yield block, self.one_or_error(block)
            return
        for part in pieces(block, self._part_size(block, analysis, defer)):
            firsts = None if self.streams is None else self.streams.firsts
            mapped = Mapped(self.function, self._with_firsts(part, analysis), self._common, analysis.shapes, 0)
            try:
                results = mapped if defer else Table(self.scope.values(mapped))
            except OpError:
                if self.streams is not None and firsts is not None:
                    self.streams.firsts = firsts
                items = list(self._unbatched(part))
                self._one_at_a_time = not any(isinstance(result, OpError) for _, result in items)
                yield from items
            else:
                yield part, results

    def _mapper_for(self, block: Block) -> Mapper:
        if self._mapper is None:
            captured = self._common[: len(self._captured_shapes)]
            shapes = block.first_shapes if isinstance(block, Uneven) else block.shapes
            self._mapper = Mapper(self.function, shapes, captured, self.scope.shared.evaluator.state)
        return self._mapper

    def _suits_siblings(self, block: Block) -> bool:
        return block.count >= _LEAST_SIBLINGS and self._mapper_for(block).is_usable

    def _unbatched(self, block: Block) -> Iterator[tuple[Block, Item]]:
        """Like `many`, where no one plan can serve all the elements."""
        if not self._suits_siblings(block):
            yield from ((element, self.one_or_error(element)) for element in pieces(block, 1))
            return
        for part in pieces(block, min(PIECE_BYTES // element_bytes(block) or 1, _MOST_SIBLINGS)):
            yield from self._together(part, self.scope.siblings(part))

    def _together(self, block: Block, siblings: Siblings, defer: bool = False) -> Iterator[tuple[Block, Item]]:
        """Like `many`, in NumPy. The elements for which that cannot serve are computed alone."""
        mapper = self._mapper_for(block)
        results, numbers = mapper.apply(siblings)
        if results and results.count == block.count:
            yield block, results.block()
        elif isinstance(block, Uneven) and not mapper.is_usable:
            for sibling in siblings.each():
                yield from self.many(sibling, defer)
        else:
            elements = siblings.each() if isinstance(block, Uneven) else pieces(block, 1)
            for element, result in zip(elements, mapper.in_place(results, numbers, block.count)):
                yield element, result or self.one_or_error(element)

    def scalars(self, op: Operation, stream: Stream, kind: str) -> Iterator[tuple[Block, np.ndarray] | OpError]:
        """The blocks of the stream, each with the one number or flag that the function gives for each element."""
        for item in stream:
            if isinstance(item, OpError):
                yield item
                continue
            for part, result in self.many(item, defer=False):
                if isinstance(result, OpError):
                    yield result
                elif isinstance(result, Uneven) or result.shapes != ((),):
                    shapes = result.first_shapes if isinstance(result, Uneven) else result.shapes
                    cause = f"{kind} must give a scalar, not shape {list(shapes[0])}"
                    yield from (invalid(op, cause) for _ in range(result.count))
                else:
                    yield part, self.scope.values(result)[0]

    def _part_size(self, block: Block, analysis: Analysis, defer: bool) -> int:
        streams = self.streams
        if self.function.uses_state or self.function.is_seeded and self.scope.cut_short:
            return self.scope.grain
        if defer:
            return block.count if streams is None else _MOST_COUNTED
        results = sum(math.prod(shape) * dtype.itemsize for shape, dtype in zip(analysis.shapes, self._dtypes))
        size = max(PIECE_BYTES // (element_bytes(block) + results), 1)
        return size - size % self.scope.grain or size

    def _with_firsts(self, part: Block, analysis: Analysis) -> Block:
        if self.streams is None:
            return part
        each = self.streams.stride or analysis.blocks_used
        firsts = self.streams.firsts + np.arange(part.count + 1, dtype=UINT64)[:, None] * each
        self.streams.firsts = firsts[-1]
        return Zipped([part, Table([firsts[:-1]])])


def properties(*applied: Function) -> dict[str, bool]:
    """What applying the functions, and reading any dataset that they give, does to a pipeline."""
    functions = [x for function in applied for x in function.with_nested()]
    datasets = [op for x in functions for dataset in x.datasets for op in dataset_ops(dataset)]
    shuffles = any(op.type.startswith(("Shuffle", "ExperimentalRandom")) for op in datasets)
    external = any(getattr(op.definition, "external", False) for op in datasets)
    return {
        "in_memory": not external and not any(x.has_effects or x.uses_state or x.uses_host for x in functions),
        "steady": not shuffles and not any(x.random_ops for x in functions),
        "seeded": shuffles or any(x.is_seeded for x in functions),
    }
