"""Runs one step in instalments, for `Session.partial_run`: each gives some of its feeds and takes some of its fetches.

An instalment runs only the ops that its fetches need, and leaves in the run what later ones will use. So each op
runs once.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler.lowering.frames import nest
from graphjit.compiler.lowering.pruning import Signature, prune
from graphjit.compiler.lowering.segments import WholeStep
from graphjit.compiler.lowering.state_analysis import StateAnalysis
from graphjit.graph import Tensor
from graphjit.runtime.environment import Environment
from graphjit.runtime.execution.executor import PartitionRunner, Run
from graphjit.runtime.execution.partition import Dependencies, Partition


def _invalid(cause: str) -> Exception:
    return errors.InvalidArgumentError(None, None, cause)


class _Instalment(NamedTuple):
    done: frozenset[int]  # the items that have run once it has
    runner: PartitionRunner


class PartialStep:
    """What all partial runs of one signature share: its ops, and the plans of each instalment seen so far."""

    def __init__(self, signature: Signature, environment: Environment) -> None:
        self.signature, self.environment, self.ops = signature, environment, prune(signature)
        self._step = WholeStep(signature, self.ops)
        self._items = nest(self.ops, self._step.fed)
        self._analysis = StateAnalysis(self._step)
        self._graph = Dependencies(self._step, self._analysis, self._items)
        self._instalments: dict[tuple, _Instalment] = {}

    def instalment(
        self, done: frozenset[int], unfed: frozenset[Tensor], fetches: tuple[Tensor, ...], is_last: bool
    ) -> _Instalment:
        if (key := (done, unfed, fetches, is_last)) not in self._instalments:
            graph = self._graph
            members = sorted(set(range(len(self._items))) - done if is_last else self._needed(done, unfed, fetches))
            after = done.union(members)
            products = [x for number in members for x in graph.products(number)]
            wanted = [x for x in products if not after.issuperset(graph.users.get(x, ()))]
            wanted += [x for x in self.signature.fetches if graph.maker(x) in after - done and x not in wanted]
            partition = Partition(self._step, self._analysis, [self._items[k] for k in members], fetches, wanted)
            self._instalments[key] = _Instalment(after, PartitionRunner(partition, self.environment))
        return self._instalments[key]

    def _needed(self, done: frozenset[int], unfed: frozenset[Tensor], fetches: Sequence[Tensor]) -> set[int]:
        """Of the uses of a variable that a whole run would make first, it includes those that can be made yet."""
        graph, ready = self._graph, set[int]()
        for number, needs in enumerate(graph.needs):
            if needs <= ready and unfed.isdisjoint(graph.sources[number]):
                ready.add(number)
        for x in fetches:
            if x in unfed or graph.maker(x) not in (None, *ready):
                raise _invalid(f"Fetch {x.name} can't be computed from the feeds that have been fed so far.")
        found = {maker for x in fetches if (maker := graph.maker(x)) is not None} - done
        stack = list(found)
        while stack:
            number = stack.pop()
            new = (graph.needs[number] | graph.follows[number] & ready) - done - found
            found |= new
            stack += new
        return found


class PartialRun:
    """One run, from its setup until all its feeds are given and all its fetches taken."""

    def __init__(self, step: PartialStep) -> None:
        self._step, self._run = step, Run(step.environment, (), ())
        self._done: frozenset[int] = frozenset()
        self._unfed, self._unfetched = frozenset(step.signature.feeds), frozenset(step.signature.fetches)
        self.has_ended = False

    def _check(self, kind: str, asked: Collection[Tensor], left: Collection[Tensor], verb: str) -> None:
        declared = self._step.signature.feeds if kind == "feed" else self._step.signature.fetches
        for x in itertools.filterfalse(left.__contains__, asked):
            cause = f"has already been {verb}" if x in declared else "was not specified in partial_run_setup"
            raise _invalid(f"The {kind} {x.name} {cause}.")

    def advance(self, feeds: Mapping[Tensor, np.ndarray], fetches: tuple[Tensor, ...]) -> list[Any]:
        """A call that is refused changes nothing. One whose ops fail ends the run."""
        self._check("feed", feeds, self._unfed, "fed")
        self._check("fetch", fetches, self._unfetched, "fetched")
        unfed, unfetched = self._unfed.difference(feeds), self._unfetched.difference(fetches)
        is_last = not unfed and not unfetched
        self._done, runner = self._step.instalment(self._done, unfed, fetches, is_last)
        self._unfed, self._unfetched, self.has_ended, run = unfed, unfetched, True, self._run
        # The caller may change its arrays before a later instalment reads them.
        run.arrays.update({x: array if is_last else array.copy() for x, array in feeds.items()})
        run.statics.update(dict.fromkeys(feeds))
        try:
            results = run.drive(runner.run(run))
            self.has_ended = is_last
            return results
        finally:
            if self.has_ended:
                run.close()
