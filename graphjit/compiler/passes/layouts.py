"""Keeps the images of a convolutional network with their channels last, whatever order the graph gives them.

A convolution in NCHW is one in NHWC between two transposes. This pass moves each transpose past the elementwise ops,
reductions and concatenations that follow it, until it meets the next convolution's and they cancel.
"""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Concat, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.kernels import symbolic


def _order_in_memory(x: Node) -> list[int] | None:
    """If it transposes a tensor, perhaps with padding or slices: its axes, in the order that they have there."""
    if x.prim is not Prim.VIEW or x.rank < 3 or x.inputs[0].rank != x.rank:
        return None
    axes = {symbolic.sole_atom(axis): k for k, axis in enumerate(symbolic.axes_of(x.shape))}
    used = [[axes[leaf] for leaf in symbolic.leaves(index) if leaf in axes] for index in x.indices]
    wide = [k for found in used for k in found]
    if any(len(found) > 1 for found in used) or sorted(wide) != [k for k in range(x.rank) if x.shape[k] != 1]:
        return None
    single = iter(k for k in range(x.rank) if x.shape[k] == 1)
    return None if wide == sorted(wide) else [found[0] if found else next(single) for found in used]


def _restored(x: Node, order: list[int]) -> Node:
    return prim.permute(x, sorted(range(len(order)), key=order.__getitem__))


def _moved(node: Node, inputs: list[Node]) -> Node | None:
    if node.prim not in (Prim.MAP, Prim.REDUCE, Prim.CONCAT) or any(x.dtype.hasobject for x in inputs):
        return None
    if (order := next(filter(None, map(_order_in_memory, inputs)), None)) is None:
        return None
    inputs = [prim.permute(x, order) for x in inputs]
    if node.prim is Prim.REDUCE:
        made = prim.reduce(node.combiner, inputs[0], [order.index(axis) for axis in node.axes])
        order = [axis for axis in order if axis not in node.axes]
    else:
        attrs = Concat(order.index(node.axis), node.starts) if node.prim is Prim.CONCAT else node.attrs
        made = inputs[0].program.add_like(node, inputs, attrs, tuple(node.shape[axis] for axis in order))
    return _restored(made, order)


def keep_channels_last(program: Program) -> Program:
    nodes = list(program.all_nodes())
    if not any(x.prim is Prim.VIEW and x.inputs[0].prim is Prim.CONVOLVE and _order_in_memory(x) for x in nodes):
        return program
    rewriter = Rewriter(program)

    def visit(node: Node, inputs: list[Node]) -> Node | None:
        if node.prim is Prim.LOOP:
            return rewriter.loop_with(node, inputs, keep_channels_last(node.loop.body))
        return _moved(node, inputs)

    rewriter.visit(rewriter.nodes, visit)
    return rewriter.finish()
