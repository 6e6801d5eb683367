"""Crosses of categorical features: for each example, every way of taking one value from each feature."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, int64, op, string
from graphjit.ops import math
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.resources import invalid
from graphjit.ops.sparse.entries import Entries, sparse_shapes
from graphjit.ops.sparse.sequences import from_rows, rows_of
from graphjit.ops.strings import hashes

_KINDS = (int64, string)
_DEFAULT_KEY = 0xDECAFCAFFE


def _joined(values: tuple[Any, ...]) -> bytes:
    return b"_X_".join(x if isinstance(x, bytes) else b"%d" % x for x in values)


def _hashed(key: int, buckets: int, values: tuple[Any, ...]) -> int:
    numbers = [hashes.fingerprint(x) if isinstance(x, bytes) else x for x in values]
    return functools.reduce(hashes.join_fingerprints, numbers, key) % (buckets or int64.max)


@op("SparseCross", "indices: N*int64, values: sparse_types, shapes: N*int64, dense_inputs: dense_types",
    "output_indices: int64, output_values: out_type, output_shape: int64", N=attr.Int(minimum=0),
    hashed_output=attr.Bool(), num_buckets=attr.Int(minimum=0), hash_key=attr.Int(), sparse_types=attr.Types(_KINDS),
    dense_types=attr.Types(_KINDS), out_type=attr.Type(_KINDS), internal_type=attr.Type(_KINDS))  # fmt: skip
class Cross(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        if op.attrs["out_type"] is not (int64 if op.attrs["hashed_output"] else string):
            raise ValueError("out_type must be int64 for a hashed output, and string for any other")
        return sparse_shapes(2)

    def hasher(self, ctx: Lowering) -> Callable[[tuple[Any, ...]], int]:
        return functools.partial(_hashed, ctx.attr("hash_key"), ctx.attr("num_buckets"))

    def lower(self, ctx: Lowering, *lists: list[Node]) -> list[Node]:
        sparse, dense = [Entries.read(ctx, *x) for x in zip(*lists[:3])], lists[3]
        ctx.require({x.rank for x in sparse} | {x.rank for x in dense} == {2}, "each feature must be a matrix")
        hashed = self.hasher(ctx)
        combine, split = hashed if ctx.attr("hashed_output") else _joined, 3 * len(sparse)

        def cross(*arrays: Any) -> list[Any]:
            counts = {int(shape[0]) for shape in arrays[2:split:3]} | set(map(len, arrays[split:]))
            if len(counts) > 1:
                raise invalid(f"the features have different numbers of rows: {sorted(counts)}")
            features = [rows_of(arrays[k], arrays[k + 1], arrays[k + 2], validate=False) for k in range(0, split, 3)]
            features += [{(k,): row for k, row in enumerate(x.tolist())} for x in arrays[split:]]
            rows = {k: list(map(combine, itertools.product(*[x[k] for x in features]))) for k in list(features[0])}
            return from_rows(rows, list(counts))

        results: list[Any] = [(np.int64, [None, 2]), (ctx.dtype(1), [None]), (np.int64, [2])]
        return prim.host(ctx.program, cross, [*itertools.chain(*sparse), *dense], results)


def _cross(inputs: Sequence[Any], name: str | None, hashed: bool, buckets: int, key: int | None) -> SparseTensor:
    if not isinstance(inputs, list | tuple) or not all(isinstance(x, Tensor | SparseTensor) for x in inputs):
        raise TypeError(f"inputs must be a list of Tensors and SparseTensors, not {inputs!r}")
    features = [x if x.dtype.base_dtype is string else math.cast(x, int64) for x in inputs]
    sparse = [x for x in features if isinstance(x, SparseTensor)]
    result = build(
        "SparseCross",
        *[[x._components()[k] for x in sparse] for k in range(3)],
        [x for x in features if isinstance(x, Tensor)],
        hashed_output=hashed,
        num_buckets=buckets,
        hash_key=key or _DEFAULT_KEY,
        out_type=int64 if hashed else string,
        internal_type=int64 if any(x.dtype is int64 for x in features) else string,
        name=name,
    )
    return SparseTensor(*result)


def sparse_cross(inputs: Sequence[Any], name: str | None = None) -> SparseTensor:
    """Each combination as a string with "_X_" between its values, those of the sparse features first."""
    return _cross(inputs, name, False, 0, None)


def sparse_cross_hashed(
    inputs: Sequence[Any], num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """Each combination as a hash, modulo `num_buckets` unless that is 0."""
    return _cross(inputs, name, True, num_buckets, hash_key)
