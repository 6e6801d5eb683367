"""Lets a variable's new values overwrite the old ones, where every reader of an old one can come first.

A variable may pass through several versions in one plan, as when rows of it are updated in a branch, or updated, read
and updated again. They all share its memory if they can, so the cost follows the rows and not the variable.

Such a write also waits for all checks, guards and host calls, so a plan that fails changes nothing. Any other new
value is made in a temporary buffer, and copied when the plan ends.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from graphjit.compiler.ir.nodes import Node, fixed_slot, storage, versions_of
from graphjit.compiler.ir.predicates import exclude_each_other
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.stages import Schedule, Stage, Task

_LARGE_VARIABLE = 1 << 18  # bytes; a smaller one is copied in about the time that a second plan takes to start


def _followers(starts: Sequence[Task]) -> set[Task]:
    """All that must wait for any of these."""
    found: set[Task] = set()
    stack = list(starts)
    while stack:
        new = stack.pop().followers - found
        found |= new
        stack += new
    return found


def _reads_only_what_it_replaces(stage: Stage, versions: Collection[Node]) -> bool:
    return all(stage.kind is Prim.MAP and index == stage.store_index for node, index in stage.reads if node in versions)


def _kept_version(stage: Stage, versions: Collection[Node]) -> Node | None:
    """The earlier version, if all that the stage does is copy that."""
    copies = stage.kind is Prim.MAP and stage.node.prim in (Prim.SCATTER, Prim.MERGE)
    return storage(stage.source) if copies and storage(stage.source) in versions else None


class _Overwriter:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.commit = schedule, Task(None)
        self.commit.wait_for(schedule.effects)
        schedule.tasks.append(self.commit)

    def stages(self, node: Node) -> list[Stage]:
        return [task for task in self.schedule.writers.get(node, ()) if isinstance(task, Stage)]

    def place(self, slot: Slot, old: Node | None, new: Sequence[Node]) -> bool:
        """Puts these versions in the slot's memory, or changes nothing and says that it cannot."""
        versions = {*new, old} if old is not None else set(new)
        copies = {stage for node in new for stage in self.stages(node) if _kept_version(stage, versions) is not None}
        added: list[tuple[Task, Task]] = []
        if not self._order(old, new, versions, copies, added):
            for task, stage in added:
                task.followers.remove(stage)
                stage.needs.remove(task)
            return False
        self.schedule.homes |= dict.fromkeys(new, slot)
        for stage in copies:
            self._remove(stage)
        return True

    def _order(
        self, old: Node | None, new: Sequence[Node], versions: set[Node], copies: set[Stage],
        added: list[tuple[Task, Task]],
    ) -> bool:  # fmt: skip
        """Makes each write wait for all uses of the memory before it. `added` gets the new edges."""
        readers = self.schedule.readers
        earlier: set[Task] = set() if old is None else readers.get(old, set()) - copies
        writes: list[Stage] = []
        for node in new:
            own = self.stages(node)
            for stage in own:
                if (kept := _kept_version(stage, versions)) is not None:
                    since = writes if kept is old else [x for x in writes if x.node.id > kept.id]
                    if not all(exclude_each_other(x.when, stage.when) for x in since):
                        return False
                    continue
                waits = {x for x in earlier.difference(own) if not exclude_each_other(x.when, stage.when)}
                waits |= {self.commit} if self.commit.needs else set()
                if not _reads_only_what_it_replaces(stage, versions) or not _followers([stage]).isdisjoint(waits):
                    return False
                added += [(task, stage) for task in waits - stage.needs]
                stage.wait_for(waits)
            fresh = [stage for stage in own if stage not in copies]
            if any(stage.when == 1 for stage in fresh):  # it stands for all that it has waited for
                earlier.clear()
            writes += fresh
            earlier |= {*fresh, *readers.get(node, set()) - copies}
        return True

    def _remove(self, stage: Stage) -> None:
        for task in stage.needs:
            task.followers.remove(stage)
        for task in stage.followers:
            task.needs.remove(stage)
            task.wait_for(stage.needs)
        for node, _ in stage.reads:
            self.schedule.readers[node].discard(stage)
        self.schedule.writers[stage.node].remove(stage)
        self.schedule.tasks.remove(stage)

    def late_effects(self, versions: Sequence[Node]) -> list[Node]:
        """The checks and other effects that need one of these, and so cannot come before it."""
        tasks = _followers([stage for node in versions for stage in self.stages(node)])
        return [task.node for task in tasks if task.node is not None and task.node.is_effect]


def update_in_place(schedule: Schedule) -> list[Node]:
    """Gives the effects for whose sake a large variable has to be copied, though only some rows of it change."""
    program, overwriter = schedule.program, _Overwriter(schedule)
    old_values = {fixed_slot(node): node for node in program.inputs}
    obstacles = []
    for slot, value in program.updates.items():
        last, old = storage(value), old_values.get(slot)
        if slot.is_resizable or not overwriter.stages(last) or last in schedule.homes:
            continue
        # A version that is a result too must last until the plan ends.
        steps = versions_of(last, lambda x: x not in schedule.leaving and x not in schedule.homes)
        new = [node for node in steps if node in schedule.stored]
        by_rows = any(node.prim is Prim.SCATTER for node in new)
        if by_rows and overwriter.place(slot, old, new):
            continue
        if by_rows and slot.nbytes >= _LARGE_VARIABLE:
            obstacles += overwriter.late_effects(new)
        overwriter.place(slot, old, [last])
    return obstacles
