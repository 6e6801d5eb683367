"""Cuts a program into tasks with the order they must keep: one stage for each loop, and one task for each effect."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphjit.compiler.ir.nodes import Node, fixed_slot, is_asynchronous, is_call, storage
from graphjit.compiler.ir.predicates import all_of
from graphjit.compiler.ir.primitives import PRODUCTS, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.expressions import Expressions
from graphjit.compiler.schedule.materialization import materialize, on_host
from graphjit.compiler.schedule.operands import sources
from graphjit.kernels import loops, symbolic
from graphjit.kernels.loops import Scalar
from graphjit.kernels.symbolic import Dim, Shape, flatten

_MANY_PIECES = 6  # fewer may be better off fused with the concatenation's users


class Task:
    """Something that the plan does. As it stands: a host call, a loop, or any other effect but a check."""

    def __init__(self, node: Node | None) -> None:
        self.node = node
        self.when: Dim = 1 if node is None else node.when
        self.needs: set[Task] = set()
        self.followers: set[Task] = set()
        self.number = 0  # its place in an order that respects `needs`
        # Each stored node that it reads, with the flat index, or None for any part of it.
        self.reads: list[tuple[Node, Dim | None]] = []

    def wait_for(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task is not self:
                self.needs.add(task)
                task.followers.add(self)


class Piece(NamedTuple):
    """The place of a value that is made where a concatenation wants it, and so needs no copy."""

    whole: Node
    start: Dim  # in elements


class Write(NamedTuple):
    flat: Dim
    value: Scalar
    mask: Scalar | None = None


class Stage(Task):
    """One loop over `keep + span` that makes all or part of `node`. Positions of `keep` are independent.

    `kind` is the primitive that shapes the loop: MAP for every elementwise one, which copies `source` to `node`.
    """

    node: Node

    def __init__(self, node: Node, kind: Prim, source: Node, stored: set[Node], offset: Dim = 0) -> None:
        super().__init__(node)
        self.kind, self.source, self.offset = kind, source, offset
        self.along: tuple[int, ...] = ()  # the axes of the input that `span` walks
        self.keep: Shape = source.shape
        self.span: Shape = ()
        if kind in (Prim.REDUCE, Prim.SCAN):
            shape = source.inputs[0].shape
            self.along = source.axes if kind is Prim.REDUCE else (source.axis,)
            self.keep = tuple(size for k, size in enumerate(shape) if k not in self.along)
            self.span = tuple(shape[k] for k in self.along)
        elif kind is Prim.SCATTER:
            self.keep, self.span = (), source.inputs[2].shape
        elif kind is Prim.CHECK:
            self.keep = source.inputs[0].shape
        self.extents = self.keep + self.span
        self.axes = symbolic.axes_of(self.extents, "a")
        self.position = self.store_index = flatten(self.axes, self.extents)
        self.indices: list[Dim] = []
        self.cost = 1
        self.nodes = [source, node]
        self._analyse(stored)

    def _analyse(self, stored: set[Node]) -> None:
        if self.kind is Prim.NATIVE:
            self.reads += [(storage(x), None) for x in self.node.inputs]
            return
        if self.kind is Prim.MATMUL:
            for x, source in zip(self.node.inputs, sources(self.node)):
                self.reads.append((source, None))
                while x is not source:
                    self.nodes.append(x)
                    x = x.inputs[0]
            return

        def load(node: Node, index: Dim, mask: Scalar | None) -> Scalar:
            self.reads.append((node, index))
            return expressions.scalar("load", [mask] if mask else [], (node, index), node.dtype)

        expressions = Expressions(stored, load)
        write = self.evaluate(expressions, self.axes)
        values = loops.in_order([write.value, *([write.mask] if write.mask else [])])
        self.store_index = write.flat
        self.indices = [write.flat, *[value.index for value in values]]
        self.cost += sum(loops.cost(value.op) + (value.op == "load") for value in values)
        self.nodes += expressions.inlined

    def evaluate(self, expressions: Expressions, index: Sequence[Dim]) -> Write:
        """What the loop's body writes, or for a reduction contributes, at this position."""
        node, source, index = self.node, self.source, list(index)
        if self.kind is Prim.MAP:
            if source is node:
                return Write(flatten(index, node.shape), expressions.compute(node, index))
            value = expressions.element(source, index)
            if node.prim is Prim.CONCAT:
                index[node.axis] += self.offset
            return Write(flatten(index, (source if node.prim is Prim.MERGE else node).shape), value)
        if self.kind is Prim.CHECK:
            return Write(0, expressions.element(source.inputs[0], index))
        if self.kind is Prim.SCATTER:
            _, indices, rows = source.inputs
            row, valid = expressions.lookup(expressions.element(indices, index[:1]), node.shape[0])
            return Write(flatten([row, *index[1:]], node.shape), expressions.element(rows, index), valid)
        x, kept, walked = source.inputs[0], iter(index[: len(self.keep)]), iter(index[len(self.keep) :])
        place = [next(walked if k in self.along else kept) for k in range(x.rank)]
        target = flatten(index, self.keep) if self.kind is Prim.REDUCE else flatten(place, node.shape)
        return Write(target, expressions.element(x, place))


