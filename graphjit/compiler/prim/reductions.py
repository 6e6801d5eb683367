"""Nodes that combine many elements. A combiner is "add", "mul", "max", "min", "and" or "or"; NaN wins all."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from graphjit.compiler.ir.dtypes import arithmetic, is_complex
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Attributes, Matmul, Reduce, Scan, Scatter
from graphjit.compiler.prim.core import make, require
from graphjit.compiler.prim.effects import host
from graphjit.compiler.prim.elementwise import as_complex, cast, parts
from graphjit.compiler.prim.movement import broadcast_shape, broadcast_to, conform, expand_dims, full, reshape
from graphjit.compiler.reference import functions
from graphjit.kernels.symbolic import Shape, product


def _widened(compute: Callable[..., Node], *operands: Node) -> Node:
    dtype = operands[0].dtype
    if arithmetic(dtype) == dtype:
        return compute(*operands)
    return cast(compute(*[cast(x, arithmetic(dtype)) for x in operands]), dtype)


def _in_numpy(attrs: Attributes, inputs: Sequence[Node], shape: Shape) -> Node:
    """For products of many complex numbers, which do not come apart into products of real ones."""

    def call(*arrays: np.ndarray) -> list[np.ndarray]:
        axes = attrs.axes if isinstance(attrs, Reduce) else ()
        extents = tuple(size for k, size in enumerate(arrays[0].shape) if k not in axes)
        with np.errstate(all="ignore"):
            return [functions.compute(attrs, arrays, extents, arrays[0].dtype, {})]

    return host(inputs[0].program, call, inputs, [(inputs[0].dtype, shape)])[0]


def _combined(attrs: Reduce | Scan, x: Node, shape: Shape) -> Node:
    if not is_complex(x.dtype):
        return _widened(lambda x: make(attrs, [x], shape, x.dtype), x)
    if attrs.combiner == "add":
        return as_complex(*[_combined(attrs, part, shape) for part in parts(x)])
    return _in_numpy(attrs, [x], shape)


def reduce(combiner: str, x: Node, axes: Sequence[int] | None = None, keepdims: bool = False) -> Node:
    """Combines along the given non-negative axes, or along all."""
    chosen = sorted(set(range(x.rank) if axes is None else axes))
    shape = tuple(size for k, size in enumerate(x.shape) if k not in chosen)
    if all(x.shape[k] == 1 for k in chosen):
        result = reshape(x, shape)
    elif any(x.shape[k] == 0 for k in chosen):
        result = full(x.program, shape, functions.identity(combiner, x.dtype), x.dtype)
    else:
        result = _combined(Reduce(combiner, tuple(chosen)), x, shape)
    return expand_dims(result, chosen) if keepdims else result


def scan(combiner: str, x: Node, axis: int) -> Node:
    """Running totals, each including its own element."""
    if x.shape[axis] == 1:
        return x
    return _combined(Scan(combiner, axis), x, x.shape)


def matmul(a: Node, b: Node) -> Node:
    """[..., m, k] by [..., k, n]; the batch dimensions broadcast. Transpose an operand with `permute`: it is free."""
    program, cause = a.program, "cannot multiply matrices of shapes {} and {}"
    require(program, a.rank >= 2 and b.rank >= 2, cause, a.shape, b.shape)
    b = conform(b, (*b.shape[:-2], a.shape[-1], b.shape[-1]), cause, a.shape, b.shape)
    batch = broadcast_shape(program, a.shape[:-2], b.shape[:-2])
    shape = (*batch, a.shape[-2], b.shape[-1])
    if a.shape[-1] == 0:
        return full(program, shape, 0, a.dtype)
    if is_complex(a.dtype):
        (p, q), (r, s) = parts(a), parts(b)
        return as_complex(matmul(p, r) - matmul(q, s), matmul(p, s) + matmul(q, r))
    if batch and all(size == 1 for size in b.shape[:-2]):  # one matrix for the whole batch: one tall product
        rows = reshape(a, (product(a.shape[:-1]), a.shape[-1]))
        return reshape(matmul(rows, reshape(b, b.shape[-2:])), shape)
    a, b = broadcast_to(a, (*batch, *a.shape[-2:])), broadcast_to(b, (*batch, *b.shape[-2:]))
    return _widened(lambda a, b: make(Matmul(), [a, b], shape, a.dtype), a, b)


def scatter(base: Node, indices: Node, rows: Node, combiner: str | None = None, widen: bool = True) -> Node:
    """`base` with `rows[i]` combined into, or with no combiner put at, row `indices[i]`, in order.

    `indices` has any shape, and `rows` that shape followed by a row's. An index out of range is dropped; see
    `check_range`. The combiner may also be "div". On a variable it costs in proportion to the rows.
    With `widen`, all of a float16 `base` is computed in float32 and rounded once; without, each update is rounded.
    """
    shape = (*indices.shape, *base.shape[1:])
    cause = "updates of shape {} do not fit indices of shape {} into shape {}"
    rows = reshape(conform(rows, shape, cause, rows.shape, indices.shape, base.shape), (indices.size, *base.shape[1:]))
    if indices.size == 0:
        return base
    flat = reshape(indices, [indices.size])
    if is_complex(base.dtype) and combiner not in (None, "add"):
        return _in_numpy(Scatter(combiner), [base, flat, rows], base.shape)

    def compute(base: Node, rows: Node) -> Node:
        return make(Scatter(combiner), [base, flat, rows], base.shape, base.dtype)

    return _widened(compute, base, rows) if combiner and widen else compute(base, rows)
