"""Writes random numbers as arithmetic on their counters, so that they fuse like any elementwise op.

The interpreter runs the program from before this pass, so it checks this too.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import UINT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.compiler.reference import philox
from graphjit.kernels.symbolic import Dim, Shape, ceildiv, flatten, product

_TRUNCATION_DRAWS = 16  # too few of them are accepted in under one group in 10**14


def _words(seeds: Node, first_block: Node, shape: Shape, position: Callable[..., Dim]) -> Node:
    """The words of the stream at these positions, counted from the first block."""
    seed, seed2 = (prim.reshape(prim.narrow(seeds, 0, k, 1), ()) for k in (0, 1))
    places = prim.from_index(seeds.program, shape, position, UINT64)
    return prim.philox(seed, seed2, first_block + (places >> 2), places & 3)


def _uniform(word: Callable[[int], Node], dtype: np.dtype) -> Node:
    if dtype.itemsize == 8:
        first, second = (prim.cast(word(k), UINT64) for k in (0, 1))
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
    numbers = prim.from_index(program, shape, number, UINT64)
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
    if node.distribution == "uniform":
        width = philox.words_per_value(dtype)
        return _uniform(lambda k: _words(seeds, first_block, shape, lambda *i: flatten(i, shape) * width + k), dtype)
    if node.distribution == "normal":
        return prim.cast(_normal(seeds, first_block, shape, lambda *index: flatten(index, shape), dtype), dtype)
    return prim.cast(_truncated_normal(seeds, first_block, shape, dtype), dtype)


def expand_random_ops(program: Program) -> Program:
    return rewrite(program, Prim.RANDOM, expand_random, lambda node: True)
