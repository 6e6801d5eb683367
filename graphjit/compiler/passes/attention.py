"""Runs attention a block of queries at a time, so that its scores never leave the cache.

It looks for a batched product whose left operand follows, row by row, from another such product: through any scaling,
mask and softmax. If nothing else needs the values between the two, they become the body of a loop over blocks.
"""

from __future__ import annotations

from collections import Counter

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import BOOL
from graphjit.compiler.ir.nodes import Node, storage
from graphjit.compiler.ir.primitives import Blocks, Input, Loop, Prim, Result
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Parameter
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Symbol, ceildiv, estimate, flatten, product, unflatten

_FEWEST_SCORES = 64 * 64  # of one member of the batch; fewer do not earn the launches of a block
_FEWEST_BLOCKS = 4  # to keep threads busy
_BLOCK_SCORES = 1 << 16
_FEWEST_ROWS, _MOST_ROWS = 96, 192  # each block packs the keys and the values again


class _Chain:
    """The nodes that lead to `last`, each seen as a matrix with a row for every query."""

    def __init__(self, last: Node, users: Counter[Node]) -> None:
        self.last, self.leading = last, last.shape[:-1]
        self.rows = product(self.leading)
        self.nodes, needed, uses = [last], {last.inputs[0]}, Counter(last.inputs[:1])
        while needed:
            node = max(needed, key=lambda x: x.id)  # all of its users have had their turn
            needed.remove(node)
            if uses[node] == users[node] and node.when == 1 and self._works_by_row(node):
                self.nodes.append(node)
                inputs = () if node.prim is Prim.MATMUL else node.inputs
                needed.update(inputs)
                uses.update(inputs)

    def _split(self, node: Node) -> int | None:
        """How many of its axes make up the rows."""
        return next((k for k in range(node.rank + 1) if product(node.shape[:k]) == self.rows), None)

    def width(self, node: Node) -> Dim:
        return product(node.shape[self._split(node) :])

    def _works_by_row(self, node: Node) -> bool:
        if node.prim is Prim.MATMUL:
            return node.shape == self.last.inputs[0].shape
        if (split := self._split(node)) is None or node.dtype.hasobject or not node.inputs:
            return False
        if self._split(x := node.inputs[0]) is None or any(x.dtype.hasobject for x in node.inputs):
            return False
        if node.prim is Prim.REDUCE:
            return self.width(node) == 1 and node.axes == (x.rank - 1,)
        if node.prim is Prim.VIEW:
            row = flatten(symbolic.axes_of(node.shape)[:split], node.shape)
            return self.width(x) == 1 and not node.conditions and flatten(node.indices, x.shape) == row
        return node.prim in (Prim.MAP, Prim.RESHAPE)

    @property
    def holds_the_scores(self) -> bool:
        """Whether it starts from a product, and takes in nothing else that is as large."""
        inside, size = set(self.nodes), self.last.inputs[0].size
        given = {x for node in self.nodes if node.prim is not Prim.MATMUL for x in node.inputs} - inside
        computed = any(storage(x).prim not in (Prim.VIEW, Prim.INPUT, Prim.CONST) and x.size == size for x in given)
        return not computed and any(node.prim is Prim.MATMUL for node in self.nodes[1:])


class _Body:
    def __init__(self, chain: _Chain, new: dict[Node, Node], blocks_each: Dim) -> None:
        self.chain, self.new, self.program = chain, new, Program()
        self.block, self.length = Symbol("block"), Symbol("rows of a block")
        *batch, queries = chain.leading
        self.member = unflatten(self.block.expr // blocks_each, batch)
        self.first = self.block.expr % blocks_each * queries // blocks_each
        self.arguments: dict[Node, Node] = {}
        self.made: dict[Node, Node] = {}
        for node in reversed(chain.nodes):
            self.program.origin = node.origins[0] if node.origins else None
            made = self.made[node] = self._make(node)
            made.origins = list(dict.fromkeys(made.origins + node.origins))
        self.program.outputs = [self.made[chain.last]]

    def _whole(self, node: Node) -> Node:
        """A node of the new program. The body makes views again, so that they are not copied for it."""
        if node.prim is Prim.CONST and node.size == 1 or node.prim in (Prim.VIEW, Prim.RESHAPE):
            return self.program.add_like(node, [self._whole(x) for x in node.inputs])
        if node not in self.arguments:
            self.arguments[node] = self.program.add(Input(Parameter(len(self.arguments))), (), node.shape, node.dtype)
        return self.arguments[node]

    def _rows(self, node: Node) -> Node:
        if node in self.made:
            return self.made[node]
        width = self.chain.width(node)
        whole = prim.reshape(self._whole(self.new[node]), (*self.chain.leading, width))
        return prim.view(whole, (self.length.expr, width), lambda i, j: [*self.member, self.first + i, j])

    def _make(self, node: Node) -> Node:
        x, shape = self._rows(node.inputs[0]), (self.length.expr, self.chain.width(node))
        match node.prim:
            case Prim.MAP:
                return self.program.add(node.attrs, map(self._rows, node.inputs), shape, node.dtype)
            case Prim.REDUCE:
                return prim.reduce(node.combiner, x, [1], keepdims=True)
            case Prim.MATMUL:
                b = self._whole(self.new[node.inputs[1]])
                return prim.matmul(x, prim.view(b, b.shape[-2:], lambda *index: [*self.member, *index]))
        return prim.broadcast_to(x, shape)


def _most_rows(last: Node) -> int:
    return min(max(_BLOCK_SCORES // estimate(last.inputs[0].shape[-1], 1024), _FEWEST_ROWS), _MOST_ROWS)


def _may_end_attention(node: Node) -> bool:
    if node.prim is not Prim.MATMUL or node.rank < 3 or node.when != 1 or node.dtype.kind != "f":
        return False
    *batch, queries, keys = node.inputs[0].shape
    blocks = product(batch) * ceildiv(queries, _most_rows(node))
    return estimate(queries * keys) >= _FEWEST_SCORES and estimate(blocks) >= _FEWEST_BLOCKS


def _in_blocks(chain: _Chain, rewriter: Rewriter) -> Node:
    last, program, most_rows = chain.last, rewriter.program, _most_rows(chain.last)
    each = symbolic.maximum(ceildiv(last.shape[-2], most_rows), 1)
    body, count = _Body(chain, rewriter.new, each), product(last.shape[:-2]) * each
    blocks = Blocks(body.program, chain.rows, count, body.length, most_rows, (), (False,), body.block)
    loop = program.add(Loop(blocks), body.arguments, (), BOOL)
    return prim.reshape(program.add(Result(0), [loop], (chain.rows, last.shape[-1]), last.dtype), last.shape)


def attend_in_blocks(program: Program) -> Program:
    """Attention in a branch or a loop stays as it is, and so does that whose gradient needs the scores."""
    if not any(map(_may_end_attention, program.nodes)):
        return program
    rewriter = Rewriter(program)
    users = Counter([*[x for node in rewriter.nodes for x in node.inputs], *program.outputs, *program.updates.values()])
    chains: dict[Node, _Chain] = {}
    for node in filter(_may_end_attention, rewriter.nodes):
        if (chain := _Chain(node, users)).holds_the_scores and chains.keys().isdisjoint(chain.nodes):
            chains[node] = chain
    if not chains:
        return program
    rewriter.visit(rewriter.nodes, lambda node, _: _in_blocks(chains[node], rewriter) if node in chains else None)
    return rewriter.finish()
