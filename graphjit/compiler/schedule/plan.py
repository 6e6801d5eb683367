"""The plan level: launches, host calls and guards in running order, and the memory of every value that has any."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from graphjit.compiler.ir.nodes import Node, storage
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.memory import InStore, Kept, Region
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.stages import Piece

# Where a kernel's output lives; a number is that of a result.
Place: TypeAlias = Slot | int | Region | Piece | InStore | Kept


@dataclass
class Plan:
    program: Program
    guards: list[Node]  # on the inputs' sizes; they come first
    steps: list[Launch | Node]
    results: list[Node]  # the fetches, then the new values of resizable slots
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
        if isinstance(place, InStore | Kept):
            return f"%{node.id} ({'kept' if isinstance(place, Kept) else 'in the store'})"
        if place is not None:
            return f"result {place}" if isinstance(place, int) else str(place)
        return str(node.source) if node.prim is Prim.INPUT else f"{node.prim.name.lower()} %{node.id}"

    def __str__(self) -> str:
        return self._text({launch: number for number, (launch, _) in enumerate(self.launches())})

    def _text(self, numbers: dict[Launch, int]) -> str:
        lines = [f"guard {guard.condition}" for guard in self.guards]
        for step in self.steps:
            condition = "" if step.when == 1 else f" if {step.when}"
            if isinstance(step, Launch):
                lines.append(f"kernel {numbers[step]}({', '.join(map(self.describe, step.arguments))}){condition}")
            elif step in self.bodies:
                lines.append(f"%{step.id} = loop {step.loop.heading}{condition}:")
                lines.append(textwrap.indent(self.bodies[step]._text(numbers), "    "))
            else:
                lines.append(repr(step))
        return "\n".join(lines)


def results_of(program: Program) -> list[Node]:
    """The values that a plan gives in new arrays."""
    return [*program.outputs, *[node for slot, node in program.updates.items() if slot.is_resizable]]


def touched(step: Launch | Node) -> list[Node]:
    return step.arguments if isinstance(step, Launch) else [storage(x) for x in step.inputs]
