"""Rewrites the primitives that have no loop form of their own, or a better one, in terms of the others.

The interpreter runs the program from before this pass, so it checks these rewrites too.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graphjit.compiler import philox, prim
from graphjit.compiler.nodes import Node, Prim, Program, fixed_slot, storage
from graphjit.compiler.products import Outside, PanelWidth, Products
from graphjit.kernels.symbolic import Dim, Shape, ceildiv, estimate, flatten, product

_UINT64 = np.dtype(np.uint64)
_LARGE_REDUCTION = 1 << 17  # elements that are worth sharing among threads
_FEW_RESULTS = 64
_TRUNCATION_DRAWS = 16  # too few of them are accepted in under one group in 10**14


def _words(seeds: Node, first_block: Node, shape: Shape, position: Callable[..., Dim]) -> Node:
    """The words of the stream at these positions, counted from the first block."""
    seed, seed2 = (prim.reshape(prim.narrow(seeds, 0, k, 1), ()) for k in (0, 1))
    places = prim.from_index(seeds.program, shape, position, _UINT64)
    return prim.philox(seed, seed2, first_block + (places >> 2), places & 3)


def _uniform(word: Callable[[int], Node], dtype: np.dtype) -> Node:
    if dtype.itemsize == 8:
        first, second = (prim.cast(word(k), _UINT64) for k in (0, 1))
        if dtype.kind == "u":
            return second << 32 | first
        return prim.bitcast((first & 0xFFFFF) << 32 | second | 1023 << 52, dtype) - 1
    if dtype == np.float16:
        return prim.bitcast(prim.cast(word(0) & 0x3FF | 15 << 10, np.uint16), dtype) - 1
    return word(0) if dtype.kind == "u" else prim.bitcast(word(0) & 0x7FFFFF | 127 << 23, dtype) - 1


def _normal(seeds: Node, first_block: Node, shape: Shape, number: Callable[..., Dim], dtype: np.dtype) -> Node:
    """The normal values with these numbers. A pair of them comes from one pair of uniform values, in one block."""
    program, wide = seeds.program, np.promote_types(dtype, np.float32)
    width = philox.words_per_value(wide)
    seed, seed2 = (prim.reshape(prim.narrow(seeds, 0, k, 1), ()) for k in (0, 1))
    numbers = prim.from_index(program, shape, number, _UINT64)
    start = (numbers >> 1) * (2 * width)
    block = first_block + (start >> 2)

    def uniform(which: int) -> Node:
        return _uniform(lambda k: prim.philox(seed, seed2, block, (start & 3) + (which * width + k)), wide)

    radius = prim.sqrt(prim.log(prim.maximum(uniform(0), philox.SMALLEST_UNIFORM)) * -2)
    angle = prim.cast(prim.cast(uniform(1), np.float64) * (2 * math.pi), wide)
    return radius * prim.select(prim.equal(numbers & 1, 0), prim.sin(angle), prim.cos(angle))


def _truncated_normal(seeds: Node, first_block: Node, shape: Shape, dtype: np.dtype) -> Node:
    width = philox.words_per_value(dtype)
    group = 4 // width
    groups, stride = ceildiv(product(shape), group), philox.BLOCKS_PER_VALUE // width * group
    draws = _normal(seeds, first_block, (groups, _TRUNCATION_DRAWS), lambda g, d: g * stride + d, dtype)
    accepted = prim.absolute(draws) < philox.TRUNCATION
    place = prim.select(accepted, prim.scan("add", prim.cast(accepted, np.int32), 1) - 1, -1)
    wanted = prim.iota(seeds.program, (groups, group, _TRUNCATION_DRAWS), 1, np.int32)
    chosen = prim.select(prim.equal(prim.expand_dims(place, 1), wanted), prim.expand_dims(draws, 1), 0)
    flat = prim.reshape(prim.reduce("add", chosen, [2]), [groups * group])
    return prim.view(flat, shape, lambda *index: [flatten(index, shape)])


def expand_random(node: Node, seeds: Node, first_block: Node) -> Node:
    shape, dtype = node.shape, node.dtype
    if node.attrs == ("uniform",):
        width = philox.words_per_value(dtype)
        return _uniform(lambda k: _words(seeds, first_block, shape, lambda *i: flatten(i, shape) * width + k), dtype)
    if node.attrs == ("normal",):
        return prim.cast(_normal(seeds, first_block, shape, lambda *index: flatten(index, shape), dtype), dtype)
    return prim.cast(_truncated_normal(seeds, first_block, shape, dtype), dtype)


def _split_reduction(node: Node, x: Node) -> Node | None:
    """A large reduction with few results first makes many, at fixed places, so that threads can share it."""
    combiner, axes = node.attrs
    if estimate(x.size) < _LARGE_REDUCTION or estimate(node.size) >= _FEW_RESULTS:
        return None
    first, *rest = [k for k in axes if x.shape[k] != 1]
    length = x.shape[first]
    if estimate(product(x.shape[k] for k in rest)) < 64:
        parts = next((p for p in range(64, 3, -1) if isinstance(length, int) and length % p == 0), None)
        if parts is None:
            return None
        x = prim.reshape(x, (*x.shape[:first], parts, length // parts, *x.shape[first + 1 :]))
        rest = [first + 1, *[k + 1 for k in rest]]
    return prim.reshape(prim.reduce(combiner, prim.reduce(combiner, x, rest), [first]), node.shape)


_RULES: dict[Prim, Callable[..., Node | None]] = {
    Prim.RANDOM: expand_random,
    Prim.REDUCE: _split_reduction,
}


def expand(program: Program, panel_width: PanelWidth = None, outside: Outside | None = None) -> Program:
    expanded = program.empty_like()
    new: dict[Node, Node] = {}
    nodes = sorted({*program.inputs, *program.live_nodes()}, key=lambda node: node.id)
    products = Products(program, nodes, new, panel_width, outside)
    for node in nodes:
        inputs, attrs = [new[x] for x in node.inputs], node.attrs
        expanded.origin = node.origins[0] if node.origins else None
        expanded.when = node.when
        result = _RULES[node.prim](node, *inputs) if node.prim in _RULES else products.rewrite(node)
        if node.prim is Prim.LOOP:
            attrs = (replace(attrs[0], body=expand(attrs[0].body, panel_width, Outside(products, attrs[0], inputs))),)
        if result is None and node.prim is Prim.RESHAPE:
            result = prim.reshape(inputs[0], node.shape)
        if result is None:
            result = expanded.add_like(node, inputs, attrs)
        result.origins = list(dict.fromkeys(result.origins + node.origins))
        new[node] = result

    def leaving(node: Node) -> Node:
        """A variable's old value is copied by a kernel, which is then ordered before the variable's update."""
        return prim.copy(node) if fixed_slot(storage(node)) in program.updates else node

    expanded.origin, expanded.when = None, 1
    expanded.outputs = [leaving(new[node]) for node in program.outputs]
    expanded.updates = {slot: leaving(new[node]) for slot, node in program.updates.items()}
    return expanded
