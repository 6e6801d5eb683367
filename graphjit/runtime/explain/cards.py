"""The details of each op, box and edge, as HTML. The page's script shows the card of whatever is selected."""

from __future__ import annotations

import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from graphjit.compiler.ir.nodes import Node, ops_of
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.sources import Feed, Slot
from graphjit.compiler.schedule.memory import InStore, Kept, Region
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.schedule.stages import Piece
from graphjit.graph import Operation
from graphjit.runtime.explain import text
from graphjit.runtime.explain.diagram import Box, Diagram, Edge
from graphjit.runtime.explain.outcomes import Role
from graphjit.runtime.explain.text import escape

KINDS = {
    "kernel": "kernel",
    "loop": "loop",
    "host": "host call",
    "numpy": "interpreted",
    "plan": "step of the plan",
    "feed": "feed",
    "variable": "variable",
    "update": "new value",
    "fetch": "fetch",
}
_LONGEST_LINE = 400  # of the user's source


def link(target: str, label: str) -> str:
    return f'<button data-go="{target}">{escape(label)}</button>'


def table(rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML."""
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table>{body}</table>" if body else ""


def links(items: Iterable[str]) -> str:
    body = "".join(items)
    return f'<div class="links">{body}</div>' if body else ""


def _part(heading: str, body: str) -> str:
    return f"<h3>{heading}</h3>{body}" if body else ""


def _card(name: str, title: str, tag: str, parts: Iterable[str], extra: str = "") -> str:
    heading = f'<h2>{escape(title)}</h2><p class="tag">{escape(tag)}</p>'
    return f'<article data-card="{name}"{extra}>{heading}{"".join(parts)}</article>'


class Cards:
    def __init__(self, diagram: Diagram, sources: Sequence[str]) -> None:
        self.diagram, self.sources = diagram, dict(zip(diagram.kernels, sources))
        self.users: dict[Operation, dict[Operation, None]] = defaultdict(dict)
        for op in diagram.outcomes:
            for source in (*[x.op for x in op.inputs], *op.control_inputs):
                self.users[source][op] = None

    def all(self) -> Iterator[str]:
        yield from map(self._box, self.diagram.boxes)
        yield from map(self._edge, self.diagram.edges)
        yield from map(self._op, self.diagram.outcomes)

    def op_link(self, op: Operation, label: str = "") -> str:
        target = self.diagram.op_ids.get(op)
        return link(target, label or op.name) if target else escape(label or op.name)

    def refusal(self, value: Node, user: Node, reason: str, edge: Edge | None) -> str:
        label = " → ".join(next((op.name for op in ops_of([node])), "a copy") for node in (value, user))
        return f'<p class="refusal">{link(edge.id, label) if edge else escape(label)}<span>{escape(reason)}</span></p>'

    def value(self, node: Node) -> str:
        size = "" if node.dtype.hasobject else text.full_size(text.bytes_of([node]), self.diagram.known)
        return f"{escape(text.node_type(node))}<small>{escape(size)}</small>"

    def holder(self, node: Node, plan: Plan) -> str:
        """What a buffer holds, and where it is."""
        place = node.source if node.prim is Prim.INPUT else plan.places.get(node)
        name = self.op_link(node.origins[0]) if node.origins else "a copy"
        if isinstance(place, Feed) and 0 <= place.position < len(self.diagram.feeds):
            label, op = self.diagram.feeds[place.position]
            name, where = self.op_link(op, label), "feed"
        elif isinstance(place, Slot):
            name, where = escape(place.name), "state" if node.prim is Prim.INPUT else "state, updated in place"
        elif node.prim is Prim.INPUT:
            name, where = escape(place), "of the loop"
        elif isinstance(place, int):
            where = "result"
        else:
            places = {Region: "temporary", Piece: "part of a concatenation", InStore: "in a list", Kept: "kept"}
            others = {Prim.CONST: "constant", Prim.CHECK: "flag of a check"}
            where = places.get(type(place)) or others.get(node.prim, "made by another step")
        return f"{name}<small>{where}</small>"

    def _op(self, op: Operation) -> str:
        outcome, homes = self.diagram.outcomes[op], self.diagram.homes.get(op, [])
        parts = []
        if outcome.reason:
            heading, sentence = outcome.reason.value
            parts.append(
                f"<p><b>{heading.capitalize()}.</b> {sentence} "
                f"{self.op_link(outcome.merged_with) if outcome.merged_with else ''}</p>"
            )
        elif outcome.role is Role.PRUNED:
            parts.append(f"<p>{'A feed replaces its value' if homes else 'This step does not need it'}.</p>")
        file, line = op.site
        source = linecache.getline(file, line).strip()[:_LONGEST_LINE]
        inputs = [(self.op_link(x.op, x.name), escape(text.tensor_type(x))) for x in op.inputs]
        parts += [
            links(link(box.id, box.title) for box in homes if box.kind == "kernel"),
            _part("Made at", f'<p class="site">{escape(f"{file}:{line}")}</p>'),
            f"<pre>{escape(source)}</pre>" if source else "",
            _part("Inputs", table(inputs + [(self.op_link(x), "control") for x in op.control_inputs])),
            _part("Outputs", table((escape(x.name), escape(text.tensor_type(x))) for x in op.outputs)),
            _part("Used by", links(map(self.op_link, self.users.get(op, ())))),
            _part("Attrs", table((escape(key), escape(text.attr_text(value))) for key, value in op.attrs.items())),
        ]
        boxes = " ".join(box.id for box in homes if box.kind != "kernel")
        return _card(
            self.diagram.op_ids[op], op.name, f"{op.type} · {outcome.role.value}", parts, f' data-boxes="{boxes}"'
        )

    def _box(self, box: Box) -> str:
        parts = [] if box.when == 1 else [f"<p>It runs only if <code>{escape(box.when)}</code> is not zero.</p>"]
        if box.launch and box.plan:
            arguments = zip(box.launch.kernel.arguments, box.launch.arguments)
            buffers = [
                (f"{escape(x.name)}<small>{'writes' if x.written else 'reads'}</small>", self.holder(node, box.plan))
                + (self.value(node),)
                for x, node in arguments
            ]
            parts += [links(map(self.op_link, box.ops)), _part("Buffers", table(buffers))]
            parts.append(_part("Source", f"<pre>{escape(self.sources[box])}</pre>"))
        elif box.body:
            parts.append(_part("Body", links(link(x.id, x.title) for x in box.body.boxes)))
        refusals = [self.refusal(*refusal, edge) for edge in box.edges for refusal in edge.refusals]
        parts += [
            _part("Not fused", "".join(dict.fromkeys(refusals))),
            _part("Comes after", links(link(x.id, x.source.title) for x in box.edges if x.target is box)),
            _part("Comes before", links(link(x.id, x.target.title) for x in box.edges if x.source is box)),
        ]
        also = f' data-also="{self.diagram.op_ids[box.ops[0]]}"' if box.ops and not box.launch else ""
        return _card(box.id, box.title, f"{KINDS[box.kind]} · {box.caption}", parts, also)

    def _edge(self, edge: Edge) -> str:
        parts = [
            links([link(edge.source.id, edge.source.title), link(edge.target.id, edge.target.title)]),
            _part("Not fused", "".join(dict.fromkeys(self.refusal(*refusal, None) for refusal in edge.refusals))),
            _part("Carries", table([self.value(node)] for node in edge.values)),
        ]
        tag = "through memory" if edge.values else "order only"
        return _card(edge.id, f"{edge.source.title} → {edge.target.title}", tag, parts)
