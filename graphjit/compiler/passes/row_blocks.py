"""Lets each thread carry a block of the batch's rows through many small products, in cache and with no barrier.

The nodes whose every row depends only on the same row of the batch become the body of a loop over blocks. A sum over
the rows, such as a weight's gradient, is made for each block, and the blocks are added afterwards. The blocks follow
from the sizes alone, so results do not depend on the threads.
"""

from __future__ import annotations

from collections import Counter

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import BOOL
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Blocks, Input, Loop, Prim, Result, View
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Parameter
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Symbol, axes_of, ceildiv, estimate
from graphjit.util import nest

_FEWEST_PRODUCTS = 16
_LARGEST_MEAN_MATRIX = 80 * 80  # with larger ones, arithmetic outweighs barriers and memory
_BLOCK_BYTES, _MOST_BLOCK_BYTES = 256 << 10, 1 << 20  # of the products' results in one block
_FEWEST_ROWS, _MOST_ROWS, _ROW_UNIT = 48, 240, 24
_HAVE_DIMS = (Prim.SIZES, Prim.INDEX, Prim.VIEW, Prim.MERGE, Prim.CONCAT)  # in their attrs


def _is_fixed(shape: symbolic.Shape) -> bool:
    return all(isinstance(size, int) for size in shape)


def _follows_effects(node: Node) -> bool:
    """Effects keep their order. What uses a size or a predicate from data relies on those that bind and guard it."""
    dims = [node.when, *node.shape, *[size for x in node.inputs for size in x.shape]]
    dims += nest.flatten(node.attrs if node.prim in _HAVE_DIMS else ())
    symbols = {leaf for dim in dims for leaf in symbolic.leaves(dim) if isinstance(leaf, Symbol)}
    return node.is_effect or not symbols <= node.program.input_symbols


class _Analysis:
    """Sorts the nodes into those before the loop, those `by_row` and the `sums` in it, and those `after` it."""

    def __init__(self, nodes: list[Node], rows: Dim) -> None:
        self.rows = rows
        self.by_row: set[Node] = set()
        self.sums: dict[Node, tuple[Node, ...]] = {}  # with the nodes that a block's share is made from
        self.after: set[Node] = set()
        self.users = Counter(x for node in nodes for x in node.inputs)
        late_effect = False
        for node in nodes:
            if node.when == 1 and self._works_by_row(node):
                self.by_row.add(node)
            elif node.when == 1 and (terms := self._summed(node)) is not None:
                self.sums[node] = terms
            elif not all(map(self.is_before, node.inputs)) or late_effect and _follows_effects(node):
                self.after.add(node)
                late_effect |= node.is_effect

    def is_before(self, node: Node) -> bool:
        return node not in self.by_row and node not in self.sums and node not in self.after

    def has_rows(self, node: Node) -> bool:
        """Whether a block can have its own rows of it."""
        usable = node in self.by_row or self.is_before(node)
        return usable and node.shape[:1] == (self.rows,) and _is_fixed(node.shape[1:]) and not node.dtype.hasobject

    def is_whole(self, node: Node) -> bool:
        return self.is_before(node) and _is_fixed(node.shape) and not node.dtype.hasobject

    def is_broadcast(self, node: Node) -> bool:
        """A view that repeats one value for every row. It is made again wherever it is used."""
        dims = (*node.indices, *node.conditions) if node.prim is Prim.VIEW else ()
        return node.prim is Prim.VIEW and self.is_whole(node.inputs[0]) and self._ignore_the_row(node, dims)

    def _ignore_the_row(self, view: Node, dims: tuple[Dim, ...]) -> bool:
        others = frozenset().union(*map(symbolic.leaves, axes_of(view.shape)[1:]))
        return all(symbolic.leaves(dim) <= others for dim in dims)

    def _works_by_row(self, node: Node) -> bool:
        if not self.has_rows(node) or not node.inputs or not self.has_rows(node.inputs[0]):
            return False
        match node.prim:
            case Prim.MAP:
                return all(map(self.has_rows, node.inputs))
            case Prim.CONCAT:
                return node.axis > 0 and all(map(self.has_rows, node.inputs))
            case Prim.REDUCE:
                return 0 not in node.axes
            case Prim.MATMUL:
                return node.rank == 2 and self.is_whole(node.inputs[1])
            case Prim.VIEW:
                (first, *index), conditions = node.indices, node.conditions
                return first == axes_of(node.shape)[0] and self._ignore_the_row(node, (*index, *conditions))
        return node.prim is Prim.RESHAPE

    def _summed(self, node: Node) -> tuple[Node, ...] | None:
        if node.dtype.kind != "f" or not _is_fixed(node.shape):
            return None
        if node.prim is Prim.REDUCE and node.combiner == "add" and 0 in node.axes:
            return node.inputs if node.inputs[0] in self.by_row else None
        if node.prim is Prim.MATMUL and node.rank == 2 and node.inputs[1] in self.by_row:
            x = prim.permute(node.inputs[0], [1, 0])
            if self._works_by_row(x):
                self.by_row.add(x)
            made_here = x.prim in (Prim.VIEW, Prim.RESHAPE) and x not in self.by_row and not self.is_before(x.inputs[0])
            return (x, node.inputs[1]) if self.has_rows(x) and not made_here else None
        adds = node.prim is Prim.RESHAPE or node.prim is Prim.MAP and node.function == "add"
        return node.inputs if adds and all(x in self.sums and self.users[x] == 1 for x in node.inputs) else None


