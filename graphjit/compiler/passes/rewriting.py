"""The driver of every pass that changes a program. It builds a new program, and leaves the old one as it was."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Loop, Prim
from graphjit.compiler.ir.program import Program

# Takes an old node and its new inputs. Gives the new node, or None for a plain copy.
Rule: TypeAlias = Callable[[Node, list[Node]], Node | None]


def _copy(program: Program, node: Node, inputs: list[Node]) -> Node:
    """Where a rule has put a view or a reshape below another, the two become one, as they do in lowering."""
    if node.prim not in (Prim.VIEW, Prim.RESHAPE) or inputs[0].prim is node.inputs[0].prim:
        return program.add_like(node, inputs)
    if node.prim is Prim.RESHAPE:
        made = prim.reshape(inputs[0], node.shape)
    else:
        made = prim.view(inputs[0], node.shape, lambda *_: node.indices, lambda *_: node.conditions)
    made.origins = list(dict.fromkeys(made.origins + node.origins))
    return made


class Rewriter:
    def __init__(self, source: Program) -> None:
        self.source, self.program = source, source.empty_like()
        self.nodes = sorted({*source.inputs, *source.live_nodes()}, key=lambda node: node.id)
        self.new: dict[Node, Node] = {}  # for each old node that has been visited

    def visit(self, nodes: Iterable[Node], rule: Rule = lambda node, inputs: None) -> None:
        """What the rule adds has the old node's predicate, and comes from the same ops."""
        program, new = self.program, self.new
        for node in nodes:
            inputs = [new[x] for x in node.inputs]
            program.origin, program.when = node.origins[0] if node.origins else None, node.when
            if (made := rule(node, inputs)) is None:
                made = _copy(program, node, inputs)
            else:
                made.origins = list(dict.fromkeys(made.origins + node.origins))
            new[node] = made
        program.origin, program.when = None, 1

    def loop_with(self, node: Node, arguments: list[Node], body: Program) -> Node:
        return self.program.add_like(node, arguments, Loop(replace(node.loop, body=body)))

    def finish(self, leaving: Callable[[Node], Node] = lambda node: node) -> Program:
        """`leaving` is applied to each output, and to each new value of a variable."""
        self.program.outputs = [leaving(self.new[node]) for node in self.source.outputs]
        self.program.updates = {slot: leaving(self.new[node]) for slot, node in self.source.updates.items()}
        return self.program


def rewrite(program: Program, kind: Prim, rule: Callable[..., Node | None], applies: Callable[[Node], bool]) -> Program:
    """Calls `rule(node, *inputs)` for each node of the kind that it applies to, in loops too."""
    if not any(node.prim is kind and applies(node) for node in program.all_nodes()):
        return program
    rewriter = Rewriter(program)

    def visit(node: Node, inputs: list[Node]) -> Node | None:
        if node.prim is Prim.LOOP:
            return rewriter.loop_with(node, inputs, rewrite(node.loop.body, kind, rule, applies))
        return rule(node, *inputs) if node.prim is kind and applies(node) else None

    rewriter.visit(rewriter.nodes, visit)
    return rewriter.finish()
