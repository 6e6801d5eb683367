"""The passes that turn a program into a plan: they order its work, group it into kernels, and give it memory."""

from __future__ import annotations

from dataclasses import dataclass, field

from graphjit.compiler.ir.nodes import Node, is_asynchronous, storage
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.schedule import fusion, keeping, memory, nests
from graphjit.compiler.schedule.in_place import update_in_place
from graphjit.compiler.schedule.memory import InStore, Kept
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Place, Plan, results_of, touched
from graphjit.compiler.schedule.stages import Schedule, Stage


@dataclass
class Draft:
    """A plan in the making, for a program or for the body of one of its loops."""

    schedule: Schedule
    bodies: dict[Node, Draft]
    is_body: bool
    obstacles: list[Node] = field(default_factory=list)
    kept: dict[Node, Kept] = field(default_factory=dict)
    groups: list[fusion.Group] | None = None
    refusals: list[tuple[Node, Node, str]] = field(default_factory=list)
    fills_stores: bool = False
    shares_memory: bool = False

    @staticmethod
    def of(program: Program, is_body: bool = False) -> Draft:
        loops = [node for node in program.effects if node.prim is Prim.LOOP]
        return Draft(Schedule(program), {node: Draft.of(node.loop.body, True) for node in loops}, is_body)

    def with_bodies(self) -> list[Draft]:
        return [self, *[inner for body in self.bodies.values() for inner in body.with_bodies()]]


def place_updates(draft: Draft) -> None:
    """Has kernels write the new values of variables over the old ones."""
    draft.obstacles = update_in_place(draft.schedule)


def keep_weights(draft: Draft) -> None:
    if not draft.is_body:
        draft.kept = keeping.keep_weights(draft.schedule)


def group_stages(draft: Draft) -> None:
    draft.groups, draft.refusals = fusion.fuse(draft.schedule)


def fill_stores(draft: Draft) -> None:
    """Has kernels make the elements of lists in the stores that will keep them."""
    draft.fills_stores = True


def share_memory(draft: Draft) -> None:
    """Lets temporaries whose lives do not overlap have one region."""
    draft.shares_memory = True


def finish(draft: Draft) -> Plan:
    """Builds the kernels, and decides where each value lives."""
    schedule, program = draft.schedule, draft.schedule.program
    groups = fusion.one_step_each(schedule) if draft.groups is None else draft.groups
    results = results_of(program)
    leaving = schedule.leaving | schedule.homes.keys()
    steps = [nests.build(group, schedule, leaving) if group.stages else group.task.node for group in groups]

    computed = {task.node for task in schedule.tasks if isinstance(task, Stage) and task.kind is not Prim.CHECK}
    computed |= schedule.stacks
    places: dict[Node, Place] = {**schedule.homes, **draft.kept}
    for number, node in enumerate(results):
        # A reshape may use sizes that are not known until after its input is written.
        if storage(node) in computed and node.after is storage(node).after:
            places.setdefault(storage(node), number)
    ready = [step for step in steps if step is not None]
    places |= schedule.pieces
    for node in program.effects if draft.fills_stores else ():
        if node.prim is Prim.PUT and (value := storage(node.inputs[0])) in computed:
            together = all(task.when == node.when for task in schedule.writers[value])
            if together and value not in schedule.stacks:
                places.setdefault(value, InStore(node.list_id.home))
    wholes = [[schedule.pieces[x].whole if x in schedule.pieces else x for x in touched(step)] for step in ready]
    sent = {x for step, nodes in zip(ready, wholes) if isinstance(step, Node) and is_asynchronous(step) for x in nodes}
    temporaries = [{x: None for x in nodes if x in computed and x not in places} for nodes in wholes]
    lasting = leaving | sent  # an asynchronous call reads its inputs while later steps run

    def may_overwrite(number: int, old: Node, new: Node) -> bool:
        step = ready[number]
        if not isinstance(step, Launch) or len(schedule.writers[new]) > 1 or old in schedule.stacks:
            return False
        buffers = dict(zip(step.arguments, step.kernel.arguments))
        return old in buffers and new in buffers and step.kernel.may_overwrite(buffers[old], buffers[new])

    if draft.shares_memory:
        places |= memory.allocate(temporaries, lasting, may_overwrite)
    else:
        places |= memory.allocate_apart(temporaries)
    ready = [step for step in ready if isinstance(step, Launch) or step not in schedule.stacks]
    bodies = {node: finish(body) for node, body in draft.bodies.items()}
    return Plan(program, schedule.entry_guards, ready, results, places, draft.refusals, bodies, draft.obstacles)
