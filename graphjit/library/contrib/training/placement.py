"""Ways for `replica_device_setter` to choose among the devices that hold variables."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from graphjit.graph import Operation, TensorShape


class RandomStrategy:
    """Chooses by a hash of the op's name, so that every process makes the same choice."""

    def __init__(self, num_ps_tasks: int, seed: int = 0) -> None:
        self._count, self._seed = num_ps_tasks, seed

    def __call__(self, op: Operation) -> int:
        digest = hashlib.md5(f"{op.name}_{self._seed}".encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest) % self._count


class GreedyLoadBalancingStrategy:
    """Chooses the task with the least load so far. `load_fn` says what an op adds to it."""

    def __init__(self, num_tasks: int, load_fn: Callable[[Operation], float]) -> None:
        self._loads, self._load_fn = [0.0] * num_tasks, load_fn

    def __call__(self, op: Operation) -> int:
        task = self._loads.index(min(self._loads))
        self._loads[task] += self._load_fn(op)
        return task


def byte_size_load_fn(op: Operation) -> int:
    """The bytes of an op's one output, or of the variable that it declares."""
    if len(op.outputs) != 1:
        raise ValueError(f"Op {op.name} must have a single output, but has {len(op.outputs)}")
    (output,) = op.outputs
    shape = output.shape if output.shape.is_fully_defined() else TensorShape(op.get_attr("shape"))
    shape.assert_is_fully_defined()
    return (shape.num_elements() or 0) * output.dtype.size
