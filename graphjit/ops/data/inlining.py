"""Lowers a dataset's function into a program, for one element or, if the result is the same, for many at once.

Random ops take their seeds and their position in the stream as inputs. That makes the function pure, so an element gets
TensorFlow's random numbers no matter when it is computed, or with which other elements.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import UINT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Input, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.signals import NeedsValue, Restart
from graphjit.compiler.ir.sources import Feed, Parameter, own_slot
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.facts import Facts
from graphjit.compiler.lowering.flow import Flow
from graphjit.compiler.lowering.frames import nest
from graphjit.compiler.passes import batching
from graphjit.compiler.passes.random_numbers import expand_random
from graphjit.compiler.reference import philox
from graphjit.compiler.schedule.materialization import on_host
from graphjit.graph import Operation
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape
from graphjit.ops.data.functions import Function

Sizes = tuple[int, ...]
_MOST_REMEMBERED = 256  # distinct shapes of elements


class Inlined(NamedTuple):
    results: list[Node]
    following: list[Node]  # for one element: the block at which each random op goes on
    blocks_used: list[Dim]  # by each random op for one element, outside loops


class _FunctionLowering(Lowering):
    """A function with random ops takes two more inputs: their seeds [k, 2], and their first blocks [k]."""

    def __init__(self, ctx: Lowering, function: Function, program: Program) -> None:
        super().__init__(ctx.facts, dataclasses.replace(ctx.findings, loops={}))
        self.program, self._function, self._expands = program, function, program is not ctx.program
        # Slots let branches and loops carry the counters. They never reach the Session's state.
        self._counters = {op: own_slot(op, "counter", np.zeros((), UINT64)) for op in function.random_ops}
        self._seeds: dict[Operation, Node] = {}
        self._blocks_used: dict[Operation, Dim] = dict.fromkeys(function.random_ops, 0)

    def call(self, inputs: Sequence[Node]) -> Inlined:
        function, program, origin = self._function, self.program, self.program.origin
        for tensor, value in zip(function.parameters, inputs):
            self.values[tensor] = self._with_static_sizes(value, tensor)
        count = len(self._counters)
        for number, (op, counter) in enumerate(self._counters.items()):
            seeds, firsts = prim.conform(inputs[-2], (count, 2)), prim.conform(inputs[-1], (count,))
            self._seeds[op] = prim.reshape(prim.narrow(seeds, 0, number, 1), (2,))
            program.updates[counter] = prim.reshape(prim.narrow(firsts, 0, number, 1), ())
        Flow(self).run(nest(function.ops, set(function.parameters)))
        program.origin = origin
        results = [self.value_of(tensor) for tensor in function.results]
        following = [program.updates.pop(counter) for counter in self._counters.values()]
        return Inlined(results, following, list(self._blocks_used.values()))

    def random_stream(self, count: Dim) -> tuple[Node, Node]:
        counter, blocks = self._counters[self.op], count * philox.BLOCKS_PER_VALUE
        first = self.current(counter)
        self.update(counter, first + blocks)
        self._blocks_used[self.op] += blocks * self.program.when
        return prim.captured(self.program, self._seeds[self.op]), first

    def random(self, distribution: str, shape: Sequence[Dim], dtype: Any) -> Node:
        node = super().random(distribution, shape, dtype)
        return expand_random(node, *node.inputs) if self._expands and node.prim is Prim.RANDOM else node


def inline(ctx: Lowering, function: Function, element: Sequence[Node], common: Sequence[Node], depth: int) -> Inlined:
    """Applies the function.

    `element` has its components and `common` the captured values; with random ops they end with the first blocks and
    the seeds. The first `depth` axes of `element` run over elements, and the results get them too.
    """
    count = len(element) - bool(function.random_ops)
    if not depth:
        return _FunctionLowering(ctx, function, ctx.program).call([*element[:count], *common, *element[count:]])
    leading = element[0].shape[:depth]
    size, inner = symbolic.product(leading), batching.stand_in_program(ctx.program)
    inner.hints = ctx.program.hints  # without them it would assume of the sizes what this run does not meet
    rows = [prim.reshape(prim.conform(x, (*leading, *x.shape[depth:])), (size, *x.shape[depth:])) for x in element]
    each = {inner.add(Input(Parameter(k)), (), x.shape[1:], x.dtype): x for k, x in enumerate(rows)}
    shared = {inner.add(Input(Parameter(len(rows) + k)), (), x.shape, x.dtype): x for k, x in enumerate(common)}
    inputs = [*list(each)[:count], *shared, *list(each)[count:]]
    inner.outputs, _, blocks_used = _FunctionLowering(ctx, function, inner).call(inputs)
    results = batching.batch(inner, ctx.program, size, shared, each)
    return Inlined([prim.reshape(x, (*leading, *x.shape[1:])) for x in results], [], blocks_used)


class Analysis(NamedTuple):
    """How a function can be applied to many elements of certain shapes at once."""

    deferrable: bool  # it is numeric and cannot fail, so it may as well be left to the step that uses the elements
    shapes: tuple[Sizes, ...]  # of the results; a guess unless it is deferrable
    blocks_used: np.ndarray  # by each random op, for one element


@dataclasses.dataclass
class _Trial:
    """One symbolic lowering. It holds for all sizes that pass its guards."""

    symbols: list[Shape]
    guards: list[symbolic.Condition]
    deferrable: bool
    shapes: list[Shape]
    blocks_used: list[Dim]

    def for_sizes(self, shapes: Sequence[Sizes]) -> Analysis | None:
        sizes: dict[Atom, int] = {}
        for dims, extents in zip(self.symbols, shapes):
            sizes.update({atom: n for dim, n in zip(dims, extents) if (atom := symbolic.sole_atom(dim))})
        if not all(guard.test(sizes) for guard in self.guards):
            return None

        def value(dim: Dim) -> int:
            return symbolic.evaluate(dim, sizes) if symbolic.leaves(dim) <= sizes.keys() else symbolic.estimate(dim)

        results = tuple(tuple(map(value, shape)) for shape in self.shapes)
        return Analysis(self.deferrable, results, np.array(list(map(value, self.blocks_used)), UINT64))


def _try(function: Function, shapes: Sequence[Sizes], components: int) -> _Trial | None:
    ctx = Lowering(Facts(dry=True))
    program = ctx.program

    def new_input(number: int, shape: Sizes, dtype: np.dtype, leading: Shape = ()) -> Node:
        x = ctx._input(Feed(number), f"input{number}", [None] * len(shape), shape, dtype)
        return prim.broadcast_to(x, (*leading, *x.shape))

    size = new_input(-1, (2,), UINT64).shape
    dtypes = [tensor.dtype.numpy for tensor in function.parameters]
    inputs = [new_input(k, shape, dtypes[k], size * (k < components)) for k, shape in enumerate(shapes)]
    element, common = inputs[:components], inputs[components:]
    if ops := len(function.random_ops):
        element.append(new_input(-2, (ops,), UINT64, size))
        common.append(new_input(-3, (ops, 2), UINT64))
    try:
        program.outputs, _, blocks_used = inline(ctx, function, element, common, 1)
    except (batching.Unbatchable, Restart, NeedsValue, errors.OpError):
        return None
    symbols = [x.shape[k < components :] for k, x in enumerate(inputs)]
    known = frozenset().union(*[symbolic.leaves(dim) for shape in symbols for dim in shape])
    if not all(symbolic.leaves(count) <= known for count in blocks_used):
        return None
    conditions = [x.condition for x in program.effects if x.prim is Prim.GUARD]
    guards = [condition for condition in conditions if symbolic.leaves(condition.expr) <= known]
    fallible = any(x.prim is not Prim.GUARD or program.is_barrier(x) for x in program.effects)
    deferrable = not (
        fallible or function.uses_state or function.uses_host and any(map(_computes_strings, program.nodes))
    )
    return _Trial(symbols, guards, deferrable, [x.shape[1:] for x in program.outputs], blocks_used)


def program_for_one(function: Function, shapes: Sequence[Sizes]) -> Program | None:
    """Its feeds are the parameters, with a symbol for each size. None if lowering needs a run's values."""
    ctx = Lowering(Facts(dry=True))
    inputs = [
        ctx._input(Feed(k), f"input{k}", [None] * len(shape), shape, tensor.dtype.numpy)
        for k, (shape, tensor) in enumerate(zip(shapes, function.parameters))
    ]
    try:
        ctx.program.outputs = inline(ctx, function, inputs, [], 0).results
    except (Restart, NeedsValue, errors.OpError):
        return None
    return ctx.program


def _computes_strings(node: Node) -> bool:
    return on_host(node) and node.prim not in (Prim.VIEW, Prim.RESHAPE)


def analyse(function: Function, element: tuple[Sizes, ...], captured: tuple[Sizes, ...]) -> Analysis | None:
    """None if the function has to be applied to elements of these shapes one by one. It calls no code of the user's."""
    shapes, memory = element + captured, function.analyses
    ranks = ("ranks", *map(len, shapes))
    found = memory.get(shapes)
    if found is None and (trials := memory.setdefault(ranks, [])) is not None:
        found = next(filter(None, (trial.for_sizes(shapes) for trial in trials)), None)
        if found is None:
            trial = _try(function, shapes, len(element))
            memory[ranks] = trial and [*trials, trial]
            found = trial and trial.for_sizes(shapes)
        if len(memory) < _MOST_REMEMBERED:
            memory[shapes] = found
    return found
