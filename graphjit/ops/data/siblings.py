"""Applies a function to many elements at once where they, or its results, differ in shape, as lines of text do.

Such elements travel as an `Uneven` block, through the transformations that ask for those. Any other gets a block for
each element, which knows the siblings that it was computed with. When a later function meets the first of them, it is
applied to all, whatever has been done to their order in between.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.ops.data.blocks import Block, Table
from graphjit.ops.data.functions import Function
from graphjit.ops.data.inlining import Sizes, program_for_one
from graphjit.ops.data.uneven import Column, Evaluation, Misfits, TooLarge, can_compute, runs

_ONE_ROW = range(1)


class Siblings:
    """Elements with a column for each component."""

    def __init__(self, columns: Sequence[Column], count: int) -> None:
        self.columns, self.count = columns, count
        self.mapped: weakref.WeakKeyDictionary[Mapper, list[Sibling | None]] = weakref.WeakKeyDictionary()

    @classmethod
    def of(cls, components: Sequence[np.ndarray]) -> Siblings:
        return cls([Column(x.reshape(-1), x.shape[1:]) for x in components], len(components[0]))

    @property
    def ranks(self) -> list[int]:
        return [len(column.sizes) for column in self.columns]

    @functools.cached_property
    def bounds(self) -> list[np.ndarray]:
        """For each column, where each element's values start, and where the last one's end."""
        return [np.concatenate([[0], np.cumsum(column.counts(self.count))]) for column in self.columns]

    def picked(self, rows: range | np.ndarray) -> Siblings:
        index = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        columns = []
        for (values, sizes), bounds in zip(self.columns, self.bounds):
            if isinstance(rows, range):
                values = values[bounds[rows.start] : bounds[rows.stop]]
            else:
                values = values[runs(bounds[rows], bounds[rows + 1] - bounds[rows])]
            columns.append(Column(values, [size if isinstance(size, int) else size[index] for size in sizes]))
        return Siblings(columns, len(rows))

    def block(self) -> Table:
        """An uneven one only if their shapes need it."""
        if all(isinstance(size, int) for column in self.columns for size in column.sizes):
            return Table([column.values.reshape(self.count, *column.sizes) for column in self.columns])
        return Uneven(self, range(self.count))

    def each(self) -> list[Sibling]:
        components = zip(*[column.arrays(self.count, (1,)) for column in self.columns])
        return [Sibling(sources, self, number) for number, sources in enumerate(components)]


class Sibling(Table):
    __slots__ = ("number", "siblings")

    def __init__(self, sources: Sequence[np.ndarray], siblings: Siblings, number: int) -> None:
        self.sources, self.batch, self.rows, self.count = sources, (), _ONE_ROW, 1
        self.siblings, self.number = siblings, number

    def narrow(self, start: int, stop: int) -> Table:
        return self if (start, stop) == (0, 1) else super().narrow(start, stop)

    def values(self) -> list[np.ndarray]:
        return list(self.sources)


class Uneven(Table):
    """Some of the siblings. It can be counted, cut and reordered like any block, but has no shapes and no arrays."""

    __slots__ = ("_all",)

    def __init__(self, siblings: Siblings, rows: range | np.ndarray) -> None:
        self._all, self.rows, self.count = siblings, rows, len(rows)

    @property
    def shapes(self) -> NoReturn:
        raise TypeError("the elements of an uneven block have no common shape")

    @property
    def first_shapes(self) -> tuple[Sizes, ...]:
        first = self.rows[0]
        return tuple(tuple(x if isinstance(x, int) else int(x[first]) for x in sizes) for _, sizes in self._all.columns)

    def narrow(self, start: int, stop: int) -> Uneven:
        return Uneven(self._all, self.rows[start:stop])

    def take(self, places: np.ndarray) -> Uneven:
        rows = self.rows
        return Uneven(self._all, places + rows.start if isinstance(rows, range) else rows[places])

    def siblings(self) -> Siblings:
        is_whole = isinstance(self.rows, range) and self.count == self._all.count
        return self._all if is_whole else self._all.picked(self.rows)


def evenly(items: Iterator[Block | OpError]) -> Iterator[Block | OpError]:
    """With a block for each element of an uneven one."""
    for item in items:
        if isinstance(item, Uneven):
            yield from item.siblings().each()
        else:
            yield item


class Mapper:
    """Applies one function. It gives no result for an element that must be computed alone, such as one that fails."""

    def __init__(
        self, function: Function, shapes: Sequence[Sizes], captured: Sequence[np.ndarray], state: State
    ) -> None:
        self._captured, self._state, self.is_usable = captured, state, False
        if function.random_ops or function.datasets or function.is_a_step or not function.results:
            return
        key = ("for one", *map(len, shapes))
        if key not in function.analyses:
            function.analyses[key] = program_for_one(function, [*shapes, *[x.shape for x in captured]])
        if (program := function.analyses[key]) is None or program.updates:
            return
        self._program, self._nodes = program, list(dict.fromkeys([*program.inputs, *program.live_nodes()]))
        self.is_usable = all(map(can_compute, self._nodes))

    @property
    def finds_sizes(self) -> bool:
        """Whether it splits or parses into results whose sizes are likely to differ."""
        marks = [getattr(node.call.function, "__dict__", {}) for node in self._nodes if node.prim is Prim.HOST]
        return any("joined_form" in x and "takes_batches" not in x for x in marks)

    def apply(self, given: Siblings) -> tuple[Siblings | None, np.ndarray]:
        """The results, and the numbers of the elements that they are for."""
        numbers, columns = np.arange(given.count), given.columns
        while self.is_usable and len(numbers):
            try:
                self._state.declare(self._program)
                evaluation = Evaluation(len(numbers), Observations(self._state))
                results = evaluation.run(self._nodes, [*columns, *self._captured], self._program.outputs)
                return Siblings(results, len(numbers)), numbers
            except Misfits as misfits:
                fitting = ~misfits.args[0]
                numbers, columns = numbers[fitting], [column.select(fitting) for column in columns]
            except (TooLarge, MemoryError, OverflowError, OpError):
                self.is_usable = False
        return None, numbers[:0]

    @staticmethod
    def in_place(results: Siblings | None, numbers: np.ndarray, count: int) -> list[Sibling | None]:
        """The result for each of `count` elements."""
        found = dict(zip(numbers.tolist(), results.each() if results else ()))
        return list(map(found.get, range(count)))

    def result_for(self, element: Sibling) -> Sibling | None:
        siblings = element.siblings
        if (results := siblings.mapped.get(self)) is None:
            results = siblings.mapped[self] = self.in_place(*self.apply(siblings), siblings.count)
        return results[element.number]
