"""Draws a diagram as SVG. Labels are monospaced, so that their widths are known without a browser."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from graphjit.graph import Operation
from graphjit.runtime.explain import text
from graphjit.runtime.explain.diagram import Box, Diagram, Edge, Scene
from graphjit.runtime.explain.layout import Point, Route, lay_out
from graphjit.runtime.explain.outcomes import Role
from graphjit.runtime.explain.text import columns, escape, shorten

_COLUMN, _SMALL_COLUMN = 7.3, 6.1  # of the 12px and 10px fonts
_OP_HEIGHT, _BOX_HEIGHT, _HEADER, _PADDING, _NOTE_HEIGHT = 22, 38, 26, 10, 16
_OP_GAP, _BOX_GAP = (10, 13), (22, 58)
_STUB = 14
_LONGEST_NAME, _LONGEST_CAPTION = 26, 36
_PREFIXES = {"host": "Python · ", "numpy": "NumPy · ", "fetch": "fetch · ", "feed": "feed · "}


class Figure(NamedTuple):
    width: float
    height: float
    svg: str


def _at(corner: Point, svg: str) -> str:
    return f'<g transform="translate({corner[0]:.0f} {corner[1]:.0f})">{svg}</g>'


def _label(style: str, x: float, y: float, label: str) -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y:.0f}">{escape(label)}</text>'


def _path(route: Route) -> str:
    (x, y), *bends, (last_x, last_y) = route.points
    if route.far:
        across, down = last_x - x, last_y - y
        return f"M{x:.0f} {y:.0f}c240 120 {across + 240:.0f} {down - 120:.0f} {across:.0f} {down:.0f}"
    parts = [f"M{x:.0f} {y:.0f}"]
    for (x, y), (next_x, next_y) in zip(bends[::2], bends[1::2]):
        turn = (y + next_y) / 2 - 2
        parts.append(f"V{y:.0f}C{x:.0f} {turn:.0f} {next_x:.0f} {turn:.0f} {next_x:.0f} {next_y - 5:.0f}")
    return f"{''.join(parts)}V{last_y:.0f}"


def _line(route: Route) -> str:
    x, y = route.points[-1]
    head = f'<path class="head" d="M{x:.0f} {y:.0f}l-3.5-6h7z"/>'
    if not route.far:
        return f'<path class="line" d="{_path(route)}"/>{head}'
    stubs = f"M{route.points[0][0]:.0f} {route.points[0][1]:.0f}v{_STUB}M{x:.0f} {y:.0f}v-{_STUB}"
    return f'<path class="line far" d="{_path(route)}"/><path class="line" d="{stubs}"/>{head}'


class _Notes:
    """Writes each refusal on its edge, between two layers, where no box is. With no room, it leaves only a mark."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.taken: dict[float, list[Point]] = defaultdict(list)  # the stretches of each line of text

    def draw(self, edge: Edge, route: Route) -> str:
        reason, bends = edge.refusals[0][2], route.points[1:-1]
        half = columns(reason) * _SMALL_COLUMN / 2 + 7
        if bends:  # only the last is this edge's own
            (x0, y0), (x1, y1) = bends[-2:]
            for share, across in ((0.62, 0.76), (0.3, 0.24)):  # points of the curve
                x, y = x0 + (x1 - x0) * across, y0 + (y1 - y0) * share
                centre = min(max(x, half - _PADDING), self.width + _PADDING - half)
                clear = all(centre + half < left or centre - half > right for left, right in self.taken[y])
                if clear and 2 * half <= self.width + 2 * _PADDING:
                    self.taken[y].append((centre - half, centre + half))
                    size = f'width="{2 * half:.0f}" height="{_NOTE_HEIGHT}" rx="8"'
                    return _at(
                        (centre - half, y - _NOTE_HEIGHT / 2), f"<rect {size}/>{_label('why', half, 11, reason)}"
                    )
        x, y = route.points[-1]
        return _at((x, y - 12), '<circle r="6"/><path d="M-2.5-2.5l5 5m0-5l-5 5"/>')


