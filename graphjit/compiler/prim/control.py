"""Nodes for branches and loops: the merging of predicated values, a body's parameters, and a run's keyed store."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphjit.compiler.ir.dtypes import BOOL, INT64, STRING, stored
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.predicates import all_of
from graphjit.compiler.ir.primitives import Get, Input, ListId, Loop, Merge, Prim, Put, Result, Tally, While
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Parameter
from graphjit.compiler.prim.core import constant, from_sizes, known_sizes, named_size, predicated, repeated, splat
from graphjit.compiler.prim.effects import host, static_size
from graphjit.compiler.prim.elementwise import as_stored, cast, from_stored
from graphjit.compiler.state.observations import Observations
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Shape


def _table(observations: Observations, shared: bool) -> list[bytes]:
    return observations.run.strings if shared else observations.strings


def _number_strings(shared: bool, observations: Observations, strings: np.ndarray) -> list[np.ndarray]:
    table = _table(observations, shared)
    table += strings.ravel().tolist()
    return [np.arange(len(table) - strings.size, len(table)).reshape(strings.shape)]


def _look_up_strings(shared: bool, observations: Observations, numbers: np.ndarray) -> list[np.ndarray]:
    table = _table(observations, shared)
    return [np.array([table[number] for number in numbers.ravel().tolist()], object).reshape(numbers.shape)]


def as_numbers(x: Node, shared: bool = False) -> Node:
    """Native memory cannot hold strings, so they cross branches, iterations and stores as numbers in a table.

    The `shared` table is the one that all plans of the run use.
    """
    if x.dtype != STRING:
        return x
    return host(x.program, functools.partial(_number_strings, shared), [x], [(INT64, x.shape)], sees_run=True)[0]


def from_numbers(x: Node, dtype: np.dtype, shared: bool = False) -> Node:
    if dtype != STRING:
        return x
    return host(x.program, functools.partial(_look_up_strings, shared), [x], [(STRING, x.shape)], sees_run=True)[0]


def merge(sides: Sequence[tuple[Dim, Node]]) -> Node:
    """The side whose Dim is 1; the others' are 0. A side need only exist where it is the one."""
    sides = [(chosen, x) for chosen, x in sides if chosen != 0]
    first = sides[0][1]
    program = first.program
    if all(x is first for _, x in sides):
        return first
    if any(x.rank != first.rank for _, x in sides):  # a plan has one rank for each value
        return next(x for chosen, x in sides if static_size(program, chosen))

    def pick(sizes: Sequence[Dim]) -> Dim:
        if len(set(sizes)) == 1:
            return sizes[0]
        value = sum(chosen * size for (chosen, _), size in zip(sides, sizes))
        return named_size(program, value, nonnegative=all(map(symbolic.nonnegative, sizes)))

    shape = tuple(pick(sizes) for sizes in zip(*[x.shape for _, x in sides]))
    arrays = [sizes for _, x in sides if x.shape == shape and (sizes := known_sizes(x)) is not None]
    if len(arrays) == len(sides) and first.dtype.kind == "i" and first.rank == 1:  # shapes stay symbolic
        return from_sizes(program, [pick(sizes) for sizes in zip(*arrays)], first.dtype)
    inputs = []
    for chosen, x in sides:
        with predicated(program, all_of([program.when, chosen])):
            inputs.append(as_numbers(x))
    merged = program.add(Merge(tuple(chosen for chosen, _ in sides)), inputs, shape, inputs[0].dtype)
    return from_numbers(merged, first.dtype)


def parameter(body: Program, start: Node, shape: Shape) -> Node:
    """The body's own name for a numeric value of the program around it."""
    body.arguments.append(start)
    return body.add(Input(Parameter(len(body.arguments) - 1)), (), shape, start.dtype)


def captured(program: Program, x: Node) -> Node:
    """`x`, which belongs to this program or one around it, as a node of this one."""
    if x.program is program:
        return x
    assert program.parent is not None, f"{x} belongs to a loop that has ended"
    if x.prim is Prim.CONST:
        return constant(program, x.value)
    if x.prim is Prim.SIZES:
        return from_sizes(program, known_sizes(x), x.dtype)  # type: ignore[arg-type]
    if x.shape and (scalar := repeated(x)) is not None:
        return splat(captured(program, scalar), x.shape)
    if x not in program.captures:
        program.captures[x] = parameter(program, as_numbers(captured(program.parent, x)), x.shape)
    return from_numbers(program.captures[x], x.dtype)


def loop(body: Program, again: Dim, symbols: Sequence) -> list[Node]:
    """Runs the body, then again for as long as `again` is not zero. Gives the last values of its outputs.

    Each output becomes the next value of the parameter at its position. `symbols` are the sizes that may change.
    """
    program = body.parent
    assert program is not None
    node = program.add(Loop(While(body, again)), body.arguments, (), BOOL, symbols)
    carried = body.inputs[: len(body.outputs)]
    return [program.add(Result(k), [node], x.shape, x.dtype) for k, x in enumerate(carried)]


class Key(NamedTuple):
    """Names one list of a store: the op that made it, and which time it did."""

    name: ListId
    instance: Dim

    @property
    def is_shared(self) -> bool:
        return isinstance(self.name.home, str)


def tally(program: Program, key: Key, index: Dim, add: Dim = 0, least: Dim = 0) -> Dim:
    """Gives a counter's value, which starts at 0, and then sets it to `max(value + add, least)`."""
    # Another lowering of the op may need no counters, and must not take this one's value for a symbol of its own.
    before = program.new_symbol(name=program.fresh_key(":tally"))
    program.add(Tally(*key, index, add, least), (), (), BOOL, [before])
    return before.expr


def _positions(where: Dim | Node) -> tuple[Dim, list[Node]]:
    return (0, [cast(where, INT64)]) if isinstance(where, Node) else (where, [])


def put(key: Key, where: Dim | Node, x: Node) -> Dim:
    """Keeps a copy of `x` at a position, or of each of its rows at a vector of them. Gives how many were taken."""
    program, x, (index, indices) = x.program, as_stored(as_numbers(x, key.is_shared)), _positions(where)
    taken = program.new_symbol()
    program.add(Put(*key, index), [x, *indices], (), BOOL, [taken])
    return taken.expr


def get(
    program: Program, key: Key, where: Dim | Node, sizes: Sequence[Dim | None], dtype: np.dtype
) -> tuple[Node, Dim]:
    """What is kept at a position, or stacked from a vector of them, with zeros for what is not; None is any size.

    Also gives how many were found, or -1 if any has another shape.
    """
    index, indices = _positions(where)
    found, free = program.new_symbol(nonnegative=False), [program.new_symbol() for size in sizes if size is None]
    symbols = iter(free)
    held = INT64 if dtype == STRING else dtype
    kept, extra = stored(held)  # so that the interpreter and the kernels can use each other's lists
    element = (*[next(symbols).expr if size is None else size for size in sizes], *extra)
    node = program.add(Get(*key, index, element, kept), indices, (), BOOL, [found, *free])
    shape = (*[x.shape[0] for x in indices], *element)
    return from_stored(program.add(Result(0), [node], shape, kept), held), found.expr
