"""Finds the ops that lie between two sets of tensors, along edges that can carry a gradient."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from graphjit.graph import Operation, Tensor, resource, variant

_Neighbours = Callable[[Operation], Iterator[Operation]]


def carries_gradient(tensor: Tensor) -> bool:
    return tensor.dtype.is_floating or tensor.dtype.is_complex or tensor.dtype in (resource, variant)


def producers(op: Operation) -> Iterator[Operation]:
    """One op for each input that can carry a gradient."""
    return (tensor.op for tensor in op.inputs if carries_gradient(tensor))


def _consumers(op: Operation) -> Iterator[Operation]:
    return (consumer for tensor in op.outputs if carries_gradient(tensor) for consumer in tensor._consumers)


def _search(found: set[Operation], neighbours: _Neighbours, admits: Callable[[Operation], bool]) -> Iterator[None]:
    """Adds to `found` all that it reaches, and pauses after each edge."""
    stack = list(found)
    while stack:
        for op in neighbours(stack.pop()):
            if op not in found and admits(op):
                found.add(op)
                stack.append(op)
            yield


def reachable(
    starts: Iterable[Operation], neighbours: _Neighbours, admits: Callable[[Operation], bool]
) -> set[Operation]:
    """The ops that can be reached from `starts` through admitted ops alone."""
    found = set(filter(admits, starts))
    for _ in _search(found, neighbours, admits):
        pass
    return found


def ops_between(sources: Sequence[Tensor], targets: Sequence[Tensor]) -> set[Operation]:
    """The ops on a path from a source's op to a target's op, ends included.

    A search runs from each end, in turns, and the first to finish bounds the other. So neither a long history of the
    targets nor the many other uses of the sources are paid for.
    """
    if not sources or not targets:
        return set()
    first, last = {x.op for x in sources}, {y.op for y in targets}
    oldest, newest = min(op._id for op in first), max(op._id for op in last)
    low, high = (oldest, newest) if sources[0].graph.in_order else (0, math.inf)
    later, earlier = set(first), set(last)
    forward = _search(later, _consumers, lambda op: op._id <= high)
    for _ in _search(earlier, producers, lambda op: op._id >= low):
        if next(forward, "finished"):
            return reachable(last, producers, later.__contains__)
    # A source may have any number of consumers elsewhere, so the forward edges are taken from the ops found.
    users: dict[Operation, list[Operation]] = {}
    for op in earlier:
        for producer in producers(op):
            users.setdefault(producer, []).append(op)
    return reachable(first, lambda op: iter(users.get(op, ())), earlier.__contains__)
