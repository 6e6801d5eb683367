"""Applies a function to many elements at once where they, or its results, differ in shape, as lines of text do.

Elements of unequal shape cannot share a block. So each is a block that knows the siblings it was computed with. When a
later function meets the first of them, it is applied to all, whatever has been done to their order in between.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import numpy as np

from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.ops.data.blocks import Table
from graphjit.ops.data.functions import Function
from graphjit.ops.data.inlining import Sizes, program_for_one
from graphjit.ops.data.uneven import Column, Evaluation, Misfits, TooLarge, can_compute

_ONE_ROW = range(1)


class Siblings:
    """Elements with a column for each component."""

    def __init__(self, columns: Sequence[Column], count: int) -> None:
        self.columns, self.count = columns, count
        self.mapped: weakref.WeakKeyDictionary[Mapper, list[Sibling | None]] = weakref.WeakKeyDictionary()

    @classmethod
    def of(cls, components: Sequence[np.ndarray]) -> Siblings:
        return cls([Column(x.reshape(-1), x.shape[1:]) for x in components], len(components[0]))

    def table(self) -> Table | None:
        """One block, if their shapes allow it."""
        if all(isinstance(size, int) for column in self.columns for size in column.sizes):
            return Table([column.values.reshape(self.count, *column.sizes) for column in self.columns])
        return None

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