def _stages_of(node: Node, stored: set[Node]) -> list[Stage]:
    if node.prim is Prim.CONCAT:
        return [Stage(node, Prim.MAP, piece, stored, start) for piece, start in zip(node.inputs, node.starts)]
    if node.prim is Prim.MERGE:
        stages = [Stage(node, Prim.MAP, side, stored) for side in node.inputs]
        for stage, chosen in zip(stages, node.predicates):
            stage.when = all_of([stage.when, chosen])
        return stages
    if node.prim is Prim.SCATTER:
        chain = [node]
        while chain[-1].inputs[0].prim is Prim.SCATTER and chain[-1].inputs[0] not in stored:
            chain.append(chain[-1].inputs[0])
        stages = [Stage(node, Prim.MAP, chain[-1].inputs[0], stored)]
        for scatter in reversed(chain):
            stages.append(Stage(node, Prim.SCATTER, scatter, stored))
            stages[-1].wait_for([stages[-2]])
        return stages
    if node.prim in PRODUCTS:
        return [Stage(node, Prim.MATMUL, node, stored)]
    own_loop = node.prim in (Prim.REDUCE, Prim.SCAN, Prim.NATIVE, Prim.CHECK)
    return [Stage(node, node.prim if own_loop else Prim.MAP, node, stored)]


class Schedule:
    """The tasks of a program. `homes` has the values that are written straight into their variable."""

    def __init__(self, program: Program) -> None:
        self.program = program
        nodes = program.live_nodes()
        self.stored = materialize(program, nodes)
        self.tasks: list[Task] = []
        self.writers: dict[Node, list[Task]] = {}
        self.readers: dict[Node, set[Task]] = {}
        self.homes: dict[Node, Slot] = {}
        self.pieces: dict[Node, Piece] = {}
        self.stacks: set[Node] = set()  # the concatenations that have such pieces
        self.leaving = {storage(node) for node in (*program.outputs, *program.updates.values())}
        self._sent = {storage(node.inputs[0]) for node in program.effects if is_asynchronous(node)}
        self.entry_guards = [
            node for node in program.effects if node.prim is Prim.GUARD and not program.is_barrier(node)
        ]
        self.effects: list[Task] = []
        skipped = set(self.entry_guards)
        for node in nodes:
            if node.prim is Prim.RESULT:
                self.writers[node] = self.writers[node.inputs[0]]
            elif on_host(node) or node.is_effect and node.prim is not Prim.CHECK and node not in skipped:
                task = Task(node)
                task.reads = [(x if x.dtype.hasobject else storage(x), None) for x in node.inputs]
                self._add(node, [task])
            elif node in self.stored and node.prim not in (Prim.INPUT, Prim.CONST):
                stages = _stages_of(node, self.stored)
                self._add(node, self._stack(node, stages) if node.prim is Prim.CONCAT else stages)

    def _stack(self, whole: Node, stages: list[Stage]) -> Sequence[Task]:
        """Replaces the copies of pieces that are stored anyway by one task that only waits for them."""
        early = symbolic.leaves(whole.size) <= self.program.input_symbols
        stacked = symbolic.product(whole.shape[: whole.axis]) == 1
        few = len(stages) < _MANY_PIECES and whole not in self._sent
        if few or not stacked or whole.when != 1 or whole in self.leaving:
            return stages
        ready, copies = Task(whole), []
        for stage in stages:
            piece = storage(stage.source)
            made = piece.when == 1 and all(isinstance(task, Stage) for task in self.writers.get(piece, [None]))
            if (
                made
                and piece not in self.pieces
                and piece not in self.leaving
                and (early or piece.after is whole.after)
            ):
                self.pieces[piece] = Piece(whole, stage.offset * symbolic.product(whole.shape[whole.axis + 1 :]))
                self.stacks.add(whole)
                ready.reads.append((piece, None))
            else:
                copies.append(stage)
        return [*copies, ready] if ready.reads else copies

    def _add(self, node: Node, tasks: Sequence[Task]) -> None:
        for task in tasks:
            for source, _ in task.reads:
                task.wait_for(self.writers.get(source, ()))
                self.readers.setdefault(source, set()).add(task)
            if node.after is not None:
                task.wait_for(self.writers[node.after])
        self.writers[node] = list(tasks)
        self.tasks += tasks
        if is_call(node) or node.prim is Prim.LOOP:
            # It must not happen if an earlier effect fails, and it stands for them from now on.
            tasks[0].wait_for(self.effects)
            self.effects = []
        if node.is_effect:
            self.effects += tasks

    def memory(self, node: Node) -> Node | Slot:
        """Equal for nodes that share their memory: a variable's old value and one that overwrites it."""
        return self.homes.get(node) or fixed_slot(node) or node

    def _asynchronous_first(self) -> list[Task]:
        """The tasks, with each asynchronous call straight after what it needs, so that it works while the rest run."""
        turns: dict[Task, int] = {}
        for turn, start in enumerate(x for x in self.tasks if x.node is not None and is_asynchronous(x.node)):
            stack = [start]
            while stack:
                if (task := stack.pop()) not in turns:
                    turns[task] = turn
                    stack += task.needs
        return sorted(self.tasks, key=lambda task: turns.get(task, len(self.tasks)))

    def number(self) -> None:
        """Orders the tasks, staying as close to the program's own order as their needs allow."""
        self.tasks = self._asynchronous_first()
        places = {task: place for place, task in enumerate(self.tasks)}
        waiting = {task: len(task.needs) for task in self.tasks}
        ready = [places[task] for task in self.tasks if not task.needs]
        ordered: list[Task] = []
        while ready:
            task = self.tasks[heapq.heappop(ready)]
            task.number = len(ordered)
            ordered.append(task)
            for follower in task.followers:
                waiting[follower] -= 1
                if not waiting[follower]:
                    heapq.heappush(ready, places[follower])
        assert len(ordered) == len(self.tasks), "the tasks form a cycle"
        self.tasks = ordered
