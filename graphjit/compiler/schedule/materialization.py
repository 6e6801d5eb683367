"""Decides which values are computed by a loop of their own. Every other value is inlined into the loops that use it.

A value gets its own loop when memory must hold it, or when inlining would repeat real work: it has several users, or
it is broadcast. Fusion may still put that loop into its users' kernel, and then it never reaches memory.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from graphjit.compiler.ir.nodes import Node, fixed_slot, is_call, storage, versions_of
from graphjit.compiler.ir.primitives import PRODUCTS, STORE, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.schedule.operands import sources
from graphjit.kernels import loops
from graphjit.kernels.symbolic import estimate

LEAVES = (Prim.INPUT, Prim.CONST, Prim.RESULT)
_OWN_LOOP = (Prim.REDUCE, Prim.SCAN, Prim.SCATTER, Prim.NATIVE, Prim.CHECK, Prim.MERGE, *PRODUCTS)
_READ_MEMORY = (Prim.SIZE_OF, Prim.NATIVE, Prim.LOOP, *STORE)

# The cost that may be repeated, for a value that reads one array of its own size, none, or is a single number.
_CHEAP, _CHEAP_WITHOUT_LOADS, _CHEAP_SCALAR = 2, 8, 48
_FEW_REPEATS = 4
_MOST_INLINED_PIECES = 4
_MOST_DEPTH, _MOST_NODES = 96, 256  # in one loop body; compile time grows faster than its length


def on_host(node: Node) -> bool:
    """Whether Python computes it: a host call, or any primitive on strings."""
    strings = node.dtype.hasobject or any(x.dtype.hasobject for x in node.inputs)
    return is_call(node) or strings and node.prim not in LEAVES


def _needed_in_memory(program: Program, nodes: list[Node]) -> set[Node]:
    needed = [*program.outputs, *program.updates.values()]
    for node in nodes:
        if on_host(node) or node.prim in _READ_MEMORY:
            needed += node.inputs
        elif node.prim in PRODUCTS:
            needed += sources(node)
    users: dict[Node, list[Node]] = {}
    for node in nodes:
        for x in node.inputs if node.prim is not Prim.RESHAPE else ():
            users.setdefault(storage(x), []).append(node)
    old_values = {fixed_slot(node): node for node in program.inputs}
    for slot, value in program.updates.items():
        needed += _read_before_overwriting(old_values.get(slot), versions_of(storage(value)), users)
    return {storage(node) for node in needed}


def _read_before_overwriting(old: Node | None, versions: list[Node], users: dict[Node, list[Node]]) -> list[Node]:
    """What must be taken from a variable, and not left for its users to take, before rows of it change in place."""
    scatters = [node for node in versions if node.prim is Prim.SCATTER]
    if old is None or not scatters:
        return []
    needed = [x for node in scatters for x in node.inputs[1:] if x.dtype == node.dtype]
    if not {user for node in versions for user in users.get(node, ())}.issubset(versions):  # it is read again
        readers = [user for node in (old, *versions[:-1]) for user in users.get(node, ())]
        needed += [x for x in readers if x.prim in (Prim.GATHER, Prim.VIEW) and estimate(x.size) < estimate(old.size)]
    return needed


def _cheap_nodes(nodes: list[Node], stored: set[Node], users: Counter[Node]) -> set[Node]:
    """Those that cost less to compute again than to store and load."""
    totals: dict[Node, tuple[int, int]] = {}  # the cost and the loads of the whole inlined expression
    cheap = set()
    for node in nodes:
        if node in stored or node.prim in LEAVES:
            totals[node] = (0, 1)
            continue
        size = estimate(node.size)
        cost, loads = loops.cost(node.function) if node.prim is Prim.MAP else int(node.prim is not Prim.RESHAPE), 0
        if node.prim is Prim.VIEW:
            cost = len(node.conditions)
        for x in dict.fromkeys(node.inputs):
            if x in totals and estimate(x.size) * _FEW_REPEATS > size:  # one that is broadcast is judged by itself
                cost, loads = min(cost + totals[x][0], 1000), min(loads + totals[x][1], 1000)
        totals[node] = (cost, loads)
        limit = _CHEAP_SCALAR if node.size == 1 else {0: _CHEAP_WITHOUT_LOADS, 1: _CHEAP}.get(loads, -1)
        if cost <= limit:
            cheap.add(node)
        elif users[node] > 1 and node.prim is Prim.MAP:  # it will almost surely be stored
            totals[node] = (0, 1)
    return cheap


class _Use(NamedTuple):
    place: object  # equal for uses at the same index of the same loop; None for several places
    root: Node
    evaluations: int
    depth: int

    def join(self, other: _Use) -> _Use:
        place = self.place if self.place == other.place else None
        return _Use(place, self.root, max(self.evaluations, other.evaluations), max(self.depth, other.depth))


def materialize(program: Program, nodes: list[Node]) -> set[Node]:
    stored = _needed_in_memory(program, nodes)
    users = Counter(x for node in nodes for x in node.inputs)
    chained = {node.inputs[0] for node in nodes if node.prim is Prim.SCATTER} - stored
    for node in nodes:
        # A scatter whose only user is the next scatter shares that one's memory.
        if (
            on_host(node)
            or node.prim in _OWN_LOOP
            and not (node.prim is Prim.SCATTER and node in chained and users[node] == 1)
        ):
            stored.add(node)
    cheap = _cheap_nodes(nodes, stored, Counter(x for node in nodes for x in set(node.inputs)))

    uses: dict[Node, _Use] = {}
    sizes: Counter[Node] = Counter()

    def note(node: Node, use: _Use) -> None:
        uses[node] = uses[node].join(use) if node in uses else use

    for node in reversed(nodes):
        use = uses.pop(node, None)
        if on_host(node) or node.prim in (*LEAVES, *_READ_MEMORY, *PRODUCTS):
            continue
        if use is not None and node.prim is not Prim.SCATTER and node not in stored:
            sizes[use.root] += 1
            crowded = use.depth > _MOST_DEPTH or sizes[use.root] > _MOST_NODES and node not in cheap
            if node.prim is not Prim.RESHAPE and (crowded or not _can_inline(node, use, node in cheap)):
                stored.add(node)
        if node in stored or node.prim is Prim.SCATTER:
            for position, x in enumerate(node.inputs):
                place: object = node.id if node.prim is Prim.MAP else (node.id, position)
                wide = node.prim in (Prim.VIEW, Prim.GATHER, Prim.SLICES)
                note(x, _Use(place, node, estimate((node if wide else x).size), 0))
        elif use is not None:
            for position, x in enumerate(node.inputs):
                place = use.place if node.prim is Prim.MAP or use.place is None else (node.id, position)
                note(x, _Use(place, use.root, use.evaluations, use.depth + 1))
    return stored


def _can_inline(node: Node, use: _Use, cheap: bool) -> bool:
    if node.prim is Prim.CONCAT:
        return use.place is not None and len(node.inputs) <= _MOST_INLINED_PIECES
    if cheap or node.prim is Prim.VIEW:
        return True
    repeated = use.evaluations > _FEW_REPEATS * estimate(node.size)
    return use.place is not None and (not repeated or node.size == 1)  # a single number is hoisted out of the loop
