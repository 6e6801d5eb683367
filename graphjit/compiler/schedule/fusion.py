"""Groups stages into kernels.

Stages can share a kernel if each can be cut into the same number of rows, and whatever one of them writes is touched
by the others only within the same row. That one rule covers elementwise chains (a row is an element), softmax and
layer norm (a row is a row), and the epilogue of a matrix product. Producers join their consumers first, the largest
first, since that saves a write and a read; then siblings that read the same memory join.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.stages import Schedule, Stage, Task
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, estimate, product

_ALONE = (Prim.SCAN, Prim.SCATTER, Prim.NATIVE)
_MOST_STAGES, _MOST_COST = 64, 1200  # compile time grows faster than a kernel's length
_MOST_DETOUR = 500  # groups to search for a path between two; it keeps the whole pass linear
_WIDEST_PRODUCT_ROW = 256  # columns; whole rows of the result must fit a block in cache
_ENOUGH_ROWS = 16  # to keep threads busy
_SERIAL_WORK = 1 << 17  # that is not worth sharing anyway
_LARGE_BATCH = 4096  # what an unknown size is taken for when parallelism is at stake
_TINY = 256
_MOST_UNKNOWN_LENGTHS = 4
_LEAST_GAP = 1e-6  # between two places; floats tell those apart in any program that fits in memory
_ORDER = operator.attrgetter("place", "number")


def split_at(stage: Stage, rows: Dim) -> int | None:
    """How many of the stage's leading axes make up that many rows."""
    lengths = [len(stage.keep)] if stage.span else range(len(stage.keep), -1, -1)
    return next((length for length in lengths if product(stage.keep[:length]) == rows), None)


