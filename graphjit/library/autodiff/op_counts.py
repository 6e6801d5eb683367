"""How many ops TensorFlow 1.14 builds for an op's gradient, where graphjit builds another number.

A random op without a seed of its own takes the number of ops before it as one. So these counts decide the initial
weights of every model that a program with a graph seed builds after its first `minimize`.
"""

from __future__ import annotations

from collections.abc import Callable

from graphjit.graph import Operation, float32, int32
from graphjit.graph.static import static_value

_UNBROADCAST = 7  # two shapes, their repeated axes, and a sum and a reshape for each input
_MOST_SLICES = 16  # a concatenation of more inputs is taken apart by one split


def _broadcasts(op: Operation) -> bool:
    x, y = op.inputs
    return not x.shape.is_fully_defined() or x.shape.sizes != y.shape.sizes


def _sum(op: Operation) -> int:
    rank, axes = op.inputs[0].shape.rank, static_value(op.inputs[1])
    return 4 if rank is not None and axes is not None and axes.tolist() == list(range(rank)) else 16


def _mean(op: Operation) -> int:
    is_static = op.inputs[0].shape.is_fully_defined() and op.outputs[0].shape.is_fully_defined()
    return _sum(op) + (2 if is_static else 11)


def _concat(op: Operation) -> int:
    is_static = [x.shape.is_fully_defined() for x in op.inputs[:-1]]
    shapes = len(is_static) if all(is_static) else is_static.index(False) + 2
    return 2 + shapes + (7 if len(is_static) > _MOST_SLICES else 1 + len(is_static))


_FIXED = {
    "Conv2D": 3, "Div": 12, "DivNoNan": 12, "Max": 19, "Maximum": 13, "Min": 19, "Minimum": 13, "Pad": 9, "Pow": 23,
    "Prod": 49, "RealDiv": 12, "ResizeNearestNeighbor": 2, "ResourceGather": 12, "Sign": 3, "Slice": 12,
    "SparseSoftmaxCrossEntropyWithLogits": 4, "SquaredDifference": 12, "Tile": 12, "TopKV2": 46,
    "UnsortedSegmentSum": 14,
}  # fmt: skip
_RULES: dict[str, Callable[[Operation], int | None]] = {
    "Add": lambda op: _UNBROADCAST * _broadcasts(op),
    "BatchMatMulV2": lambda op: 17 if _broadcasts(op) else 2,
    "ConcatV2": _concat,
    "GatherV2": lambda op: 13 if static_value(op.inputs[2]) == 0 else None,
    "Mean": _mean,
    "Mul": lambda op: 2 + _UNBROADCAST * (_broadcasts(op) or op.attrs["T"] not in (float32, int32)),
    "Sub": lambda op: 1 + _UNBROADCAST * _broadcasts(op),
    "Sum": _sum,
}


def gradient_op_count(op: Operation) -> int | None:
    """None if the gradient makes as many ops as TensorFlow's, or if that number is not known."""
    rule = _RULES.get(op.type)
    return _FIXED.get(op.type) if rule is None else rule(op)


def gating_op_count(op: Operation, gradients: int) -> int:
    """One op to wait for, and a copy of each gradient. Batch norm's gradient op has two idle outputs among those."""
    return 1 + (5 if op.type.startswith("FusedBatchNorm") and op.attrs["is_training"] else gradients)