class _Painter:
    def __init__(self, diagram: Diagram) -> None:
        self.diagram = diagram

    def scene(self, scene: Scene) -> Figure:
        figures = [self._box(box) for box in scene.boxes]
        numbers = {box: number for number, box in enumerate(scene.boxes)}
        pairs = [(numbers[source], numbers[target]) for source, target in scene.edges]
        layout = lay_out([(figure.width, figure.height) for figure in figures], pairs, _BOX_GAP)
        # A plain chain of kernels is narrower than the notes on its edges.
        reasons = [columns(edge.refusals[0][2]) * _SMALL_COLUMN for edge in scene.edges.values() if edge.refusals]
        width = max([layout.width, *reasons])
        lines, marks, notes = [], [], _Notes(width)
        for edge, route in zip(scene.edges.values(), layout.routes):
            style = "refused" if edge.refusals else "data" if edge.values else "order"
            tips = [self._value_tip(edge)] + [f"Not fused: {reason}" for _, _, reason in edge.refusals]
            title = "<title>" + escape("\n".join(dict.fromkeys(tips))) + "</title>"
            ends = f'data-id="{edge.id}" data-ends="{edge.source.id} {edge.target.id}"'
            reach = "" if route.far else f'<path class="reach" d="{_path(route)}"/>'
            lines.append(f'<g class="edge {style}" {ends}>{title}{reach}{_line(route)}</g>')
            if edge.refusals:
                marks.append(f'<g class="note" data-id="{edge.id}">{title}{notes.draw(edge, route)}</g>')
        boxes = [_at(corner, figure.svg) for corner, figure in zip(layout.corners, figures)]
        return Figure(width, layout.height, "".join([*lines, *boxes, *marks]))

    def _value_tip(self, edge: Edge) -> str:
        size = text.full_size(text.bytes_of(edge.values), self.diagram.known)
        return f"{', '.join(map(text.node_type, edge.values[:4]))}: {size}" if edge.values else "Waits for it"

    def _box(self, box: Box) -> Figure:
        title = shorten(box.title, _LONGEST_NAME)
        caption = _PREFIXES.get(box.kind, "") + shorten(box.caption, _LONGEST_CAPTION)
        caption += "" if box.when == 1 else " · in a branch"
        title_width, caption_width = columns(title) * _COLUMN, columns(caption) * _SMALL_COLUMN
        if box.kind in ("kernel", "loop"):
            inner, padding = (self.scene(box.body), 2 * _PADDING) if box.body else (self._ops(box), _PADDING)
            width = round(max(inner.width + 2 * padding, title_width + caption_width + 3.5 * _PADDING))
            height, radius = _HEADER + inner.height + 1.5 * padding, 8
            content = _label("name", _PADDING, 18, title) + _label("caption end", width - _PADDING, 18, caption)
            content += _at(((width - inner.width) / 2, _HEADER + padding / 2), inner.svg)
        else:
            width, height = round(max(title_width, caption_width) + 2.6 * _PADDING), _BOX_HEIGHT
            radius = {"feed": 19, "fetch": 19, "variable": 1, "update": 1}.get(box.kind, 7)
            content = _label("name middle", width / 2, 16, title) + _label("caption middle", width / 2, 30, caption)
        frame = f'<rect class="frame" width="{width}" height="{height:.0f}" rx="{radius}"/>'
        tip = f"<title>{escape(box.title)}</title>"
        return Figure(width, height, f'<g class="box {box.kind}" data-id="{box.id}">{tip}{frame}{content}</g>')

    def _ops(self, box: Box) -> Figure:
        labels = [shorten(op.name, _LONGEST_NAME) for op in box.ops]
        sizes = [(round(columns(label) * _COLUMN + 14), _OP_HEIGHT) for label in labels]
        numbers = {op: number for number, op in enumerate(box.ops)}
        pairs = [(numbers[x], numbers[op]) for op in box.ops for x in self._sources(op, numbers)]
        layout = lay_out(sizes, [(source, target) for source, target in pairs if source < target], _OP_GAP)
        parts = [f'<g class="wires">{"".join(map(_line, layout.routes))}</g>']
        for op, label, (width, height), corner in zip(box.ops, labels, sizes, layout.corners):
            style = "op idle" if self.diagram.outcomes[op].reason else "op"
            start = f'<g class="{style}" data-id="{self.diagram.op_ids[op]}">'
            frame = f'<title>{escape(f"{op.name} ({op.type})")}</title><rect width="{width}" height="{height}" rx="5"/>'
            parts.append(_at(corner, f"{start}{frame}{_label('middle', width / 2, 15, label)}</g>"))
        return Figure(layout.width, layout.height, "".join(parts))

    def _sources(self, op: Operation, members: dict[Operation, int]) -> list[Operation]:
        """The members that give it a value, perhaps through folded ops that pass on their first input."""
        found: dict[Operation, None] = {}
        for tensor in op.inputs:
            for _ in range(8):
                source, outcome = tensor.op, self.diagram.outcomes.get(tensor.op)
                if source in members:
                    found[source] = None
                passes_on = outcome and outcome.role is Role.FOLDED and outcome.reason and outcome.reason.passes_on
                if source in members or not passes_on or not source.inputs:
                    break
                tensor = source.inputs[0]
        return list(found)


def draw(diagram: Diagram) -> Figure:
    return _Painter(diagram).scene(diagram.scene)