def _rows_in_a_block(analysis: _Analysis) -> int | None:
    products = [node for node in analysis.by_row if node.prim is Prim.MATMUL]
    matrices = [estimate(node.inputs[1].size) for node in products]
    count = len(products) + sum(node.prim is Prim.MATMUL for node in analysis.sums)
    if count < _FEWEST_PRODUCTS or sum(matrices) > _LARGEST_MEAN_MATRIX * len(products):
        return None
    row_bytes = max(sum(estimate(node.shape[1]) * node.dtype.itemsize for node in products), 1)
    if row_bytes * _FEWEST_ROWS > _MOST_BLOCK_BYTES:
        return None
    return min(max(_BLOCK_BYTES // row_bytes // _ROW_UNIT * _ROW_UNIT, _FEWEST_ROWS), _MOST_ROWS)


def _again(node: Node, program: Program, inputs: list[Node], shape: symbolic.Shape) -> Node:
    """The node in another program, perhaps with another number of rows."""
    attrs = node.attrs
    if node.prim is Prim.VIEW and shape != node.shape:
        parts, axes = (node.indices, node.conditions), axes_of(shape)
        attrs = View(*[tuple(symbolic.at_position(dim, node.shape, axes) for dim in dims) for dims in parts])
    return program.add_like(node, inputs, attrs, shape)


class _Body:
    def __init__(self, analysis: _Analysis, outputs: list[Node]) -> None:
        self.analysis, self.program, self.length = analysis, Program(), Symbol("rows of a block")
        self.arguments: dict[tuple[Node, bool], Node] = {}  # by the outer node, and whether it is cut into rows
        self.made: dict[Node, Node] = {}
        needed, stack = set(outputs), list(outputs)
        while stack:
            node = stack.pop()
            inner = [x for x in analysis.sums.get(node, node.inputs) if not analysis.is_before(x) and x not in needed]
            needed.update(inner)
            stack += inner
        # A transposed operand's node may be newer than the product that it was made for.
        for node in sorted(needed, key=lambda node: (node in analysis.sums, node.id)):
            self.made[node] = self._make(node)
        self.program.outputs = [self.made[node] for node in outputs]

    def _shape(self, node: Node) -> symbolic.Shape:
        return (self.length.expr, *node.shape[1:])

    def _parameter(self, node: Node, cut: bool) -> Node:
        if (node, cut) not in self.arguments:
            source, shape = Parameter(len(self.arguments)), self._shape(node) if cut else node.shape
            self.arguments[node, cut] = self.program.add(Input(source), (), shape, node.dtype)
        return self.arguments[node, cut]

    def _whole(self, node: Node) -> Node:
        transparent = node.prim is Prim.VIEW and self.analysis.is_whole(node.inputs[0])
        if node.prim is Prim.CONST or transparent:
            return _again(node, self.program, [self._whole(x) for x in node.inputs], node.shape)
        return self._parameter(node, cut=False)

    def _rows(self, node: Node) -> Node:
        if node in self.made:
            return self.made[node]
        if self.analysis.is_broadcast(node):
            return _again(node, self.program, [self._whole(node.inputs[0])], self._shape(node))
        return self._parameter(node, cut=True)

    def _make(self, node: Node) -> Node:
        if node in self.analysis.by_row:
            whole = [node.prim is Prim.MATMUL and position == 1 for position in range(len(node.inputs))]
            inputs = [self._whole(x) if is_whole else self._rows(x) for x, is_whole in zip(node.inputs, whole)]
            return _again(node, self.program, inputs, self._shape(node))
        inputs = [self._rows(x) for x in self.analysis.sums[node]]
        if node.prim is Prim.MATMUL:
            inputs[0] = prim.permute(inputs[0], [1, 0])
        return _again(node, self.program, inputs, node.shape)


def _rebuild(rewriter: Rewriter, analysis: _Analysis, most_rows: int) -> Program:
    program, nodes = rewriter.source, rewriter.nodes
    roots = [*program.effects, *program.outputs, *program.updates.values()]
    later = set(roots)
    for node in reversed(nodes):
        if node in later and node in analysis.after:
            later.update(node.inputs)
    outputs = [node for node in nodes if node in later and (node in analysis.by_row or node in analysis.sums)]
    body, rebuilt, new, rows = _Body(analysis, outputs), rewriter.program, rewriter.new, analysis.rows
    rewriter.visit(sorted({*filter(analysis.is_before, nodes), *[x for x, _ in body.arguments]}, key=lambda x: x.id))
    # An even number suits most numbers of threads.
    count = symbolic.maximum(symbolic.minimum(ceildiv(rows, 2 * most_rows) * 2, ceildiv(rows, 8)), 1)
    cut, sums = tuple(cut for _, cut in body.arguments), tuple(node in analysis.sums for node in outputs)
    blocks = Blocks(body.program, rows, count, body.length, most_rows, cut, sums)
    loop = rebuilt.add(Loop(blocks), [new[x] for x, _ in body.arguments], (), BOOL)
    for position, (node, summed) in enumerate(zip(outputs, sums)):
        result = rebuilt.add(Result(position), [loop], (*[count] * summed, *node.shape), node.dtype)
        new[node] = prim.reduce("add", result, [0]) if summed else result
        new[node].origins = list(node.origins)
    rewriter.visit([node for node in nodes if node in analysis.after and node in later])
    return rewriter.finish()


def cut_into_blocks(program: Program) -> Program:
    """The same program, if blocks would not pay. Branches, loops and sizes that come from data stay outside them."""
    rewriter = Rewriter(program)
    nodes = rewriter.nodes
    heights = Counter(node.shape[0] for node in nodes if node.prim is Prim.MATMUL and node.rank == 2 and node.when == 1)
    if heights.total() < _FEWEST_PRODUCTS:
        return program
    rows = max(heights, key=lambda size: heights[size] * estimate(size))
    analysis = _Analysis(nodes, rows)
    most_rows = _rows_in_a_block(analysis)
    if most_rows is None or isinstance(rows, int) and rows <= most_rows:
        return program
    return _rebuild(rewriter, analysis, most_rows)
