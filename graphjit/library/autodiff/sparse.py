"""Adds up sparse gradients (IndexedSlices), and decides through which ops a gradient stays sparse.

This affects results, because most optimizers do not update the rows that a sparse gradient leaves out.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from graphjit.graph import IndexedSlices, OpDef, Operation, Tensor, convert_to_tensor, int32, int64
from graphjit.ops import array, math

Gradient: TypeAlias = Tensor | IndexedSlices

# The gradient functions of these op types take IndexedSlices; all others get dense tensors.
_KEEP_SPARSE = frozenset(
    {
        "AddN", "BiasAdd", "Cast", "Concat", "ConcatV2", "EnsureShape", "Identity", "IdentityN", "Neg",
        "PlaceholderWithDefault", "Print", "ReadVariableOp", "RefIdentity",
    }
)  # fmt: skip


def through(definition: OpDef, op: Operation, grads: Sequence[Gradient | None]) -> Any:
    """Calls a built-in gradient function when some of its gradients are sparse."""
    if definition.name not in _KEEP_SPARSE:
        grads = [None if grad is None else _dense(grad, output) for grad, output in zip(grads, op.outputs)]
    return definition.gradient(op, *grads)


def _dense(grad: Gradient, output: Tensor) -> Tensor:
    dense = convert_to_tensor(grad)
    dense.set_shape(output.shape)
    return dense


def as_slices(term: Gradient) -> IndexedSlices:
    if isinstance(term, IndexedSlices):
        return term
    shape = array.shape(term)
    return IndexedSlices(term, math.range(shape[0]), shape)


def join(terms: Sequence[Gradient]) -> IndexedSlices:
    """The sum of gradients of which some are sparse: all their rows, one after another."""
    parts = [as_slices(term) for term in terms]
    dtype = int64 if any(part.indices.dtype.base_dtype is int64 for part in parts) else int32
    indices = array.concat([math.cast(part.indices, dtype) for part in parts], 0)
    return IndexedSlices(array.concat([part.values for part in parts], 0), indices, parts[0].dense_shape)
