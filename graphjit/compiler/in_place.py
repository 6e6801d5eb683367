"""Lets a variable's new value overwrite the old one, where every reader of the old one can come first.

Such a write also waits for all checks, guards and host calls, so a step that fails changes nothing. Any other new
value is made in a temporary buffer, and copied when the step ends.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from graphjit.compiler.nodes import Node, Prim, fixed_slot, storage
from graphjit.compiler.stages import Schedule, Stage, Task


def _reaches(starts: Sequence[Task], goals: Collection[Task]) -> bool:
    seen, stack = set(starts), list(starts)
    while stack:
        for follower in stack.pop().followers:
            if follower in goals:
                return True
            if follower not in seen:
                seen.add(follower)
                stack.append(follower)
    return False


def _reads_only_what_it_replaces(stage: Stage, old: Node | None) -> bool:
    return all(stage.kind is Prim.MAP and index == stage.store_index for node, index in stage.reads if node is old)


def update_in_place(schedule: Schedule) -> None:
    program = schedule.program
    old_values = {fixed_slot(node): node for node in program.inputs}
    commit = Task(None)
    commit.wait_for(schedule.effects)
    schedule.tasks.append(commit)
    for slot, value in program.updates.items():
        node, old = storage(value), old_values.get(slot)
        stages = [task for task in schedule.writers.get(node, ()) if isinstance(task, Stage)]
        if slot.loose or not stages or node in schedule.homes:
            continue
        readers = set() if old is None else schedule.readers.get(old, set()) - set(stages)
        if not all(_reads_only_what_it_replaces(stage, old) for stage in stages) or _reaches(
            stages, readers | {commit}
        ):
            continue
        schedule.homes[node] = slot
        for stage in stages:
            if stage.kind is Prim.MAP and node.prim in (Prim.SCATTER, Prim.MERGE) and storage(stage.source) is old:
                _remove(schedule, stage)  # what stays needs no copy
            else:
                stage.wait_for([*readers, commit] if commit.needs else readers)


def _remove(schedule: Schedule, stage: Stage) -> None:
    for task in stage.needs:
        task.followers.remove(stage)
    for task in stage.followers:
        task.needs.remove(stage)
    for node, _ in stage.reads:
        schedule.readers[node].discard(stage)
    schedule.writers[stage.node].remove(stage)
    schedule.tasks.remove(stage)
