"""Turns a large reduction with few results into two. The first has many results, so that threads can share it.

The parts follow from the sizes alone, so results do not depend on the threads.
"""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.kernels.symbolic import estimate, product

_LARGE_REDUCTION = 1 << 17  # elements that are worth sharing among threads
_FEW_RESULTS = 64


def _is_worth_it(node: Node) -> bool:
    return estimate(node.inputs[0].size) >= _LARGE_REDUCTION and estimate(node.size) < _FEW_RESULTS


def _split(node: Node, x: Node) -> Node | None:
    combiner, axes = node.combiner, node.axes
    first, *rest = [k for k in axes if x.shape[k] != 1]
    length = x.shape[first]
    if estimate(product(x.shape[k] for k in rest)) < 64:
        parts = next((p for p in range(64, 3, -1) if isinstance(length, int) and length % p == 0), None)
        if parts is None:
            return None
        x = prim.reshape(x, (*x.shape[:first], parts, length // parts, *x.shape[first + 1 :]))
        rest = [first + 1, *[k + 1 for k in rest]]
    return prim.reshape(prim.reduce(combiner, prim.reduce(combiner, x, rest), [first]), node.shape)


def split_reductions(program: Program) -> Program:
    return rewrite(program, Prim.REDUCE, _split, _is_worth_it)
