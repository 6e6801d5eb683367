"""Rewrites matrix products into forms that run faster.

On any device, a product makes only the columns that are used, and a long sum of products becomes one product. For the
CPU's tiles, weights that many products use are packed once, and a small result is shared among threads along the depth.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.nodes import Node, fixed_slot, storage
from graphjit.compiler.ir.primitives import Blocks, Input, Matmul, Prim, Reduce, View, While
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Parameter
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.compiler.schedule.keeping import LEAST_KEPT, Steady
from graphjit.compiler.schedule.operands import Strided, operands
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, axes_of, ceildiv, estimate

_TINY_PRODUCT = 512  # multiplications; up to here a product is better off fused with its neighbours
_LONG_DOT, _LARGE_MATRIX = 128, 1 << 14  # from here on, a product with a vector is worth a kernel of its own
_MANY_TERMS = 8  # as in the gradient of an unrolled recurrence
_MANY_USERS, _WORTH_PACKING = 3, 256  # products, and elements
_INDIVISIBLE_RESULT, _SMALL_RESULT, _MODEST_RESULT = 512, 1 << 14, 1 << 17  # elements
_ONE_TILE = 32  # elements; a step of depth then takes a cycle or two, which does not earn a second kernel
_MOST_PARTS = 64
_LEAST_DEPTH, _LEAST_STREAMED, _TRAINED_IN_CACHE = 256, 1 << 19, range(1 << 17, 1 << 19)  # elements
# The least rows that a product can have. With fewer, B is read in place; with more, packing it each time costs little.
_KEEPING_ROWS = range(13, 1024)
_MOST_KEPT_BYTES = 1 << 29  # for one plan. It gains a tenth, which is not worth doubling a very large model


def flipped(x: Node) -> Node:
    return prim.permute(x, [1, 0])


def is_add(node: Node) -> bool:
    return node.prim is Prim.MAP and node.function == "add"


def row_pieces(node: Node, inputs: Sequence[Node]) -> list[Node] | None:
    """For a node that sums over rows, X and G if it is Xᵀ G, or G if it is the column sums of G."""
    if not inputs or inputs[0].rank != 2:
        return None
    if node.prim is Prim.REDUCE and node.attrs == Reduce("add", (0,)):
        return list(inputs)
    if node.prim is Prim.MATMUL and inputs[0].prim is Prim.VIEW and not inputs[0].conditions:
        x = flipped(inputs[0])
        windows = x.prim is Prim.RESHAPE and x.inputs[0].prim is Prim.VIEW  # stacking would copy them out
        return [x, inputs[1]] if not windows and x.size == inputs[0].inputs[0].size else None
    return None


def _along_the_depth(a: Node, b: Node, most_rows: int, count: int) -> Node:
    """With up to so many rows, threads share out `count` parts of the depth, and so each reads whole rows of B.

    If the rows are unknown, there are two products, of which a run leaves one without rows or the other without depth.
    """
    (m, k), n, program = a.shape, b.shape[1], a.program
    many = symbolic.minimum(symbolic.maximum(m - most_rows, 0), 1)
    few_rows, depth = symbolic.minimum(m, most_rows * (1 - many)), symbolic.minimum(k * many, k)
    parts = program.add(Matmul("split"), [prim.narrow(a, 0, 0, few_rows), b], (count, few_rows, n), a.dtype)

    def part(number: int) -> Node:
        return prim.view(parts, (m, n), lambda i, j: [number, i, j], lambda i, j: [few_rows - 1 - i])

    terms = list(map(part, range(count)))
    if depth != 0:
        terms.append(program.add(Matmul(), [prim.narrow(a, 1, 0, depth), prim.narrow(b, 0, 0, depth)], (m, n), a.dtype))
    return functools.reduce(operator.add, terms)


class Outside(NamedTuple):
    """What is around a loop's body. The body may add to the arguments what it wants made beforehand."""

    products: Products
    loop: While | Blocks
    arguments: list[Node]


