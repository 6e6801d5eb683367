"""Turns the routines that a back end has no code for into host calls of their references."""

from __future__ import annotations

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.dtypes import INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import rewrite


def _on_host(node: Node, *inputs: Node) -> Node:
    program, reference = inputs[0].program, node.routine.reference
    assert reference is not None, f"the routine {node.routine} has no reference"

    def call(shape: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
        return [reference(arrays, tuple(shape.tolist()))]

    shape = prim.from_sizes(program, node.shape, INT64)
    return prim.host(program, call, [shape, *inputs], [(node.dtype, node.shape)])[0]


def move_routines_to_host(program: Program, backend: Backend) -> Program:
    return rewrite(program, Prim.NATIVE, _on_host, lambda x: not x.is_effect and x.routine.name not in backend.routines)
