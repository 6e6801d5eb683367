"""Takes the weights' gradients out of a recurrence's backward loop.

Each round adds Xᵢᵀ Gᵢ to a total as large as the weights, which is a shallow product, and one for which every thread
needs every other's rows. Instead, the loop lays its Xᵢ and its Gᵢ one below another, and one product follows it.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node, ancestors, storage
from graphjit.compiler.ir.primitives import Input, Loop, Prim, Result, While
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Parameter
from graphjit.compiler.passes.products import flipped, is_add, row_pieces
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import estimate

_DEEP_ENOUGH = 256  # rows in each round


class _Term(NamedTuple):
    node: Node
    pieces: list[Node]  # X and G for a product, G alone for its column sums


def _terms(loop: While, parameter: Node, users: Counter[Node]) -> list[_Term]:
    """What each round adds to a carried value; none unless that is all that happens to it."""
    body = loop.body
    merged = body.outputs[parameter.input_number]
    if merged.prim is not Prim.MERGE or merged.predicates != (loop.again, 1 - loop.again) or merged.dtype.kind != "f":
        return []
    if merged.inputs[1] is not parameter or users[parameter] != 2 or users[merged] != 1:
        return []
    addends, stack = [], [merged.inputs[0]]
    while stack:
        node = stack.pop()
        if is_add(node) and users[node] == 1:
            stack += node.inputs
        else:
            addends.append(node)
    if parameter not in addends:
        return []
    terms = []
    for node in addends:
        if node is not parameter:
            with prim.predicated(body, node.when):
                pieces = row_pieces(storage(node), storage(node).inputs)
            if pieces is None or users[node] > 1 or users[storage(node)] > 1:
                return []
            terms.append(_Term(node, pieces))
    shapes = [x.shape for term in terms for x in term.pieces]
    steady = all(symbolic.leaves(size).isdisjoint(body.bound) for shape in shapes for size in shape)
    shallow = all(not isinstance(rows, int) or rows < _DEEP_ENOUGH for rows, _ in shapes)
    return terms if steady and shallow else []


def _popped_bytes(nodes: list[Node]) -> int:
    """What a round takes from the stacks that an earlier loop has filled."""
    pops = {node.binds[0] for node in nodes if node.prim is Prim.TALLY and node.add == -1}
    gets = [node for node in nodes if node.prim is Prim.GET and symbolic.leaves(node.place) & pops]
    return sum(estimate(symbolic.product(x.element_shape)) * x.element_dtype.itemsize for x in gets)


def _choose(loop: While) -> dict[int, list[_Term]]:
    """By the position of their totals. They keep no more than the stacks hold already, so memory at most doubles."""
    body, nodes = loop.body, loop.body.live_nodes()
    users = Counter([*body.outputs, *[x for node in nodes for x in node.inputs]])
    room, kept, chosen = _popped_bytes(nodes), set[Node](), {}
    carried = [x for x in body.inputs if room and loop.varies(x.input_number)]
    for parameter in sorted(carried, key=lambda x: -estimate(x.size)):
        terms = _terms(loop, parameter, users)
        more = {x for term in terms for x in term.pieces} - kept
        needed = sum(estimate(x.size) * x.dtype.itemsize for x in more)
        if terms and needed <= room and (not more or any(len(term.pieces) == 2 for term in terms)):
            room, kept, chosen[parameter.input_number] = room - needed, kept | more, terms
    return chosen


def _results(node: Node, chosen: dict[int, list[_Term]], program: Program, starts: list[Node]) -> list[Node]:
    """Adds the loop to the program without those totals. Gives the last value of everything that it carried."""
    loop, body = node.loop, node.loop.body.empty_like()
    assert isinstance(loop, While)
    staying = [position for position in range(len(starts)) if position not in chosen]
    carried = [position for position in staying if loop.varies(position)]
    pieces = list({x: None for terms in chosen.values() for term in terms for x in term.pieces})
    outputs = [loop.body.outputs[position] for position in carried] + pieces
    parameters = [x for x in loop.body.inputs if x.input_number not in chosen]
    new: dict[Node, Node] = {}
    for x in ancestors([*parameters, *loop.body.effects, *outputs]):
        attrs = Input(Parameter(staying.index(x.input_number))) if x.prim is Prim.INPUT else x.attrs
        with prim.predicated(body, x.when):
            new[x] = body.add_like(x, [new[y] for y in x.inputs], attrs)
    body.outputs = [new[x] for x in outputs]

    rounds = symbolic.Symbol(f"rounds of {loop.again}")
    shorter, arguments = While(body, loop.again, len(pieces), rounds), [starts[position] for position in staying]
    made = program.add(Loop(shorter), arguments, (), node.dtype, (*node.binds, rounds))
    shapes = [x.shape for x in parameters[: len(carried)]] + [(x.shape[0] * rounds.expr, x.shape[1]) for x in pieces]
    results = [program.add(Result(k), [made], shapes[k], x.dtype) for k, x in enumerate(outputs)]
    finals, stacks = dict(zip(carried, results)), dict(zip(pieces, results[len(carried) :]))
    for position, terms in chosen.items():
        finals[position] = starts[position]
        for term in terms:
            *left, g = (stacks[piece] for piece in term.pieces)
            total = prim.matmul(flipped(left[0]), g) if left else prim.reduce("add", g, [0])
            total.origins = list(storage(term.node).origins)
            finals[position] += prim.reshape(total, term.node.shape)
    return [finals[position] for position in sorted(finals)]


def sum_after_loops(program: Program) -> Program:
    """The same program, if none of its outermost loops has such sums."""
    whiles = [(node, node.loop) for node in program.effects if node.prim is Prim.LOOP and isinstance(node.loop, While)]
    loops = {node: chosen for node, loop in whiles if (chosen := _choose(loop))}
    if not loops:
        return program
    rewriter = Rewriter(program)
    results: dict[Node, list[Node]] = {}

    def rule(node: Node, inputs: list[Node]) -> Node | None:
        if node in loops:
            results[node] = _results(node, loops[node], rewriter.program, inputs)
            return next(x for x in reversed(rewriter.program.effects) if x.prim is Prim.LOOP)
        is_replaced = node.prim is Prim.RESULT and node.inputs[0] in loops
        return results[node.inputs[0]][node.position] if is_replaced else None

    rewriter.visit(rewriter.nodes, rule)
    return rewriter.finish()