class Group:
    """The tasks of one step of the plan: the stages of a kernel, or any other single task."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.stages = [task] if isinstance(task, Stage) else []
        self.rows: Dim = product(task.keep) if isinstance(task, Stage) else 1
        self.needs: set[Group] = set()
        self.followers: set[Group] = set()
        self.number = task.number
        self.place: float = task.number  # grows along every edge

    @property
    def product(self) -> Stage | None:
        return next((stage for stage in self.stages if stage.kind is Prim.MATMUL), None)


def _work(stages: Iterable[Stage]) -> int:
    return sum(stage.cost * estimate(product(stage.extents), _LARGE_BATCH) for stage in stages)


def _has_many_unknown_lengths(node: Node) -> bool:
    """Fused, such pieces would be as many loops in a row, which take long to compile and run on one thread."""
    lengths = {x.shape[node.axis] for x in node.inputs} if node.prim is Prim.CONCAT else ()
    return sum(not isinstance(length, int) for length in lengths) > _MOST_UNKNOWN_LENGTHS


class _Fuser:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.groups = {task: Group(task) for task in schedule.tasks}
        for task, group in self.groups.items():
            group.needs = {self.groups[other] for other in task.needs}
            group.followers = {self.groups[other] for other in task.followers}
        self._ragged = set(filter(_has_many_unknown_lengths, schedule.writers))
        self._straying: dict[tuple[Stage, Dim], set[Node | Slot] | None] = {}

    def straying(self, stage: Stage, rows: Dim) -> set[Node | Slot] | None:
        """The memory that the stage may touch outside its own row; None if it has no such rows."""
        if (stage, rows) not in self._straying:
            self._straying[stage, rows] = self._find_straying(stage, rows)
        return self._straying[stage, rows]

    def _find_straying(self, stage: Stage, rows: Dim) -> set[Node | Slot] | None:
        length = split_at(stage, rows)
        if length is None:
            return None
        row, schedule = symbolic.flatten(stage.axes[:length], stage.keep), self.schedule
        straying = set()
        for node, index in [*stage.reads, *[(stage.node, stage.store_index)] * (stage.kind is not Prim.CHECK)]:
            if node in schedule.writers or isinstance(schedule.memory(node), Slot):
                width = symbolic.exact_quotient(node.size, rows)
                if index is None or rows != 1 and (width is None or symbolic.floordiv(index, width) != row):
                    straying.add(schedule.memory(node))
        return straying

    def _candidate_rows(self, stages: list[Stage]) -> list[Dim]:
        """From the finest to the coarsest."""
        reduced = list({product(stage.keep): None for stage in stages if stage.kind is Prim.REDUCE})
        shape = next((stage.keep for stage in stages if stage.kind is Prim.MATMUL), None)
        if shape is None:
            keep = stages[0].keep
            return reduced[:1] or list({product(keep[:length]): None for length in range(len(keep), -1, -1)})
        narrow = isinstance(shape[-1], int) and shape[-1] <= _WIDEST_PRODUCT_ROW
        alike = not reduced and all(product(stage.keep) == product(shape) for stage in stages)
        return [product(shape)] * alike + [product(shape[:-1])] * narrow

    def _common_rows(self, a: Group, b: Group) -> Dim | str:
        """The rows of the two together, or the reason why there are none."""
        if not a.stages or not b.stages or any(group.stages[0].kind in _ALONE for group in (a, b)):
            return "a scan, scatter, sort or host call runs by itself"
        if a.task.when != b.task.when:
            return "they are in different branches"
        if not self._ragged.isdisjoint(group.task.node for group in (a, b)):
            return "the pieces of a long concatenation share their code instead"
        if a.product and b.product:
            return "a kernel has one matrix product"
        stages = a.stages + b.stages
        if len(stages) > _MOST_STAGES or sum(stage.cost for stage in stages) > _MOST_COST:
            return "the kernel would be too long"
        written = {self.schedule.memory(stage.node) for stage in stages}
        reason = "their loops have no rows in common"
        for rows in self._candidate_rows(stages):
            straying = [self.straying(stage, rows) for stage in stages]
            if any(memory is None for memory in straying):
                continue
            if not all(written.isdisjoint(memory) for memory in straying if memory):
                reason = "a row would need the results of other rows"
                continue
            coarsened = [stage for group in (a, b) if group.rows != rows for stage in group.stages]
            if estimate(rows, _LARGE_BATCH) < _ENOUGH_ROWS and _work(coarsened) > _SERIAL_WORK:
                return "too few rows would be left for threads to share"
            return rows
        return reason

    def _between(self, first: Group, last: Group) -> list[Group] | None:
        """What follows `first` but is placed before `last`; None if `last` needs any of it, or it is too much."""
        found = {group: None for group in first.followers if group is not last and group.place <= last.place}
        stack = list(found)
        while stack:
            for follower in stack.pop().followers:
                if follower is last or len(found) > _MOST_DETOUR:
                    return None
                if follower.place <= last.place and follower not in found:
                    found[follower] = None
                    stack.append(follower)
        return sorted(found, key=_ORDER)

    def join(self, one: Task, other: Task) -> str | None:
        """Puts two tasks in one kernel, or says why not."""
        first, last = sorted((self.groups[one], self.groups[other]), key=_ORDER)
        if first is last:
            return None
        rows = self._common_rows(first, last)
        if isinstance(rows, str):
            return rows
        between = self._between(first, last)
        if between is None:
            return "another step must run between them"
        if between:
            self._move_after(last, between)
        self._absorb(last, first)
        last.rows = rows
        return None

    def _move_after(self, last: Group, groups: list[Group]) -> None:
        """They keep their order, and still come before all that follows them."""
        beyond = [x.place for group in groups for x in group.followers if x.place > last.place]
        gap = (min([last.place + 1, *beyond]) - last.place) / (len(groups) + 1)
        if gap < _LEAST_GAP:
            places = {place: rank for rank, place in enumerate(sorted({x.place for x in self.groups.values()}))}
            for group in set(self.groups.values()):
                group.place = places[group.place]
            gap = 1 / (len(groups) + 1)
        for count, group in enumerate(groups, 1):
            group.place = last.place + gap * count

    def _absorb(self, group: Group, other: Group) -> None:
        for need in other.needs:
            need.followers.remove(other)
            need.followers.add(group)
        for follower in other.followers:
            follower.needs.remove(other)
            follower.needs.add(group)
        group.needs = (group.needs | other.needs) - {group}
        group.followers = (group.followers | other.followers) - {group}
        group.stages = sorted(group.stages + other.stages, key=lambda stage: stage.number)
        self.groups.update(dict.fromkeys(other.stages, group))

    def join_siblings(self, tasks: Iterable[Task]) -> None:
        stages = [task for task in tasks if isinstance(task, Stage) and not self.groups[task].product]
        last: dict[Dim, Stage] = {}  # in each branch
        for stage in sorted(stages, key=lambda stage: stage.number):
            self.join(last.get(stage.when, stage), stage)
            last[stage.when] = stage


def one_step_each(schedule: Schedule) -> list[Group]:
    """The plan's steps in running order, without fusion."""
    schedule.number()
    return [Group(task) for task in sorted(schedule.tasks, key=lambda task: task.number) if task.node is not None]


def fuse(schedule: Schedule) -> tuple[list[Group], list[tuple[Node, Node, str]]]:
    """The plan's steps in running order, and (producer, consumer, reason) for each fusion that was refused."""
    schedule.number()
    fuser = _Fuser(schedule)
    stages = [task for task in schedule.tasks if isinstance(task, Stage)]
    refused = []
    for stage in stages:
        for node in sorted({node: None for node, _ in stage.reads}, key=lambda node: -estimate(node.size)):
            for writer in schedule.writers.get(node, ()):
                if reason := fuser.join(writer, stage):
                    refused.append((writer, stage, node, reason))
    for node, writers in schedule.writers.items():
        if node.prim is Prim.CONCAT:
            fuser.join_siblings(writers)
    for node, readers in schedule.readers.items():
        fuser.join_siblings(x for x in readers if isinstance(x, Stage) and product(x.extents) == node.size)
    # Counters and other scraps: a launch costs little, but each kernel takes milliseconds to compile.
    fuser.join_siblings(stage for stage in stages if _work(fuser.groups[stage].stages) <= _TINY)

    groups = sorted(set(fuser.groups.values()), key=_ORDER)
    refusals = [(node, b.node, why) for a, b, node, why in refused if fuser.groups[a] is not fuser.groups[b]]
    return [group for group in groups if group.task.node is not None], list(dict.fromkeys(refusals))
