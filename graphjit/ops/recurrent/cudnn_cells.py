"""One step of each of cuDNN's four cells, and its derivative, in primitives.

`given` is the input's product with its weights, and `hidden` is the last output's, each with its own bias. They have a
block of columns for each gate. A state is [h], or [h, c] for the LSTM.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node


def column_blocks(x: Node, count: int) -> list[Node]:
    width = x.shape[-1] // count
    return [prim.narrow(x, x.rank - 1, k * width, width) for k in range(count)]


class Cell:
    gates, states = 1, 1

    def advance(self, given: Node, hidden: Node, state: Sequence[Node]) -> list[Node]:
        raise NotImplementedError

    def retreat(
        self, given: Node, hidden: Node, state: Sequence[Node], grads: Sequence[Node]
    ) -> tuple[list[Node], list[Node]]:
        """From the new state's gradients, those of `given` and `hidden`, and the old state's apart from `hidden`.

        The first list has one item if the two are equal.
        """
        raise NotImplementedError


class Tanh(Cell):
    def advance(self, given: Node, hidden: Node, state: Sequence[Node]) -> list[Node]:
        return [prim.tanh(given + hidden)]

    def _through(self, h: Node, grad: Node) -> Node:
        return grad * (1 - h * h)

    def retreat(
        self, given: Node, hidden: Node, state: Sequence[Node], grads: Sequence[Node]
    ) -> tuple[list[Node], list[Node]]:
        (h,) = self.advance(given, hidden, state)
        return [self._through(h, grads[0])], [prim.zeros(h.program, h.shape, h.dtype)]


class Relu(Tanh):
    def advance(self, given: Node, hidden: Node, state: Sequence[Node]) -> list[Node]:
        return [prim.maximum(given + hidden, 0)]

    def _through(self, h: Node, grad: Node) -> Node:
        return prim.select(h > 0, grad, 0)


class LSTM(Cell):
    """The gates are input, forget, new memory and output."""

    gates, states = 4, 2

    def _gates(self, given: Node, hidden: Node) -> list[Node]:
        admit, keep, news, emit = (a + b for a, b in zip(column_blocks(given, 4), column_blocks(hidden, 4)))
        return [prim.sigmoid(admit), prim.sigmoid(keep), prim.tanh(news), prim.sigmoid(emit)]

    def advance(self, given: Node, hidden: Node, state: Sequence[Node]) -> list[Node]:
        admit, keep, news, emit = self._gates(given, hidden)
        memory = keep * state[1] + admit * news
        return [emit * prim.tanh(memory), memory]

    def retreat(
        self, given: Node, hidden: Node, state: Sequence[Node], grads: Sequence[Node]
    ) -> tuple[list[Node], list[Node]]:
        admit, keep, news, emit = self._gates(given, hidden)
        shown = prim.tanh(keep * state[1] + admit * news)
        to_memory = grads[1] + grads[0] * emit * (1 - shown * shown)
        to_gates = [
            to_memory * news * admit * (1 - admit),
            to_memory * state[1] * keep * (1 - keep),
            to_memory * admit * (1 - news * news),
            grads[0] * shown * emit * (1 - emit),
        ]
        return [prim.concat(to_gates, 1)], [prim.zeros(keep.program, keep.shape, keep.dtype), to_memory * keep]


class GRU(Cell):
    """The gates are reset, update and candidate. The reset gate comes after the product, unlike in `GRUCell`."""

    gates = 3

    def _gates(self, given: Node, hidden: Node) -> list[Node]:
        a, b = column_blocks(given, 3), column_blocks(hidden, 3)
        reset = prim.sigmoid(a[0] + b[0])
        return [reset, prim.sigmoid(a[1] + b[1]), prim.tanh(a[2] + reset * b[2])]

    def advance(self, given: Node, hidden: Node, state: Sequence[Node]) -> list[Node]:
        _, update, candidate = self._gates(given, hidden)
        return [(1 - update) * candidate + update * state[0]]

    def retreat(
        self, given: Node, hidden: Node, state: Sequence[Node], grads: Sequence[Node]
    ) -> tuple[list[Node], list[Node]]:
        (reset, update, candidate), (grad,) = self._gates(given, hidden), grads
        to_candidate = grad * (1 - update) * (1 - candidate * candidate)
        to_gates = [
            to_candidate * column_blocks(hidden, 3)[2] * reset * (1 - reset),
            grad * (state[0] - candidate) * update * (1 - update),
        ]
        return [prim.concat([*to_gates, last], 1) for last in (to_candidate, to_candidate * reset)], [grad * update]


CELLS: dict[str, Cell] = {"rnn_relu": Relu(), "rnn_tanh": Tanh(), "lstm": LSTM(), "gru": GRU()}
