"""What there is to draw of a step: a box for each thing that runs, enters or leaves, and edges for the memory between.

Edges follow the plan and not the graph, as an op may be in several kernels or in none. They always lead from an
earlier box of a scene to a later one: a variable's new value is a box of its own, and so is a whole loop.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from graphjit.compiler.ir.nodes import Node, ops_of
from graphjit.compiler.ir.primitives import Blocks, ListId, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Feed, Slot
from graphjit.compiler.lowering.pruning import Signature
from graphjit.compiler.schedule.materialization import on_host
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Plan
from graphjit.graph import Operation
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim
from graphjit.runtime.explain import text
from graphjit.runtime.explain.outcomes import Outcome, Role, computes

_PLAN_STEPS = {Prim.PUT: "list write", Prim.GET: "list read", Prim.SIZE_OF: "reads a size or flag"}


@dataclass(eq=False)
class Box:
    id: str
    kind: str  # kernel, loop, host, numpy, plan, feed, variable, update or fetch
    title: str
    caption: str
    ops: list[Operation]
    when: Dim = 1
    launch: Launch | None = None
    plan: Plan | None = None  # that the launch belongs to
    body: Scene | None = None
    edges: list[Edge] = field(default_factory=list)


@dataclass(eq=False)
class Edge:
    id: str
    source: Box
    target: Box
    values: list[Node] = field(default_factory=list)  # with none, it only orders
    refusals: list[tuple[Node, Node, str]] = field(default_factory=list)


@dataclass
class Scene:
    """The step itself, or the body of a loop."""

    boxes: list[Box] = field(default_factory=list)
    edges: dict[tuple[Box, Box], Edge] = field(default_factory=dict)
    makers: dict[Node, list[Box]] = field(default_factory=lambda: defaultdict(list))
    binders: dict[Atom, Box] = field(default_factory=dict)
    fillers: dict[ListId, Box] = field(default_factory=dict)  # the last box to write each list of the run's store


class Diagram:
    def __init__(
        self, program: Program, plan: Plan | None, signature: Signature, outcomes: Mapping[Operation, Outcome]
    ) -> None:
        self.signature, self.outcomes, self.known = signature, outcomes, program.hints.sizes
        self.boxes: list[Box] = []
        self.edges: list[Edge] = []
        self.homes: dict[Operation, list[Box]] = defaultdict(list)
        self.kernels: list[Box] = []
        self.refusals: list[tuple[Node, Node, str, Edge | None]] = []
        self.op_ids = {op: f"o{number}" for number, op in enumerate(outcomes)}
        self.feeds = [(x.name, x.op) for x in signature.feeds]
        self.feeds += [(op.name, op) for op, recipe in signature.recipes for _ in range(recipe.width)]
        self._variables = {op.name: op for op, outcome in outcomes.items() if outcome.role is Role.VARIABLE}
        self.scene = Scene()
        self._add_steps(self.scene, program if plan is None else plan.program, plan)
        self._add_results(program if plan is None else plan.program, program)

    def _box(self, scene: Scene, kind: str, title: str, caption: str, ops: Iterable[Operation]) -> Box:
        # Ops of a dataset's function belong to another graph.
        box = Box(f"b{len(self.boxes)}", kind, title, caption, [op for op in ops if op in self.outcomes])
        self.boxes.append(box)
        scene.boxes.append(box)
        for op in box.ops:
            self.homes[op].append(box)
        return box

    def _edge(self, scene: Scene, source: Box, target: Box) -> Edge:
        if (source, target) not in scene.edges:
            edge = scene.edges[source, target] = Edge(f"e{len(self.edges)}", source, target)
            for edges in (self.edges, source.edges, target.edges):
                edges.append(edge)
        return scene.edges[source, target]

    def _connect(self, scene: Scene, reads: Iterable[Node], target: Box) -> None:
        """Looks through the nodes that nothing makes, such as reshapes, to the boxes whose memory they are."""
        stack, seen = [(node, node) for node in reads][::-1], set()
        while stack:
            node, value = stack.pop()
            if (node, value) in seen:
                continue
            seen.add((node, value))
            if node not in scene.makers:
                stack += [(x, node if node.prim is Prim.RESULT else x) for x in node.inputs]
            for source in scene.makers.get(node, ()):
                if source is not target:
                    self._edge(scene, source, target).values.append(value)
        for symbol in sorted(symbolic.leaves(target.when) & scene.binders.keys()):
            self._edge(scene, scene.binders[symbol], target)

    def _add_input(self, scene: Scene, node: Node) -> None:
        source = node.source
        if isinstance(source, Feed) and 0 <= source.position < len(self.feeds):
            name, op = self.feeds[source.position]
            scene.makers[node].append(self._box(scene, "feed", name, text.node_type(node), [op]))
        elif isinstance(source, Slot) and source.name in self._variables:
            ops = [self._variables[source.name]]
            scene.makers[node].append(self._box(scene, "variable", source.name, text.node_type(node), ops))

    def _add_steps(self, scene: Scene, program: Program, plan: Plan | None) -> None:
        live = dict.fromkeys(program.live_nodes())
        for node in program.inputs:
            source = node.source
            fed = isinstance(source, Feed) and 0 <= source.position < len(self.signature.feeds)
            if fed and self.outcomes[self.feeds[node.input_number][1]].role is Role.FEED or node in live:
                self._add_input(scene, node)
        steps: Sequence[Launch | Node] = list(live) if plan is None else plan.steps
        for step in steps:
            if isinstance(step, Launch):
                self._add_kernel(scene, step, plan)
            else:
                self._add_node(scene, step, plan)
        readers: dict[Node, list[Box]] = defaultdict(list)
        for box in scene.boxes:
            for node in box.launch.nodes if box.launch else ():
                readers[node].append(box)
        for value, user, reason in plan.refusals if plan else ():
            pairs = [(a, b) for a in scene.makers.get(value, ()) for b in scene.makers.get(user, readers[user])]
            edges = [scene.edges[pair] for pair in pairs if pair in scene.edges]
            for edge in edges:
                edge.refusals.append((value, user, reason))
            self.refusals.append((value, user, reason, edges[0] if edges else None))

    def _add_kernel(self, scene: Scene, launch: Launch, plan: Plan | None) -> None:
        arguments = list(zip(launch.arguments, launch.kernel.arguments))
        written = [node for node, buffer in arguments if buffer.written]
        size = text.bytes_of([node for node in written if node.prim is not Prim.CHECK])
        caption = "checks" if size == 0 else f"writes {text.short_size(size, self.known)}"
        caption = caption if launch.ops else f"a copy of {text.short_size(size, self.known)}"
        box = self._box(scene, "kernel", f"Kernel {len(self.kernels)}", caption, launch.ops)
        box.launch, box.plan, box.when = launch, plan, launch.when
        self.kernels.append(box)
        reads = [node for node, buffer in arguments if not buffer.written]
        # A scatter carries on in the memory that an earlier launch has filled.
        self._connect(scene, reads + [x for x in written if x.prim is Prim.SCATTER and x in scene.makers], box)
        for node in written:
            scene.makers[node].append(box)

    def _add_node(self, scene: Scene, node: Node, plan: Plan | None) -> None:
        op = node.origins[0] if node.origins else None
        title, op_type = (op.name, op.type) if op else ("a copy", "")
        if node.prim is Prim.LOOP:
            loop = node.loop
            title, caption = ("Loop", loop.heading) if isinstance(loop, Blocks) else ("While loop", _frame_name(op))
            box = self._box(scene, "loop", title, caption, [])
            box.body = Scene()
            self._add_steps(box.body, loop.body, plan.bodies[node] if plan else None)
        elif node.prim in _PLAN_STEPS and not on_host(node):
            box = self._box(scene, "plan", title, _PLAN_STEPS[node.prim], [op] if op else [])
        elif on_host(node) or plan is None and computes(node):
            kind, last = "host" if on_host(node) else "numpy", scene.boxes[-1] if scene.boxes else None
            if last is not None and last.kind == kind and last.ops[:1] == [op]:
                box = last
            else:
                box = self._box(scene, kind, title, op_type, ops_of([node]) if kind == "host" else node.origins[:1])
        else:
            return
        box.when = node.when
        self._connect(scene, node.inputs, box)
        scene.makers[node].append(box)
        scene.binders |= dict.fromkeys(node.binds, box)
        for inner in node.loop.body.all_nodes() if node.prim is Prim.LOOP else [node]:
            if inner.prim is Prim.PUT:
                scene.fillers[inner.list_id] = box
            elif inner.prim is Prim.GET and scene.fillers.get(inner.list_id, box) is not box:
                self._edge(scene, scene.fillers[inner.list_id], box)

    def _add_results(self, program: Program, lowered: Program) -> None:
        scene = self.scene
        updates: dict[Operation, list[Box]] = defaultdict(list)
        writers: dict[Slot, dict[Operation, None]] = defaultdict(dict)
        for op, slot in lowered.writes:
            writers[slot][op] = None
        for slot, node in program.updates.items():
            if slot.name in self._variables:
                box = self._box(scene, "update", slot.name, "new value", [self._variables[slot.name]])
                self._connect(scene, [node], box)
                for op in writers[slot]:
                    updates[op].append(box)
                    if op in self.outcomes and self.outcomes[op].role is Role.FOLDED:
                        self.homes[op].append(box)
        waits = [(op, [*self._nearest([op], updates)]) for op in self.signature.targets]
        for tensor, node in zip(self.signature.fetches, program.outputs):
            self._connect(scene, [node], self._box(scene, "fetch", tensor.name, text.node_type(node), [tensor.op]))
        drawn = set(scene.boxes)
        for op, sources in waits:
            box = self._box(scene, "fetch", op.name, op.type, [op])
            for source in sources:
                if source in drawn:
                    self._edge(scene, source, box)

    def _nearest(self, ops: Sequence[Operation], updates: Mapping[Operation, list[Box]]) -> Iterator[Box]:
        """The boxes of these ops, or of what they wait for if they are folded."""
        stack, seen = list(ops), set(ops)
        while stack:
            op = stack.pop()
            if op in updates or self.outcomes[op].role is not Role.FOLDED:
                yield from updates.get(op) or self.homes.get(op, [])[-1:]
                continue
            sources = {x: None for x in (*[x.op for x in op.inputs], *op.control_inputs) if x not in seen}
            seen.update(sources)
            stack += sources


def _frame_name(op: Operation | None) -> str:
    return str(op.attrs.get("frame_name", op.name)).removesuffix("/while_context") if op else ""
