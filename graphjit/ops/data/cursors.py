"""Cursor, which is one pass of an iterator over a pipeline, and the Position that a checkpoint keeps of it."""

from __future__ import annotations

import itertools
import operator
import threading
from collections.abc import Iterator
from typing import NamedTuple

from graphjit import errors
from graphjit.compiler.lowering.drawn_inputs import Drawn
from graphjit.compiler.state.session_state import State
from graphjit.errors import OpError
from graphjit.graph import Operation
from graphjit.ops.data.blocks import Block
from graphjit.ops.data.pipelines import Evaluator, Item, Pass, Pipeline, blamed
from graphjit.util import deadline


class Position(NamedTuple):
    seed: int  # of the Pass
    elements: int = 0
    failures: int = 0


class Cursor:
    """Threads that share it each get elements of their own."""

    def __init__(self, pipeline: Pipeline, state: State, seed: int | None = None) -> None:
        self.pipeline, self.shared = pipeline, Pass(Evaluator.of(state), seed)
        self._stream = pipeline.open(self.shared.scope())
        self._ready: Iterator[Drawn] = iter(())
        self._recipes: Iterator[object] = iter(())  # one is left for each element that is ready
        self._elements = self._failures = 0
        self._lock = threading.Lock()
        self._interrupted = False

    def draw(self, op: Operation) -> Drawn:
        with self._lock:
            return next(self._ready, None) or self._refill(op)

    def _refill(self, op: Operation) -> Drawn:
        item = self._next_item(op)
        if item is None:
            raise errors.at_op(errors.OutOfRangeError, op, "End of sequence")
        if isinstance(item, OpError):
            raise blamed(item, op)
        self._offer(item)
        return next(self._ready)

    def _next_item(self, op: Operation) -> Item | None:
        if self._interrupted:  # an exception ends the generators that it passes through, which is no end of the data
            cause = "an earlier run was interrupted while it read this iterator; initialize it again"
            raise errors.at_op(errors.FailedPreconditionError, op, cause)
        self._interrupted = True
        try:
            item = next(self._stream, None)
        except MemoryError as error:
            raise errors.at_op(errors.ResourceExhaustedError, op, f"no memory for its elements: {error}") from None
        self._interrupted = False
        if isinstance(item, OpError):
            self._failures += not isinstance(item, errors.DeadlineExceededError)
        elif item is not None:
            self._elements += item.count
        return item

    def _offer(self, block: Block) -> None:
        self._recipes = itertools.repeat(block.recipe(0), block.count)
        self._ready = zip(self._recipes, *block.arrays(each=True))

    def position(self) -> Position:
        with self._lock:
            return Position(self.shared.seed, self._elements - operator.length_hint(self._recipes), self._failures)

    def skip_to(self, position: Position, op: Operation) -> None:
        """Reads a new pass up to there. Elements that are left to the step, such as rows of arrays, cost nothing."""
        while self._elements < position.elements or self._failures < position.failures:
            deadline.check()
            item = self._next_item(op)
            if item is None:
                return
            if isinstance(item, OpError):
                if self._failures > position.failures:
                    raise blamed(item, op)
            elif (extra := self._elements - position.elements) > 0:
                self._offer(item.narrow(item.count - extra, item.count))
                return
