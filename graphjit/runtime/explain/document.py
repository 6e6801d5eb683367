"""Puts the page together. All of its content is in the HTML; the script only moves, finds and shows it."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources

from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Feed
from graphjit.compiler.schedule.memory import Region
from graphjit.graph import Operation
from graphjit.kernels import symbolic
from graphjit.runtime.explain import text
from graphjit.runtime.explain.cards import KINDS, Cards, link, links, table
from graphjit.runtime.explain.diagram import Diagram
from graphjit.runtime.explain.drawing import draw
from graphjit.runtime.explain.outcomes import Reason, Role
from graphjit.runtime.explain.text import escape

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
_FEW_KERNELS = 10  # a longer list would push the others out of sight
_KEYS = "arrows pan, + and - zoom, 0 fits, N and P select the next and previous box, / searches"


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _section(name: str, heading: str, number: int | None, body: str, opened: bool = False) -> str:
    badge = "" if number is None else f"<span>{number:,}</span>"
    return f'<details id="{name}"{" open" * opened}><summary>{heading}{badge}</summary>{body}</details>' if body else ""


def _by_reason(cards: Cards, ops: Sequence[Operation]) -> str:
    groups: dict[Reason | None, list[Operation]] = defaultdict(list)
    for op in ops:
        groups[cards.diagram.outcomes[op].reason].append(op)
    return "".join(
        f"<h3>{reason.value[0]} · {len(groups[reason]):,}</h3>{links(map(cards.op_link, groups[reason]))}"
        for reason in Reason
        if reason in groups
    )


def _symbols(diagram: Diagram, program: Program) -> str:
    rows = {}
    for node in program.inputs:
        source = node.source
        is_feed = isinstance(source, Feed) and 0 <= source.position < len(diagram.feeds)
        for axis, size in enumerate(node.shape):
            if (symbol := symbolic.sole_atom(size)) is not None and symbol not in rows:
                meaning = f"axis {axis} of {diagram.feeds[node.input_number][0] if is_feed else source}"
                rows[symbol] = escape(symbol), escape(meaning), escape(diagram.known.get(symbol, "not fed"))
    return table(rows.values())


def _lists(cards: Cards, program: Program, texts: Sequence[tuple[str, str]]) -> str:
    diagram = cards.diagram
    ops: dict[Role, list[Operation]] = defaultdict(list)
    for op, outcome in diagram.outcomes.items():
        ops[outcome.role].append(op)
    idle = [op for op in ops[Role.KERNEL] if diagram.outcomes[op].reason]
    kernels = [
        (link(box.id, box.title), escape(", ".join([*dict.fromkeys(op.type for op in box.ops)][:6]) or "a copy"))
        for box in diagram.kernels
    ]
    refusals = dict.fromkeys(cards.refusal(*refusal) for refusal in diagram.refusals)
    temporaries = {
        node: (cards.holder(node, box.plan), cards.value(node))
        for box in diagram.kernels
        if box.launch and box.plan
        for node in box.launch.arguments
        if isinstance(box.plan.places.get(node), Region)
    }

    def listed(name: str, heading: str, role: Role) -> str:
        return _section(name, heading, len(ops[role]), links(map(cards.op_link, ops[role])))

    sections = [
        _section("kernels", "Kernels", len(kernels), table(kernels), opened=len(kernels) <= _FEW_KERNELS),
        listed("host", "Host ops", Role.HOST),
        listed("interpreted", "Interpreted ops", Role.INTERPRETED),
        _section("refusals", "Not fused", len(refusals), "".join(refusals)),
        _section("folded", "Folded", len(ops[Role.FOLDED]), _by_reason(cards, ops[Role.FOLDED])),
        _section("idle", "Free in their kernels", len(idle), _by_reason(cards, idle)),
        listed("pruned", "Pruned", Role.PRUNED),
        _section("buffers", "Temporary buffers", len(temporaries), table(temporaries.values())),
        _section("sizes", "Symbolic sizes", None, _symbols(diagram, program)),
        *[_section(title.lower(), title, None, f"<pre>{escape(body)}</pre>") for title, body in texts if body],
    ]
    return "".join(sections)


def _legend(diagram: Diagram) -> str:
    kinds = {box.kind for box in diagram.boxes}
    items = [(kind, label) for kind, label in KINDS.items() if kind in kinds]
    items += [("refused", "not fused")] * bool(diagram.refusals)
    return "".join(f'<span><i class="{kind}"></i>{label}</span>' for kind, label in items)


def page(diagram: Diagram, program: Program, sources: Sequence[str], texts: Sequence[tuple[str, str]]) -> str:
    """`sources` has that of each kernel, and `texts` titled listings. The result is ASCII, so any encoding holds it."""
    cards, figure, signature = Cards(diagram, sources), draw(diagram), diagram.signature
    names = [x.name for x in signature.fetches] + [op.name for op in signature.targets]
    title = escape(", ".join(names[:3] + ["…"] * (len(names) > 3)) or "An empty step")
    roles = [outcome.role for outcome in diagram.outcomes.values()]
    summary = [text.count(len(diagram.kernels), "kernel"), text.count(roles.count(Role.HOST), "host op")]
    summary += [f"{roles.count(Role.INTERPRETED):,} interpreted"] * (Role.INTERPRETED in roles)
    summary += [f"{roles.count(role):,} {role.value}" for role in (Role.FOLDED, Role.PRUNED)]
    view = f"-24 -24 {figure.width + 48:.0f} {figure.height + 48:.0f}"
    document = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · graphjit</title><link rel="icon" href="data:,">
<style>{_asset("page.css")}</style><noscript><style>#cards {{ display: block; }}</style></noscript></head>
<body><header><h1>{title}</h1><p>{" · ".join(summary)}</p>
<input id="search" type="search" placeholder="Find an op by name or type  ( / )" aria-label="Find an op"
 autocomplete="off" spellcheck="false"></header>
<main><svg id="canvas" viewBox="{view}" tabindex="0" role="application" aria-label="The step's graph: {_KEYS}">
<g id="world">{figure.svg}</g></svg>
<footer>{_legend(diagram)}
<nav aria-label="View"><button id="zoom-out" aria-label="Zoom out" title="Zoom out (-)">−</button>
<button id="zoom-in" aria-label="Zoom in" title="Zoom in (+)">+</button>
<button id="fit" title="Show all (0)">Fit</button>
<button id="theme" title="Light or dark">Theme</button></nav></footer></main>
<aside><section id="found" aria-label="Search results" hidden><p role="status"></p><div></div></section>
<section id="details" aria-label="Selection" aria-live="polite" tabindex="-1">
<p class="hint">Select a kernel, an op or an edge to see its details. Drag to pan; hold Ctrl and scroll to zoom.
Keys: {_KEYS}.</p></section>
<section id="lists" aria-label="Lists">{_lists(cards, program, texts)}</section>
<section id="cards">{"".join(cards.all())}</section></aside>
<script>{_asset("page.js")}</script></body></html>
"""
    return document.encode("ascii", "xmlcharrefreplace").decode()


def framed(document: str) -> str:
    """For a notebook. The sandbox gives the page an origin of its own, so it shares nothing with its surroundings."""
    style = "width:100%;height:680px;border:1px solid #8884;border-radius:6px;resize:vertical"
    source = html.escape(document)
    return f'<iframe title="graphjit step" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'
