"""The plan level: launches, host calls and guards in running order, and the memory of every value that has any."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from graphjit.compiler import memory, nests, nodes
from graphjit.compiler.expansion import expand
from graphjit.compiler.fusion import fuse
from graphjit.compiler.in_place import update_in_place
from graphjit.compiler.loop_sums import sum_after_loops
from graphjit.compiler.memory import InStore, Region
from graphjit.compiler.nests import Launch
from graphjit.compiler.nodes import Node, Prim, Program, Slot, collective_of, storage
from graphjit.compiler.products import PanelWidth
from graphjit.compiler.row_blocks import cut_into_blocks
from graphjit.compiler.stages import Piece, Schedule, Stage
from graphjit.kernels import loops

# Where a kernel's output lives; a number is that of a result.
Place: TypeAlias = Slot | int | Region | Piece | InStore


@dataclass
class Plan:
    program: Program
    guards: list[Node]  # on the inputs' sizes; they come first
    steps: list[Launch | Node]
    results: list[Node]  # the fetches, then the new values of loose slots
    places: dict[Node, Place]
    refusals: list[tuple[Node, Node, str]]
    bodies: dict[Node, Plan]  # of its loops; their results are the next values of their parameters
    obstacles: list[Node]  # effects that need updated rows of a large variable, which must therefore be copied

    def launches(self) -> Iterator[tuple[Launch, Plan]]:
        """With those of its loops, each once, and with the plan that it belongs to."""
        for step in self.steps:
            if isinstance(step, Launch):
                yield step, self
            elif step in self.bodies:
                yield from self.bodies[step].launches()

    def describe(self, node: Node) -> str:
        place = self.places.get(node)
        if isinstance(place, Region):
            return f"%{node.id} ({place.size} bytes)"
        if isinstance(place, Piece):
            return f"%{node.id} (within %{place.whole.id})"
        if isinstance(place, InStore):
            return f"%{node.id} (in the store)"
        if place is not None:
            return f"result {place}" if isinstance(place, int) else str(place)
        return str(node.attrs[0]) if node.prim is Prim.INPUT else f"{node.prim.name.lower()} %{node.id}"

    def __str__(self) -> str:
        return self._text({launch: number for number, (launch, _) in enumerate(self.launches())})

    def _text(self, numbers: dict[Launch, int]) -> str:
        lines = [f"guard {guard.attrs[0]}" for guard in self.guards]
        for step in self.steps:
            condition = "" if step.when == 1 else f" if {step.when}"
            if isinstance(step, Launch):
                lines.append(f"kernel {numbers[step]}({', '.join(map(self.describe, step.arguments))}){condition}")
            elif step in self.bodies:
                lines.append(f"%{step.id} = loop {step.attrs[0].heading}{condition}:")
                lines.append(textwrap.indent(self.bodies[step]._text(numbers), "    "))
            else:
                lines.append(repr(step))
        return "\n".join(lines)


def touched(step: Launch | Node) -> list[Node]:
    return step.arguments if isinstance(step, Launch) else [storage(x) for x in step.inputs]


def make_plan(program: Program, panel_width: PanelWidth = None) -> Plan:
    """Every pass after lowering, in order."""
    on_cpu = panel_width is not None
    return _schedule(expand(cut_into_blocks(sum_after_loops(program)) if on_cpu else program, panel_width), on_cpu)


def _schedule(program: Program, on_cpu: bool) -> Plan:
    schedule = Schedule(program)
    obstacles = update_in_place(schedule)
    groups, refusals = fuse(schedule)

    results = [*program.outputs, *[node for slot, node in program.updates.items() if slot.loose]]
    leaving = schedule.leaving | schedule.homes.keys()
    steps = [nests.build(group, schedule, leaving) if group.stages else group.task.node for group in groups]

    computed = {task.node for task in schedule.tasks if isinstance(task, Stage) and task.kind is not Prim.CHECK}
    computed |= schedule.stacks
    places: dict[Node, Place] = dict(schedule.homes)
    for number, node in enumerate(results):
        # A reshape may use sizes that are not known until after its input is written.
        if storage(node) in computed and node.after is storage(node).after:
            places.setdefault(storage(node), number)
    ready = [step for step in steps if step is not None]
    places |= schedule.pieces
    for node in program.effects if on_cpu else ():
        if node.prim is Prim.PUT and (value := storage(node.inputs[0])) in computed:
            together = all(task.when == node.when for task in schedule.writers[value])
            if together and value not in schedule.stacks:
                places.setdefault(value, InStore(node.attrs[0].home))
    wholes = [[schedule.pieces[x].whole if x in schedule.pieces else x for x in touched(step)] for step in ready]
    sent = {x for step, nodes in zip(ready, wholes) if isinstance(step, Node) and collective_of(step) for x in nodes}
    places |= memory.allocate(  # MPI reads what it sends while later steps run
        [{x: None for x in nodes if x in computed and x not in places} for nodes in wholes], leaving | sent
    )
    ready = [step for step in ready if isinstance(step, Launch) or step not in schedule.stacks]
    bodies = {node: _schedule(node.attrs[0].body, on_cpu) for node in program.effects if node.prim is Prim.LOOP}
    return Plan(program, schedule.entry_guards, ready, results, places, refusals, bodies, obstacles)


def verify(plan: Plan) -> None:
    """Raises AssertionError unless each level is well formed, and each region holds the value that is read from it."""
    nodes.verify(plan.program)
    _verify_steps(plan)


def _verify_steps(plan: Plan) -> None:
    for body in plan.bodies.values():
        _verify_steps(body)
    holders: dict[Region, Node] = {}
    for step in plan.steps:
        written = set()
        if isinstance(step, Launch):
            loops.verify(step.kernel)
            written = {node for node, buffer in zip(step.arguments, step.kernel.arguments) if buffer.written}
        wholes = {x: piece.whole if isinstance(piece := plan.places.get(x), Piece) else x for x in touched(step)}
        written = {wholes[x] for x in written}
        regions = {node: place for node in wholes.values() if isinstance(place := plan.places.get(node), Region)}
        holders |= {region: node for node, region in regions.items() if node in written}
        for node, region in regions.items():
            assert holders.get(region) is node, f"%{node.id} is not in its region in\n{plan}"
