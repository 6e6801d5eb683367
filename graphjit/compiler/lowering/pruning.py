"""Picks the ops that a run needs, and the order in which they take effect."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

from graphjit import errors
from graphjit.compiler.lowering.drawn_inputs import Recipe
from graphjit.graph import Operation, Tensor

_BACK_EDGES = ("NextIteration", "RefNextIteration")
_Item = TypeVar("_Item")


class Signature(NamedTuple):
    fetches: tuple[Tensor, ...]
    targets: tuple[Operation, ...]
    feeds: tuple[Tensor, ...]
    recipes: tuple[tuple[Operation, Recipe], ...] = ()  # their arrays follow the feeds


def _needs(tensors: Iterable[Tensor], controls: Iterable[Operation], fed: Collection[Tensor]) -> list[Operation]:
    needed = [tensor.op for tensor in tensors if tensor not in fed]
    # A placeholder that is fed has nothing left to do, even as a control input.
    return list(dict.fromkeys(needed + [op for op in controls if op.type != "Placeholder" or op.outputs[0] not in fed]))


def needs_of(op: Operation, fed: Collection[Tensor]) -> list[Operation]:
    """The ops that must come first: all that it needs, but for a loop's way back."""
    return [x for x in _needs(op.inputs, op.control_inputs, fed) if x.type not in _BACK_EDGES]


def in_order(needs: Mapping[_Item, Collection[_Item]], priority: Callable[[_Item], tuple[bool, int]]) -> list[_Item]:
    """A topological order that takes the least ready item first. Items in a cycle are left out."""
    consumers: dict[_Item, list[_Item]] = {item: [] for item in needs}
    for item, producers in needs.items():
        for producer in producers:
            consumers[producer].append(item)
    waiting = {item: len(producers) for item, producers in needs.items()}
    ready = [(priority(item), item) for item, count in waiting.items() if not count]
    heapq.heapify(ready)
    order = []
    while ready:
        item = heapq.heappop(ready)[1]
        order.append(item)
        for consumer in consumers[item]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                heapq.heappush(ready, (priority(consumer), consumer))
    return order


def prune(signature: Signature) -> list[Operation]:
    """A topological order in which each write of a variable comes as late as it can.

    TensorFlow leaves an unordered read and write to chance. Here the read comes first, so every gradient of a step
    sees the old weights.
    """
    fed = set(signature.feeds)
    stack = _needs(signature.fetches, signature.targets, fed)
    needs: dict[Operation, list[Operation]] = {}
    while stack:
        op = stack.pop()
        if op not in needs:
            producers = _needs(op.inputs, op.control_inputs, fed)
            needs[op] = [x for x in producers if x.type not in _BACK_EDGES]
            stack += producers
    order = in_order(needs, lambda op: (op.definition.writes_state, op._id))
    if len(order) < len(needs):
        stuck = min(needs.keys() - set(order), key=lambda op: op._id)
        raise errors.at_op(errors.InvalidArgumentError, stuck, "it is in a cycle that is not a loop, or follows one")
    return order
