"""Picks the ops that a run needs, and the order in which they take effect."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable
from typing import NamedTuple

from graphjit.compiler.supplies import Form
from graphjit.graph import Operation, Tensor


class Signature(NamedTuple):
    fetches: tuple[Tensor, ...]
    targets: tuple[Operation, ...]
    feeds: tuple[Tensor, ...]
    supplies: tuple[tuple[Operation, Form], ...] = ()  # their arrays follow the feeds


def _needs(tensors: Iterable[Tensor], controls: Iterable[Operation], fed: Collection[Tensor]) -> set[Operation]:
    needed = {tensor.op for tensor in tensors if tensor not in fed}
    # A placeholder that is fed has nothing left to do, even as a control input.
    return needed | {op for op in controls if op.type != "Placeholder" or op.outputs[0] not in fed}


def prune(signature: Signature) -> list[Operation]:
    """A topological order in which each write of a variable comes as late as it can.

    TensorFlow leaves an unordered read and write to chance. Here the read comes first, so every gradient of a step
    sees the old weights.
    """
    fed = set(signature.feeds)
    stack = list(_needs(signature.fetches, signature.targets, fed))
    consumers: dict[Operation, list[Operation]] = {op: [] for op in stack}
    waiting: dict[Operation, int] = {}
    while stack:
        op = stack.pop()
        needs = _needs(op.inputs, op.control_inputs, fed)
        waiting[op] = len(needs)
        for producer in needs:
            if producer not in consumers:
                consumers[producer] = []
                stack.append(producer)
            consumers[producer].append(op)

    ready = [(op.definition.writes_state, op._id, op) for op, count in waiting.items() if not count]
    heapq.heapify(ready)
    order = []
    while ready:
        op = heapq.heappop(ready)[2]
        order.append(op)
        for consumer in consumers[op]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                heapq.heappush(ready, (consumer.definition.writes_state, consumer._id, consumer))
    return order
