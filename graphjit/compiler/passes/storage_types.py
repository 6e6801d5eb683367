"""Takes a program that has complex or bfloat16 values, and gives one that has only types which kernels know.

`prim` has already written the arithmetic on them in real numbers, so what is left only moves them. A complex tensor
becomes a real one with a last axis of 2, and a bfloat16 one becomes its bits. Both are the same bytes, so arrays go in
and out of the plan uncopied. The two parts of a complex value stay apart until something needs it in memory.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import IMPLEMENTED, is_complex, stored
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Attributes, Host, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import Rewriter
from graphjit.kernels import symbolic


def _as_declared(function: Callable[..., Sequence[Any]], dtypes: Sequence[np.dtype | None], *arguments: Any) -> Any:
    """Calls a host function on arguments of the dtypes that it was written for."""
    return function(*[x if dtype is None else _viewed(x, dtype) for x, dtype in zip(arguments, dtypes)])


def _viewed(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if array.dtype == dtype:  # a feed, or another call's result, which Python hands over as it is
        return array
    return np.ascontiguousarray(array).view(dtype).reshape(array.shape[: array.ndim - is_complex(dtype)])


class _Storing:
    def __init__(self, source: Program) -> None:
        self.rewriter = Rewriter(source)
        self.program = self.rewriter.program
        self._parts: dict[Node, tuple[Node, Node]] = {}  # of the old nodes that were not made in memory

    def parts(self, node: Node) -> tuple[Node, Node]:
        return self._parts.get(node) or prim.split_pairs(self.rewriter.new[node])

    def _joined(self, node: Node, parts: Sequence[Node]) -> Node:
        self._parts[node] = parts[0], parts[1]
        return prim.stack(parts, node.rank)

    def _moved(self, node: Node, inputs: Sequence[Node]) -> Node:
        """What a reshape, a view or a concatenation makes of one part."""
        if node.prim is Prim.RESHAPE:
            return prim.reshape(inputs[0], node.shape)
        if node.prim is Prim.CONCAT:
            return self.program.add(node.attrs, inputs, node.shape, inputs[0].dtype)

        def at(dims: Sequence[symbolic.Dim]) -> Callable[..., list[symbolic.Dim]]:
            return lambda *index: list(dims)

        return prim.view(inputs[0], node.shape, at(node.indices), at(node.conditions))

    def rule(self, node: Node, inputs: list[Node]) -> Node | None:
        if node.prim is Prim.LOOP:
            return self.rewriter.loop_with(node, inputs, use_storage_types(node.loop.body))
        if all(x.dtype in IMPLEMENTED for x in (node, *node.inputs)):
            return None
        dtype, extra = stored(node.dtype)
        attrs: Attributes = node.attrs
        if node.prim is Prim.CONST:
            return prim.constant(self.program, node.value.reshape(-1).view(dtype).reshape(node.shape + extra))
        if node.prim is Prim.MAP:
            return self._map(node, inputs)
        if node.prim in (Prim.RESHAPE, Prim.VIEW, Prim.CONCAT) and is_complex(node.dtype):
            return self._joined(node, [self._moved(node, each) for each in zip(*map(self.parts, node.inputs))])
        if node.prim is Prim.HOST:
            dtypes = [None] * node.call.sees_run + [x.dtype for x in node.inputs]
            attrs = Host(replace(node.call, function=functools.partial(_as_declared, node.call.function, dtypes)))
        return self.program.add(attrs, inputs, node.shape + extra, dtype, node.binds)

    def _map(self, node: Node, inputs: list[Node]) -> Node:
        if node.function == "complex":
            return self._joined(node, inputs)
        if node.function in ("real", "imag"):
            return self.parts(node.inputs[0])[node.function == "imag"]
        if node.function == "select":
            return prim.select(*inputs)
        assert node.function == "bitcast", node
        return prim.copy(inputs[0]) if node.dtype == node.inputs[0].dtype else inputs[0]


def use_storage_types(program: Program) -> Program:
    if all(node.dtype in IMPLEMENTED for node in (*program.inputs, *program.all_nodes())):
        return program
    storing = _Storing(program)
    storing.rewriter.visit(storing.rewriter.nodes, storing.rule)
    return storing.rewriter.finish()
