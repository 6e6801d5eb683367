"""Where a program gives out the old value of a variable that it updates, this pass has a kernel copy that value.

The schedule can then order the copy before the update.
"""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node, fixed_slot, storage
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import Rewriter


def copy_old_values(program: Program) -> Program:
    def is_old(node: Node) -> bool:
        return fixed_slot(storage(node)) in program.updates

    if not any(map(is_old, [*program.outputs, *program.updates.values()])):
        return program
    rewriter = Rewriter(program)
    rewriter.visit(rewriter.nodes)
    return rewriter.finish(lambda node: prim.copy(node) if is_old(node) else node)
