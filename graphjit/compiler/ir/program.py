"""A Program lists nodes in an order in which they can run. Adding a node that is there already gives the old one.

State is explicit: the values of variables and random counters are inputs, and their new values are `updates`. Checks,
guards, host calls and loops are its `effects`, which keep their order. Everything else is pure.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from graphjit.compiler.ir.exports import Exports
from graphjit.compiler.ir.nodes import Node, ancestors, is_call
from graphjit.compiler.ir.predicates import all_of
from graphjit.compiler.ir.primitives import PRIM_OF, STORE, Attributes, Prim
from graphjit.compiler.ir.sources import Slot
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape

if TYPE_CHECKING:
    from graphjit.compiler.state.session_state import State
    from graphjit.graph import Operation


class DataSymbol(symbolic.Symbol):
    """A size that an effect binds. It has a value only where `when` is not zero."""

    def __init__(self, name: str, nonnegative: bool, when: Dim) -> None:
        super().__init__(name)
        self.nonnegative, self.when = nonnegative, when


@dataclass
class Hints:
    """The sizes and ranks of the run that a program is being made for. Only guarded decisions may use them."""

    sizes: dict[Atom, int] = field(default_factory=dict)
    ranks: Mapping[tuple[str, int], int] = field(default_factory=dict)  # of host calls' results, by key and position


class Program:
    """A segment of a step, or with a `parent`, the body of a loop."""

    def __init__(self, parent: Program | None = None) -> None:
        self.nodes: list[Node] = []
        self.effects: list[Node] = []
        self.outputs: list[Node] = []
        self.updates: dict[Slot, Node] = {}
        self.writes: list[tuple[Operation, Slot]] = []  # each op that has updated a slot, in order
        self.bound: set[Atom] = set()  # the symbols that its own effects bind, and those of its parameters
        self._interned: dict[tuple, Node] = {}

        # Where new nodes go.
        self.origin: Any = None  # the graph op being lowered
        self.when: Dim = 1  # their predicate
        self.barrier: Node | None = None  # the last that bound or guarded a size from data; they may all rely on it

        self.parent = parent
        self.root: Program = self if parent is None else parent.root
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.around: Dim = 1 if parent is None else all_of([parent.around, parent.when])  # where it runs at all
        self.arguments: list[Node] = []  # the parent's value for each parameter
        self.captures: dict[Node, Node] = {}

        # These are shared with every body.
        self.hints: Hints = Hints() if parent is None else parent.hints  # only while it is being lowered
        self.input_symbols: set[Atom] = set() if parent is None else parent.input_symbols
        self.keys: dict[str, int] = {} if parent is None else parent.keys
        # Functions that make the queues, tables and iterators that it uses, given a Session's state.
        self.declarations: dict[Operation, Callable[[State], object]] = {} if parent is None else parent.declarations
        # These count on the root.
        self.equalities: dict[Atom, Dim] = {}  # input dimensions that guards tie to others
        self.fetch_count = 0  # the other outputs are for later segments
        self.exports = Exports()
        self.checks_numerics = self.checks_views = False
        self.reusable = True  # False if it relies on a variable being uninitialised

    def empty_like(self) -> Program:
        """For code that rebuilds this one. The symbols that it adds get names of their own."""
        program = Program()
        program.input_symbols, program.keys, program.depth = self.input_symbols, self.keys, self.depth
        return program

    def new_body(self) -> Program:
        body = Program(self)
        body.origin = self.origin
        return body

    def add(
        self, attrs: Attributes, inputs: Iterable[Node], shape: Shape, dtype: np.dtype, binds: Iterable[Atom] = ()
    ) -> Node:
        """The one node with these contents."""
        prim, inputs = PRIM_OF[type(attrs)], tuple(inputs)
        key: tuple = (type(attrs), attrs, inputs, shape, dtype)
        node, when = self._interned.get(key), 1 if prim in (Prim.CONST, Prim.INPUT) else self.when
        if node is None and when != 1:
            key += (when,)
            node = self._interned.get(key)
        if node is None or prim in STORE:  # what a store holds changes
            node = self._interned[key] = Node(self, prim, attrs, inputs, shape, dtype)
            node.when = when
            self.nodes.append(node)
            if node.is_effect:
                node.binds = tuple(binds)
                self.bound.update(node.binds)
                self.effects.append(node)
                if self.is_barrier(node):
                    self.barrier = node
        return node

    def add_like(
        self, node: Node, inputs: Iterable[Node], attrs: Attributes | None = None, shape: Shape | None = None
    ) -> Node:
        """A node of another program, on these inputs."""
        attrs, shape = node.attrs if attrs is None else attrs, node.shape if shape is None else shape
        made = self.add(attrs, inputs, shape, node.dtype, node.binds)
        made.value, made.origins = node.value, list(dict.fromkeys(made.origins + node.origins))
        return made

    def is_barrier(self, effect: Node) -> bool:
        if effect.prim is Prim.GUARD:
            return effect.when != 1 or not symbolic.leaves(effect.condition.expr) <= self.input_symbols
        return not is_call(effect) and effect.prim is not Prim.CHECK or bool(effect.binds)

    def fresh_key(self, kind: str = "") -> str:
        """A name that the same place gets each time the graph is lowered. Each kind is counted by itself."""
        name = kind if self.origin is None else self.origin.name + kind
        self.keys[name] = self.keys.get(name, 0) + 1
        return f"{name}#{self.keys[name]}"

    def new_symbol(self, nonnegative: bool = True, name: str = "") -> DataSymbol:
        """A symbol for the next effect to bind."""
        return DataSymbol(name or self.fresh_key(), nonnegative, all_of([self.around, self.when]))

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes if node.prim is Prim.INPUT]

    def slots_used(self) -> list[Slot]:
        """Those that it reads or updates."""
        return list(dict.fromkeys([*[x.source for x in self.inputs if isinstance(x.source, Slot)], *self.updates]))

    def live_nodes(self) -> list[Node]:
        return ancestors([*self.effects, *self.outputs, *self.updates.values()])

    def all_nodes(self) -> Iterator[Node]:
        """The live nodes, with those of its loops."""
        for node in self.live_nodes():
            yield node
            if node.prim is Prim.LOOP:
                yield from node.loop.body.all_nodes()

    def __str__(self) -> str:
        lines = [repr(node) for node in self.live_nodes()]
        lines += [f"{slot} <- %{node.id}" for slot, node in self.updates.items()]
        return "\n".join([*lines, "return " + ", ".join(f"%{node.id}" for node in self.outputs)])
