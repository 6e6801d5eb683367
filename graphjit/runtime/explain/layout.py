"""A layered layout, from the top down, of boxes that come in an order in which every edge leads forward.

Boxes never overlap. An edge bends only between layers, and passes a layer in a lane that no box enters; the edges of
one box share their lane. Nothing recurses, and the work is close to linear.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[float, float]
_SWEEPS = 4
_MOST_LANES, _LONGEST_SPAN = 1500, 6  # in a deep network, lanes for every edge would grow with the depth squared
_LANE_PULL = 4.0  # keeps long edges straight at the cost of the boxes around them


class Route(NamedTuple):
    points: list[Point]  # the start; the two ends of each bend; the end
    far: bool  # too long for a lane: it has only a start and an end


class Layout(NamedTuple):
    width: float
    height: float
    corners: list[Point]
    routes: list[Route]


def _ranks(count: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    ranks = [0] * count
    targets: list[list[int]] = [[] for _ in range(count)]
    inputs = [0] * count
    for source, target in sorted(edges):
        ranks[target] = max(ranks[target], ranks[source] + 1)
        targets[source].append(target)
        inputs[target] += 1
    for box in reversed(range(count)):  # moving down shortens more edges than it stretches
        if len(targets[box]) > inputs[box]:
            ranks[box] = min(ranks[target] for target in targets[box]) - 1
    dense = {rank: number for number, rank in enumerate(sorted(set(ranks)))}
    return [dense[rank] for rank in ranks]


def _spread(wanted: list[float], weights: list[float], offsets: list[float]) -> list[float]:
    """The places nearest to those wanted, in least squares, that are at least as far apart as the offsets."""
    runs: list[tuple[float, float, int]] = []  # of neighbours that touch: their shift, weight and number
    for place, weight, offset in zip(wanted, weights, offsets):
        shift, length = place - offset, 1
        while runs and runs[-1][0] > shift:
            other, its_weight, its_length = runs.pop()
            shift = (shift * weight + other * its_weight) / (weight + its_weight)
            weight, length = weight + its_weight, length + its_length
        runs.append((shift, weight, length))
    shifts = [shift for shift, _, length in runs for _ in range(length)]
    return [shift + offset for shift, offset in zip(shifts, offsets)]


class _Layers:
    """Vertices are numbers: first the boxes, then the pieces of lanes."""

    def __init__(self, widths: Sequence[float], edges: Sequence[tuple[int, int]], gap: float) -> None:
        self.count, self.gap, self.widths = len(widths), gap, list(widths)
        ranks = self.ranks = _ranks(self.count, edges)
        reach: dict[int, int] = defaultdict(int)
        for source, target in edges:
            reach[source] = max(reach[source], ranks[target] - ranks[source] - 1)
        longest = len(ranks) if sum(reach.values()) <= _MOST_LANES else _LONGEST_SPAN
        lanes: dict[tuple[int, int], int] = {}
        self.paths: list[list[int]] = []
        for source, target in edges:
            between = range(ranks[source] + 1, ranks[target])
            path = [source]
            for rank in between if len(between) <= longest else ():
                if (source, rank) not in lanes:
                    lanes[source, rank] = len(ranks)
                    ranks.append(rank)
                    self.widths.append(0)
                path.append(lanes[source, rank])
            self.paths.append([*path, target])
        self.above: list[list[int]] = [[] for _ in ranks]
        self.below: list[list[int]] = [[] for _ in ranks]
        for upper, lower in dict.fromkeys(hop for path in self.paths for hop in zip(path, path[1:])):
            if ranks[lower] == ranks[upper] + 1:
                self.above[lower].append(upper)
                self.below[upper].append(lower)
        self.layers: list[list[int]] = [[] for _ in range(max(ranks) + 1)]
        for vertex, rank in enumerate(ranks):
            self.layers[rank].append(vertex)
        self.x = [0.0] * len(ranks)

    def arrange(self) -> None:
        for layer in self.layers:
            self._settle(layer, [], reorder=False)
        for _ in range(_SWEEPS):
            for layer in self.layers[1:]:
                self._settle(layer, [self.above], reorder=True)
            for layer in self.layers[-2::-1]:
                self._settle(layer, [self.below], reorder=True)
        for _ in range(_SWEEPS):
            for layer in (*self.layers, *self.layers[::-1]):
                self._settle(layer, [self.above, self.below], reorder=False)
        left = min(x - width / 2 for x, width in zip(self.x, self.widths))
        self.x = [x - left for x in self.x]

    def _settle(self, layer: list[int], sides: list[list[list[int]]], reorder: bool) -> None:
        wanted, weights = {}, {}
        for vertex in layer:
            total = weight = 0.0
            for side in sides:
                for other in side[vertex]:
                    pull = _LANE_PULL if vertex >= self.count and other >= self.count else 1.0
                    total, weight = total + self.x[other] * pull, weight + pull
            wanted[vertex], weights[vertex] = (total / weight, weight) if weight else (self.x[vertex], 0.01)
        if reorder:
            layer.sort(key=wanted.__getitem__)
        offsets = [0.0]
        for a, b in zip(layer, layer[1:]):
            gap = self.gap if min(a, b) < self.count else self.gap / 2
            offsets.append(offsets[-1] + (self.widths[a] + self.widths[b]) / 2 + gap)
        for vertex, x in zip(layer, _spread([wanted[v] for v in layer], [weights[v] for v in layer], offsets)):
            self.x[vertex] = x

    def ports(self, vertex: int, others: list[int]) -> dict[int, float]:
        """Where the edge to each neighbour meets the box: as straight as it can be, and apart from the rest."""
        others = sorted(others, key=self.x.__getitem__)
        centre, room = self.x[vertex], self.widths[vertex] * 0.35
        step = min(self.gap, 2 * room / max(len(others) - 1, 1))
        offsets = [step * number for number in range(len(others))]
        wanted = [min(max(self.x[other], centre - room), centre + room) for other in others]
        places = _spread(wanted, [1.0] * len(others), offsets)
        return {
            other: min(max(place, centre - room + offset), centre + room - (offsets[-1] - offset))
            for other, place, offset in zip(others, places, offsets)
        }


def lay_out(sizes: Sequence[Point], edges: Sequence[tuple[int, int]], gap: Point) -> Layout:
    """`gap` is the least distance between boxes, across and down."""
    if not sizes:
        return Layout(0, 0, [], [])
    graph = _Layers([width for width, _ in sizes], edges, gap[0])
    graph.arrange()
    x, ranks = graph.x, graph.ranks
    tops, bottoms = [], []
    y = 0.0
    for layer in graph.layers:
        tops.append(y)
        bottoms.append(y + max(sizes[vertex][1] for vertex in layer if vertex < graph.count))
        y = bottoms[-1] + gap[1]
    corners = []
    for box, (width, height) in enumerate(sizes):
        # In a tall layer, a box that has no inputs stays near its users.
        slack = bottoms[ranks[box]] - tops[ranks[box]] - height
        corners.append((x[box] - width / 2, tops[ranks[box]] + (0 if graph.above[box] else slack)))
    exits = [graph.ports(box, graph.below[box]) for box in range(graph.count)]
    entries = [graph.ports(box, graph.above[box]) for box in range(graph.count)]

    routes = []
    for path in graph.paths:
        source, target = path[0], path[-1]
        start, end = corners[source][1] + sizes[source][1], corners[target][1]
        if len(path) - 1 < ranks[target] - ranks[source]:
            ends = [(x[source] + sizes[source][0] * 0.43, start), (x[target] + sizes[target][0] * 0.43, end)]
            routes.append(Route(ends, True))
            continue
        across = [exits[source][path[1]], *[x[vertex] for vertex in path[1:-1]], entries[target][path[-2]]]
        points = [(across[0], start)]
        for rank, (upper, lower) in enumerate(zip(across, across[1:]), ranks[source]):
            points += [(upper, bottoms[rank]), (lower, tops[rank + 1])]
        routes.append(Route([*points, (across[-1], end)], False))
    return Layout(max(centre + width / 2 for centre, width in zip(x, graph.widths)), bottoms[-1], corners, routes)
