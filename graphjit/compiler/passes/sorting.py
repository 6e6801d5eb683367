"""Prepares top-k and scatters for a GPU, where a kernel has no memory but its operands, and no atomics are used.

Top-k becomes a merge sort, whose result has the room that it works in. A scatter gets its updates sorted by their rows.
The sort is stable, so the results are the same, and the updates of one row are neighbours: its kernel relies on that.
"""

from __future__ import annotations

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.dtypes import INT32, INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Native, Prim, Routine
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.kernels.symbolic import Dim

MERGE_SORT = Routine("merge_sort")


def _order(x: Node, count: Dim, dtype: np.dtype) -> Node:
    """As `prim.top_k`. In each row of the routine's result, the positions are followed by room for two rows."""
    *batch, length = x.shape
    result = x.program.add(Native(MERGE_SORT, len(batch)), [x], (*batch, count + 2 * length), dtype)
    return prim.narrow(result, len(batch), 0, count)


def _top_k(node: Node, x: Node) -> Node:
    return _order(x, node.shape[-1], node.dtype)


def _scatter(node: Node, base: Node, indices: Node, rows: Node) -> Node:
    count = indices.size
    order = _order(indices, count, INT32 if isinstance(count, int) and count < 2**31 else INT64)
    return base.program.add_like(node, [base, prim.gather(indices, order), prim.gather(rows, order)])


def has_merge_sort(backend: Backend) -> bool:
    return MERGE_SORT.name in backend.routines


def sort_by_merging(program: Program) -> Program:
    program = rewrite(program, Prim.NATIVE, _top_k, lambda x: x.routine.name == "top_k")
    return rewrite(program, Prim.SCATTER, _scatter, lambda x: not x.dtype.hasobject and x.inputs[1].size != 1)
