"""Checks that programs and plans are well formed. They run after each pass in the tests, and under GRAPHJIT_VERIFY."""

from __future__ import annotations

from collections.abc import Iterable

from graphjit.compiler.ir.dtypes import IMPLEMENTED
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Blocks, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.schedule.memory import Region
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Plan, touched
from graphjit.compiler.schedule.stages import Piece
from graphjit.kernels import loops, symbolic
from graphjit.kernels.symbolic import Atom


def verify_program(program: Program, outside: Iterable[Atom] = ()) -> None:
    """Raises AssertionError unless every live node is well formed and every symbol is bound before its use."""
    bound = {*program.input_symbols, *outside}
    for node in program.live_nodes():
        assert all(x.id < node.id and x.program is program for x in node.inputs), f"out of order: {node}"
        bound.update(node.binds)
        if node.prim is Prim.LOOP:
            own = {node.loop.length, node.loop.block} if isinstance(node.loop, Blocks) else set()
            verify_program(node.loop.body, bound | own)
        assert all(symbolic.leaves(size) <= bound for size in node.shape), f"unbound size: {node}"
        if node.prim is Prim.MAP:
            assert all(x.shape == node.shape for x in node.inputs), f"operands differ in shape: {node}"
        elif node.prim is Prim.VIEW:
            assert len(node.indices) == node.inputs[0].rank, f"wrong number of indices: {node}"
        elif node.prim is Prim.MATMUL:
            a, b = node.inputs
            assert a.shape[:-2] == b.shape[:-2] and a.shape[-1] == b.shape[-2], f"operands do not fit: {node}"
        if node.prim in (Prim.RESHAPE, Prim.VIEW, Prim.CONCAT, Prim.REDUCE, Prim.SCAN, Prim.MATMUL):
            assert all(x.dtype == node.dtype for x in node.inputs), f"operands differ in dtype: {node}"


def verify_plan(plan: Plan) -> None:
    """Raises AssertionError unless each kernel is well formed, and each region holds the value that is read from it."""
    for body in plan.bodies.values():
        verify_plan(body)
    for node in plan.program.live_nodes():
        assert node.dtype in IMPLEMENTED, f"no back end has its dtype: {node}"
    holders: dict[Region, Node] = {}
    for step in plan.steps:
        written = set()
        if isinstance(step, Launch):
            loops.verify(step.kernel)
            written = {node for node, buffer in zip(step.arguments, step.kernel.arguments) if buffer.written}
        wholes = {x: piece.whole if isinstance(piece := plan.places.get(x), Piece) else x for x in touched(step)}
        written = {wholes[x] for x in written}
        regions = {node: place for node in wholes.values() if isinstance(place := plan.places.get(node), Region)}
        for is_written in (False, True):  # a result may overwrite an operand
            part = {node: region for node, region in regions.items() if (node in written) == is_written}
            holders |= {region: node for node, region in part.items() if is_written}
            for node, region in part.items():
                assert holders.get(region) is node, f"%{node.id} is not in its region in\n{plan}"
