"""Keeps weights that a step has packed or transformed from one run to the next, until their variables change.

The kernels that make them stay in the plan, under a condition. Runs that overlap may both make a kept value, and plans
share those that are equal. That is safe, because each element is written once, and with the bits that it had.
"""

from __future__ import annotations

import hashlib
from collections.abc import Container

import numpy as np

from graphjit.compiler.ir.nodes import Node, fixed_slot
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.memory import Kept
from graphjit.compiler.schedule.operands import sources
from graphjit.compiler.schedule.stages import Schedule, Stage, Task
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Axis, Symbol

STALE = Symbol("weights have changed")
LEAST_KEPT = 1 << 16  # elements; fewer come from the caches, and are soon made again

_MOVING = (Prim.RESHAPE, Prim.VIEW, Prim.CONCAT, Prim.GATHER)
_PURE = (Prim.CONST, Prim.INDEX, Prim.MAP, Prim.REDUCE, Prim.MATMUL, Prim.NATIVE, *_MOVING)


class Steady:
    """The nodes of a program that are the same in every run, as long as no other step changes a variable."""

    def __init__(self, changing: Container[Slot]) -> None:
        self._changing = changing  # the slots that the program updates
        self._known: dict[Node, bool] = {}

    def __contains__(self, node: Node) -> bool:
        stack = [node]
        while stack:
            x = stack.pop()
            inputs = x.inputs if x not in self._known and self._could_be(x) else ()
            if unknown := [y for y in inputs if y not in self._known]:
                stack += [x, *unknown]
            elif x not in self._known:
                self._known[x] = self._could_be(x) and all(map(self._known.get, inputs))
        return self._known[node]

    def _could_be(self, node: Node) -> bool:
        if node.prim is Prim.INPUT:
            return (slot := fixed_slot(node)) is not None and slot not in self._changing
        if node.prim not in _PURE or node.is_effect or node.when != 1:
            return False
        if node.dtype.hasobject or not isinstance(node.size, int):
            return False
        dims = (*node.indices, *node.conditions) if node.prim is Prim.VIEW else (getattr(node, "element", 0),)
        return all(isinstance(leaf, Axis) for dim in dims for leaf in symbolic.leaves(dim))


def _makings(node: Node) -> list[Node]:
    """It and all that it is computed from, without the guards that they follow."""
    found, stack = {node}, [node]
    while stack:
        new = set(stack.pop().inputs) - found
        found |= new
        stack += new
    return sorted(found, key=lambda x: x.id)


def _place(node: Node) -> Kept:
    nodes, digest = _makings(node), hashlib.sha256()
    numbers = {x: number for number, x in enumerate(nodes)}
    slots = {x: slot.key for x in nodes if (slot := fixed_slot(x))}
    for x in nodes:
        attrs = None if x.prim is Prim.CONST else slots.get(x, x.attrs)
        attrs = (x.routine.name, x.routine.settings, x.batch_rank) if x.prim is Prim.NATIVE else attrs
        digest.update(repr((x.prim, attrs, [numbers[y] for y in x.inputs], x.shape, x.dtype)).encode())
        if x.prim is Prim.CONST:
            digest.update(np.ascontiguousarray(x.value).data)
    return Kept(digest.hexdigest(), symbolic.estimate(node.size) * node.dtype.itemsize, frozenset(slots.values()))


def keep_weights(schedule: Schedule) -> dict[Node, Kept]:
    """Gives the places of the right operands of products that are made from unchanging values alone."""
    products = [task.node for task in schedule.tasks if isinstance(task, Stage) and task.kind is Prim.MATMUL]
    users = {x: node for node in products for x in sources(node)[1:]}
    made = [x for x in users if x in schedule.writers and symbolic.estimate(x.size) >= LEAST_KEPT]
    steady = Steady(schedule.program.updates)
    placed = schedule.leaving | schedule.stacks | schedule.pieces.keys()
    kept = {x: _place(x) for x in made if x in steady and x not in placed and users[x] not in steady}
    skipped: set[Task] = set()
    for task in reversed(schedule.tasks if kept else ()):
        if isinstance(task, Stage) and task.node not in placed:
            readers = schedule.readers.get(task.node, set())
            if task.node in kept or readers and skipped.issuperset(readers):
                task.when = STALE.expr
                skipped.add(task)
    return kept