class Products:
    def __init__(self, rewriter: Rewriter, backend: Backend, outside: Outside | None) -> None:
        self.rewriter, self.new, self.backend, self.outside = rewriter, rewriter.new, backend, outside
        program, nodes = rewriter.source, rewriter.nodes
        self.users: dict[Node, list[Node | None]] = {node: [] for node in nodes}
        self.sharing: dict[Node, int] = {}
        self._packed: dict[tuple, Node] = {}
        self._narrowed: dict[Node, tuple[Node, int]] = {}
        self._steady = Steady(program.updates)
        self._kept_bytes: dict[Node, int] = {}  # of each matrix that is worth keeping, with those before it
        for node in nodes:
            for x in node.inputs:
                self.users[x].append(node)
            if node.prim is Prim.MATMUL:
                self.sharing[node.inputs[1]] = self.sharing.get(node.inputs[1], 0) + 1
        for node in (*program.outputs, *program.updates.values()):
            self.users[node].append(None)

    def rewrite(self, node: Node, inputs: list[Node]) -> Node | None:
        if node.prim is Prim.LOOP:
            body = rewrite_products(node.loop.body, self.backend, Outside(self, node.loop, inputs))
            return self.rewriter.loop_with(node, inputs, body)
        if node.prim is Prim.RESHAPE:
            return prim.reshape(inputs[0], node.shape)
        if node.prim is Prim.MATMUL:
            return self._matmul(node)
        if node.prim is Prim.VIEW and node.inputs[0] in self._narrowed:
            narrow, start = self._narrowed[node.inputs[0]]

            def index(*position: Dim) -> list[Dim]:
                *rows, column = (symbolic.at_position(dim, node.shape, position) for dim in node.indices)
                return [*rows, column - start]

            return prim.view(narrow, node.shape, index)
        return self._sum(node) if is_add(node) and not self._is_inner_term(node) else None

    def _matmul(self, node: Node) -> Node:
        (a, b), shared = (self.new[x] for x in node.inputs), self.sharing[node.inputs[1]] >= _MANY_USERS
        if used := self._used_columns(node):
            narrow = self.multiply(a, prim.narrow(b, b.rank - 1, used.start, len(used)), shared)
            self._narrowed[node] = narrow, used.start
            narrow.origins = list(node.origins)
        return self.multiply(a, b, shared and not used, used is None)

    def _used_columns(self, node: Node) -> range | None:
        """If slices are all that read the product, and leave out enough of it."""
        columns, ends = node.shape[-1], []
        for user in self.users[node]:
            if user is None or user.prim is not Prim.VIEW or user.conditions or not user.shape:
                return None
            start = user.indices[-1] - axes_of(user.shape)[-1]
            if not (isinstance(start, int) and isinstance(user.shape[-1], int)):
                return None
            ends += [start, start + user.shape[-1]]
        used = range(min(ends), max(ends)) if ends else None
        return used if used and isinstance(columns, int) and 8 * len(used) <= 7 * columns else None

    def _is_inner_term(self, node: Node) -> bool:
        """Whether its only use is in a larger sum."""
        user, *others = self.users[node] or [None]
        return not others and user is not None and is_add(user) and user.when == node.when

    def _sum(self, root: Node) -> Node | None:
        """Σ Xᵢᵀ Gᵢ is Xᵀ G, and Σ of column sums is one column sum, with the pieces one below another."""
        terms, stack = [], list(reversed(root.inputs))
        while stack:
            term = stack.pop()
            if is_add(term) and self._is_inner_term(term):
                stack += reversed(term.inputs)
            else:
                terms.append(term)
        if len(terms) < _MANY_TERMS or root.when != 1 or root.dtype.kind != "f":
            return None
        groups: dict[tuple, dict[Node, list[Node]]] = {}
        for term in terms:
            if self._is_inner_term(term) and (pieces := self._pieces(term)):
                groups.setdefault(tuple(piece.shape[1] for piece in pieces), {})[term] = pieces
        merged = max(groups.values(), key=len, default={})
        if len(merged) < _MANY_TERMS:
            return None
        # In the order in which they were made, so that sums over the same pieces share their stack.
        columns = zip(*sorted(merged.values(), key=lambda pieces: pieces[-1].id))
        *x, g = (prim.concat(column, 0) for column in columns)
        total = self.multiply(flipped(x[0]), g) if x else prim.reduce("add", g, [0])
        total.origins = list(dict.fromkeys(op for term in merged for op in storage(term).origins))
        total = prim.reshape(total, root.shape)
        for term in terms:
            total = total if term in merged else total + self.new[term]
        return total

    def _pieces(self, term: Node) -> list[Node] | None:
        node = storage(term)
        alone = node.when == 1 and len(self.users[node]) == 1
        return row_pieces(node, [self.new[x] for x in node.inputs]) if alone else None

    def multiply(self, a: Node, b: Node, shared: bool = False, live: bool = True) -> Node:
        (m, k), n, program = a.shape[-2:], b.shape[-1], a.program
        if a.dtype.kind != "f" or self._is_plain_sum(m, k, n):
            return prim.reduce("add", prim.expand_dims(a, -1) * prim.expand_dims(b, -3), [a.rank - 1])
        node = program.add(Matmul(), [a, b], (*a.shape[:-1], n), a.dtype)
        if not self.backend.packs_matrices or not live:
            return node
        left, right = operands(node)
        if isinstance(left, Strided) and self._wastes_lanes(a, left, n):
            order = [*range(a.rank - 2), a.rank - 1, a.rank - 2]
            return prim.permute(self.multiply(prim.permute(b, order), prim.permute(a, order)), order)
        is_reused = a.rank == 2 and (shared or self._invariant(right.source) is not None)
        if (is_reused or self._is_worth_keeping(m, b, right)) and (packed := self._panels(b, right)) is not None:
            return program.add(Matmul("packed"), [a, packed], node.shape, a.dtype)
        if (cut := self._cut_for_few_rows(b, right)) is not None and estimate(m, 1) <= cut[0]:
            return _along_the_depth(a, b, *cut)
        in_blocks = self.outside is not None and isinstance(self.outside.loop, Blocks)
        if a.rank == 2 and not in_blocks and (parts := self._parts(m * n, k)) != 1:
            return prim.reduce("add", program.add(Matmul("split"), [a, b], (parts, m, n), a.dtype), [0])
        return node

    def _is_worth_keeping(self, rows: Dim, b: Node, right: Strided) -> bool:
        """Whether to pack weights that the step does not change, which `keep_weights` then does only when they have."""
        is_large = estimate(b.size) >= LEAST_KEPT and estimate(rows, 1) in _KEEPING_ROWS
        if self.outside is not None or not is_large or right.source not in self._steady:
            return False
        self._kept_bytes.setdefault(b, sum(estimate(x.size) * x.dtype.itemsize for x in (*self._kept_bytes, b)))
        return self._kept_bytes[b] <= _MOST_KEPT_BYTES

    def _cut_for_few_rows(self, b: Node, right: Strided) -> tuple[int, int] | None:
        """For weights that cost more to fetch than partial sums do: up to how many rows, and in how many parts."""
        depth, is_plain = b.shape[0], b.rank == 2 and right.flat == symbolic.flatten(axes_of(b.shape), b.shape)
        if self.outside is not None or not is_plain or not isinstance(b.size, int) or estimate(depth) < _LEAST_DEPTH:
            return None
        if b.size >= _LEAST_STREAMED and right.source in self._steady:
            return 2, 8  # main memory delivers whole rows a quarter sooner than parts of them
        if b.size in _TRAINED_IN_CACHE and fixed_slot(right.source) in self.rewriter.source.updates:
            return estimate(depth) // 8, 2  # the last step's update has left each half in the cache of one core
        return None

    def _is_plain_sum(self, m: Dim, k: Dim, n: Dim) -> bool:
        """For tiny products and small ones with a vector, register tiles would be mostly padding."""
        work = m * k * n
        if k == 1 or isinstance(work, int) and work <= _TINY_PRODUCT:
            return True
        large = isinstance(k, int) and k >= _LONG_DOT and estimate(work) >= _LARGE_MATRIX and m * n != 1
        return 1 in (m, n) and not (large and self.backend.packs_matrices)

    def _wastes_lanes(self, a: Node, left: Strided, n: Dim) -> bool:
        """Whether vectors had better run down the result's long columns, along which A is contiguous."""
        m, row = a.shape[-2], symbolic.sole_atom(axes_of(a.shape)[-2])
        if not isinstance(m, int) or not isinstance(n, int) or row is None or symbolic.stride(left.flat, row) != 1:
            return False
        width = self.backend.panel_width(n, a.dtype.itemsize)
        wasteful = 4 * (-n % width) >= n
        return wasteful and m >= 16 * n and m * estimate(a.shape[-1]) >= 1 << 17

    @staticmethod
    def _parts(results: Dim, depth: Dim) -> Dim:
        """Into how many parts to cut the depth. Each thread then reads only its own rows of a batch."""
        if not isinstance(results, int) or not _ONE_TILE < results <= _MODEST_RESULT:
            return 1
        length = 256 if results <= _SMALL_RESULT else 2048
        if estimate(depth) <= 4 * length and (isinstance(depth, int) or results > _INDIVISIBLE_RESULT):
            return 1
        return symbolic.maximum(symbolic.minimum(ceildiv(depth, 2 * length) * 2, _MOST_PARTS), 1)

    def _invariant(self, source: Node) -> Node | None:
        """What a parameter that no iteration changes is, outside the loop."""
        if self.outside is not None and source.prim is Prim.INPUT and isinstance(source.source, Parameter):
            position = source.input_number
            return None if self.outside.loop.varies(position) else self.outside.arguments[position]
        return None

    def _panels(self, b: Node, right: Strided) -> Node | None:
        """B as a view of its packed copy. The view is not folded, even if that copy is a constant."""
        fixed = all(isinstance(leaf, symbolic.Axis) for leaf in symbolic.leaves(right.flat))
        n = b.shape[-1]
        if not fixed or n == 1 or not isinstance(b.size, int) or not isinstance(n, int) or b.size < _WORTH_PACKING:
            return None
        width = self.backend.panel_width(n, b.dtype.itemsize)
        ready = n == width and right.flat == symbolic.flatten(axes_of(b.shape), b.shape)
        if ready or right.source.when != 1 or not isinstance(right.source.size, int):
            return None
        packed = self._pack(right.source, right.flat, b.shape, width)
        *batch, k, j = axes_of(b.shape)
        return b.program.add(View((*batch, j // width, k, j % width), ()), [packed], b.shape, b.dtype)

    def _pack(self, source: Node, flat: Dim, shape: symbolic.Shape, width: int) -> Node:
        """[*batch, panels, depth, width], made once: outside every loop and branch that does not change the source."""
        key, program = (source, flat, shape), source.program
        if key in self._packed:
            return self._packed[key]
        if (argument := self._invariant(source)) is not None and argument.when == 1:
            assert self.outside is not None
            around, _, arguments = self.outside
            arguments.append(around._pack(argument, flat, shape, width))
            packed = program.add(Input(Parameter(len(arguments) - 1)), (), arguments[-1].shape, source.dtype)
        else:

            def index(*position: Dim) -> list[Dim]:
                *batch, panel, k, j = position
                return [symbolic.at_position(flat, shape, [*batch, k, panel * width + j])]

            with prim.predicated(program, 1):
                whole = prim.unfolded(source) if estimate(source.size) >= LEAST_KEPT else source
                elements, (*batch, depth, columns) = prim.reshape(whole, [source.size]), shape
                panels = [*batch, ceildiv(columns, width), depth, width]
                packed = prim.copy(prim.view(elements, panels, index, lambda *i: [columns - 1 - i[-3] * width - i[-1]]))
        return self._packed.setdefault(key, packed)


def rewrite_products(program: Program, backend: Backend, outside: Outside | None = None) -> Program:
    rewriter = Rewriter(program)
    rewriter.visit(rewriter.nodes, Products(rewriter, backend, outside).rewrite)
    return rewriter.finish()
