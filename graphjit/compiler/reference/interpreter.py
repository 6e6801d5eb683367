"""Runs a Program in NumPy: the tests' oracle, and the way of runs that only initialise, read or move values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir import limits
from graphjit.compiler.ir.nodes import Node, ancestors
from graphjit.compiler.ir.primitives import HostCall, Prim, While
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.reference import functions
from graphjit.compiler.reference.lists import ListStores
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.kernels import symbolic, system
from graphjit.kernels.symbolic import Atom, Shape
from graphjit.util import deadline


def bind(shapes: Sequence[Shape], arrays: Sequence[np.ndarray], sizes: dict[Atom, int]) -> None:
    """Gives each new symbol of the shapes its extent. Raises Mismatch unless the arrays then have those shapes."""
    pending = []
    last = None  # the features of a batch often have one shape
    for shape, array in zip(shapes, arrays):
        if (shape, array.shape) == last:
            continue
        last = shape, array.shape
        if len(shape) != array.ndim:
            raise Mismatch
        pending += [(size, extent) for size, extent in zip(shape, array.shape) if size != extent]
    doubtful = [
        (size, extent)
        for size, extent in pending
        if not isinstance(atom := symbolic.sole_atom(size), symbolic.Symbol) or sizes.setdefault(atom, extent) != extent
    ]
    if any(symbolic.evaluate(size, sizes) != extent for size, extent in doubtful):
        raise Mismatch


def copy_of(error: errors.OpError) -> errors.OpError:
    """It has no traceback, which would lead back to whatever keeps it."""
    copy = type(error).__new__(type(error), *error.args)
    vars(copy).update(vars(error))
    return copy


def _owner(array: Any) -> np.ndarray:
    """The array whose memory this is a view of. If that has a base, nothing is known about its memory."""
    while isinstance(getattr(array, "base", None), np.ndarray):
        array = array.base
    return array


def call_host(call: HostCall, arguments: Sequence[Any]) -> list[np.ndarray]:
    try:
        results = call.function(*arguments)
    except errors.OpError as error:
        if error.op is not None or call.op is None:
            raise
        raise errors.at_op(type(error), call.op, error.message) from error.__cause__
    except MemoryError as error:
        raise errors.at_op(errors.ResourceExhaustedError, call.op, f"its result is too large: {error}") from None
    arrays = [np.asarray(result, dtype, order="C") for result, (dtype, _) in zip(results, call.results, strict=True)]
    given = arguments[call.sees_run :]
    owners = {id(_owner(x)) for x in given}  # comparing every pair would take long for a parser of many features

    def is_borrowed(x: np.ndarray) -> bool:
        owner = _owner(x)
        return id(owner) in owners if owner.base is None else any(np.may_share_memory(x, y) for y in given)

    return [x.copy() if is_borrowed(x) else x for x in arrays]


def call_once(call: HostCall, arguments: Sequence[np.ndarray], observations: Observations) -> list[np.ndarray]:
    """Makes a stateful call, unless an earlier try at this run has. Then it gives, or raises, what that did."""
    made, turn = observations.host_results.setdefault(call.key, []), observations.replayed.get(call.key, 0)
    if turn == len(made):
        if observations.replay_only:
            raise Mismatch
        deadline.check()
        try:
            made.append(call_host(call, [observations, *arguments] if call.sees_run else arguments))
        except errors.OpError as error:
            made.append(copy_of(error))
            raise
    outcome, observations.replayed[call.key] = made[turn], turn + 1
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_host(
    call: HostCall, arguments: Sequence[np.ndarray], sizes: dict[Atom, int], observations: Observations
) -> list[np.ndarray]:
    """Makes the call, and binds the symbols of its results."""
    if call.stateful:
        results = call_once(call, arguments, observations)
    else:
        results = call_host(call, [observations, *arguments] if call.sees_run else arguments)
    for position, result in enumerate(results):
        observations.state.host_ranks[call.key, position] = result.ndim
    bind([shape for _, shape in call.results], results, sizes)
    return results


class Interpreter:
    """The values of one run, computed on demand."""

    def __init__(
        self,
        inputs: Sequence[Node],
        feeds: Sequence[np.ndarray],
        observations: Observations,
        around_host: Callable[[Node, dict[Atom, int]], AbstractContextManager[None]] | None = None,
        before_round: Callable[[], None] = lambda: None,
    ) -> None:
        self.observations, self.around_host, self.stores = observations, around_host, ListStores(observations)
        self.before_round = before_round
        observations.rewind()
        self.sizes: dict[Atom, int] = {}
        self.values: dict[Node, np.ndarray | list[np.ndarray] | None] = {}
        stored = observations.state.storage
        arrays = [stored(x.source).value() if isinstance(x.source, Slot) else feeds[x.input_number] for x in inputs]
        bind([node.shape for node in inputs], arrays, self.sizes)
        self.values.update(zip(inputs, arrays))

    def value(self, node: Node) -> np.ndarray:
        self.run(ancestors([node], skip=self.values.__contains__))
        return self.array(node)

    def array(self, node: Node) -> np.ndarray:
        return self.values[node]  # type: ignore[return-value]

    def run(self, nodes: Sequence[Node], last_uses: Mapping[Node, Sequence[Node]] | None = None) -> None:
        """Computes the nodes in order; `last_uses` says which values to let go after each."""
        try:
            for node in nodes:
                if node not in self.values:
                    self.values[node] = self._compute(node)
                for finished in last_uses.get(node, ()) if last_uses else ():
                    del self.values[finished]
        except Mismatch:
            self.observations.record(self.sizes)
            if node.prim is not Prim.LOOP:
                self.observations.failed_at = next(iter(node.origins), None)
            raise

    def error(self, check: Node) -> Exception:
        failure = check.failure
        return errors.at_op(failure.error, failure.op, failure.describe(*map(self.value, failure.evidence)))

    def _loop(self, node: Node, arguments: list[np.ndarray]) -> list[np.ndarray]:
        loop, outside = node.loop, self.values
        assert isinstance(loop, While)
        body, parameters, nodes = loop.body, loop.body.inputs, loop.body.live_nodes()
        inner_symbols = {symbol for x in body.all_nodes() for symbol in x.binds} | set(node.binds)
        again = True
        try:
            while True:
                for symbol in inner_symbols:
                    self.sizes.pop(symbol, None)
                bind([x.shape for x in parameters], arguments, self.sizes)
                if not again:
                    return arguments
                deadline.check()
                self.before_round()
                self.stores.start_round(body.depth)
                self.values = dict(zip(parameters, arguments))
                self.run(nodes)
                arguments[: len(body.outputs)] = map(self.array, body.outputs)
                again = bool(symbolic.evaluate(loop.again, self.sizes))
        finally:
            self.values = outside

    def _compute(self, node: Node) -> np.ndarray | list[np.ndarray] | None:
        if node.when != 1 and not symbolic.evaluate(node.when, self.sizes):
            self.sizes.update(dict.fromkeys(node.binds, 0))
            return None
        arguments = [self.array(x) for x in node.inputs]
        match node.prim:
            case Prim.MERGE:
                return next(x for x, chosen in zip(arguments, node.predicates) if symbolic.evaluate(chosen, self.sizes))
            case Prim.LOOP:
                return self._loop(node, arguments)
            case Prim.TALLY | Prim.PUT | Prim.GET:
                return self.stores.apply(node, arguments, self.sizes)
            case Prim.CONST:
                return node.value
            case Prim.RESULT:
                return arguments[0][node.position]
            case Prim.SIZE_OF:
                self.sizes[node.binds[0]] = int(arguments[0])
            case Prim.LET:
                self.sizes[node.binds[0]] = symbolic.evaluate(node.formula, self.sizes)
            case Prim.GUARD:
                if not node.condition.test(self.sizes):
                    raise Mismatch
            case Prim.CHECK:
                if arguments[0].any():
                    raise self.error(node)
            case Prim.HOST | Prim.NATIVE if node.is_effect:
                with self.around_host(node, self.sizes) if self.around_host else nullcontext():
                    return run_host(node.call, arguments, self.sizes, self.observations)
            case _:
                limit = limits.MOST_UNSTORED_BYTES if node.prim is Prim.VIEW else system.memory_bytes()
                if symbolic.evaluate(node.size, self.sizes) * node.dtype.itemsize > limit:
                    raise limits.too_large(node, self.sizes)
                try:
                    with np.errstate(all="ignore"):
                        return functions.compute(node.attrs, arguments, node.shape, node.dtype, self.sizes)
                except (MemoryError, OverflowError, ValueError) as error:  # NumPy's words for too large a size
                    raise errors.at_op(errors.ResourceExhaustedError, node.origins[0], str(error)) from None
        return None
