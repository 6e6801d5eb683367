"""Nodes that reach outside pure arithmetic: checks on values, sizes that come from data, and host calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.dtypes import BOOL, INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Check, Failure, Host, HostCall, Native, Prim, Result, Routine, SizeOf
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.signals import NeedsValue
from graphjit.compiler.prim.core import constant, constant_value, from_sizes, hint, known_sizes, require, uniform_value
from graphjit.compiler.prim.elementwise import cast
from graphjit.compiler.prim.movement import reshape, strided
from graphjit.compiler.reference.interpreter import call_host
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Shape


def check(
    bad: Node, describe: str | Callable[..., str], *evidence: Node, error: type[Exception] = errors.InvalidArgumentError
) -> None:
    """Fails the run, before any state changes, if an element of `bad` is true. It fuses like an elementwise op.

    `describe` gives the cause. It gets the evidence as arrays, which cost nothing unless the check fails.
    """
    if uniform_value(bad) is False or 0 in bad.shape or bad.prim is Prim.CONST and not bad.value.any():
        return
    text = describe if callable(describe) else lambda *arrays: describe
    bad.program.add(Check(Failure(error, text, evidence, bad.program.origin)), [bad], (), BOOL)


def check_range(indices: Node, limit: Dim, what: str = "indices") -> None:
    """Fails the run unless 0 <= every index < limit."""

    def describe(values: np.ndarray, size: np.ndarray) -> str:
        place = tuple(int(i) for i in np.unravel_index(np.argmax((values < 0) | (values >= size)), values.shape))
        position = f"[{','.join(map(str, place))}]" if place else ""
        return f"{what}{position} = {values[place]} is not in [0, {size})"

    wide, size = cast(indices, INT64), from_sizes(indices.program, limit, INT64)
    check((wide < 0) | (wide >= size), describe, wide, size)


def as_integers(x: Node) -> list[Dim]:
    """The elements of an integer tensor flattened. Those that come from data become new symbols."""
    value = known_sizes(x) if x.prim is not Prim.CONST else x.value.astype(object)
    if value is not None:
        return list(value.flat)
    count = static_size(x.program, x.size)
    flat = reshape(x, [count])
    return [_integer(cast(reshape(strided(flat, [k], [1]), []), INT64)) for k in range(count)]


def static_size(program: Program, size: Dim) -> int:
    """A Dim as a number. Each value that it takes gets a plan of its own, so keep this for ranks and axes."""
    value = hint(program, size)
    if value is None:
        raise NeedsValue
    require(program, symbolic.equal(size, value), "a size changed while it was being read")
    return value


def static_values(x: Node) -> list[int]:
    """The flattened elements of an integer or boolean tensor that decides structure: axes, a permutation."""
    return [static_size(x.program, size) for size in as_integers(cast(x, INT64) if x.dtype == BOOL else x)]


def _integer(scalar: Node) -> Dim:
    value = known_sizes(scalar)
    if value is not None:
        return value.item()
    program = scalar.program
    return program.add(SizeOf(), [scalar], (), INT64, [program.new_symbol(nonnegative=False)]).binds[0].expr


def as_size(program: Program, value: Dim, what: str = "a size") -> Dim:
    """An integer that must not be negative, in a form that shapes can hold."""
    require(program, value >= 0, "{} must not be negative, but is {}", what, value)
    return symbolic.maximum(value, 0)


def host(
    program: Program,
    function: Callable[..., Sequence[Any]],
    inputs: Sequence[Node],
    results: Sequence[tuple[Any, Sequence[Dim | None] | None]],
    stateful: bool = False,
    sees_run: bool = False,
    routine: Routine | None = None,
    likely_ranks: Sequence[int | None] = (),
) -> list[Node]:
    """Calls Python between native stretches. `results` has a (dtype, shape) for each array that it returns.

    None stands for a size, or a whole shape, that only the call can tell. The function must neither write to nor keep
    its arguments; an OpError that it raises without an op gets this one. A stateful call runs once per run, in order.
    With `sees_run`, the function first takes the run's Observations, which lead to the Session's state.
    A back end that has the `routine` runs that in place of the function, asynchronously.
    """
    key = program.fresh_key(":call" * stateful)  # another plan must find its record, whatever symbols came before
    specs: list[tuple[np.dtype, Shape]] = []
    symbols: list[symbolic.Atom] = []
    for position, (dtype, shape) in enumerate(results):
        if shape is None:  # a guess; the run that finds it wrong makes another plan and does not call again
            guesses = program.hints.ranks.get((key, position)), *likely_ranks[position : position + 1]
            shape = [None] * next((rank for rank in guesses if rank is not None), inputs[0].rank if inputs else 0)
        free = {k: program.new_symbol(name=f"{key}.{position}.{k}") for k, size in enumerate(shape) if size is None}
        symbols += free.values()
        sizes = [free[k].expr if size is None else size for k, size in enumerate(shape)]
        specs.append((np.dtype(dtype), tuple(sizes)))
    call = HostCall(key, function, tuple(specs), stateful, program.origin, sees_run)
    values = [value for x in inputs if (value := constant_value(x)) is not None]
    if not stateful and not sees_run and len(values) == len(inputs):
        return [constant(program, result) for result in call_host(call, values)]
    node = program.add(Host(call) if routine is None else Native(routine, call=call), inputs, (), BOOL, symbols)
    if any(shape is None for _, shape in results):
        program.barrier = node  # a guess of rank 0 has no symbol to show that it is one
    return [program.add(Result(k), [node], shape, dtype) for k, (dtype, shape) in enumerate(specs)]
