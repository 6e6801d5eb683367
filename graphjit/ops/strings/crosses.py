"""Crosses of categorical features: for each example, every way of taking one value from each feature."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, int64, op, string
from graphjit.kernels.cpu import routines
from graphjit.ops import math
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.resources import invalid
from graphjit.ops.sparse.entries import Entries, sparse_shapes
from graphjit.ops.sparse.sequences import check_within

_KINDS = (int64, string)
DEFAULT_KEY = 0xDECAFCAFFE


def _rows(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values row by row, and how many each row has."""
    check_within(indices, shape)
    return values[np.argsort(indices[:, 0], kind="stable")], np.bincount(indices[:, 0], minlength=max(shape[0], 0))


def _combinations(counts: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The indices of the results, and for each feature which value each result takes. The last changes fastest."""
    if np.prod(counts, 0, np.float64).sum() > int64.max >> 8:
        raise MemoryError("there are too many combinations")
    indices, picks = routines.splitting.indices_of(np.prod(counts, 0))[0], []
    rows, rest = indices.T
    for sizes in counts[::-1]:
        rest, place = np.divmod(rest, sizes[rows])
        picks.append((np.cumsum(sizes) - sizes)[rows] + place)
    return indices, picks[::-1]


def _as_texts(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.hasobject else values.astype(bytes).astype(object)


def _as_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.hasobject:
        return routines.hashes.fingerprints(routines.strings.spans_of(values)).view(np.int64)
    return values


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

    def mix(self, totals: np.ndarray, numbers: np.ndarray) -> None:
        """Takes one more value into each hash."""
        routines.hashes.join_fingerprints(totals, numbers)

    def lower(self, ctx: Lowering, *lists: list[Node]) -> list[Node]:
        sparse, dense = [Entries.read(ctx, *x) for x in zip(*lists[:3])], lists[3]
        ctx.require({x.rank for x in sparse} | {x.rank for x in dense} == {2}, "each feature must be a matrix")
        attrs, split = ctx.op.attrs, 3 * len(sparse)

        def cross(*arrays: Any) -> list[Any]:
            counts = {int(shape[0]) for shape in arrays[2:split:3]} | set(map(len, arrays[split:]))
            if len(counts) > 1:
                raise invalid(f"the features have different numbers of rows: {sorted(counts)}")
            features = [_rows(*arrays[k : k + 3]) for k in range(0, split, 3)]
            features += [(x.reshape(-1), np.full(len(x), x.shape[1], np.int64)) for x in arrays[split:]]
            indices, picks = _combinations([sizes for _, sizes in features])
            shape = [*counts, indices[:, 1].max(initial=-1) + 1]
            if not attrs["hashed_output"]:
                columns = [_as_texts(values)[pick] for (values, _), pick in zip(features, picks)]
                return [indices, np.fromiter(map(b"_X_".join, zip(*columns)), object, len(indices)), shape]
            totals = np.full(len(indices), attrs.get("hash_key", DEFAULT_KEY) % 2**64, np.uint64)
            for (values, _), pick in zip(features, picks):
                self.mix(totals.view(np.int64), _as_numbers(values)[pick])
            return [indices, (totals % np.uint64(attrs["num_buckets"] or int64.max)).view(np.int64), shape]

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
        hash_key=key or DEFAULT_KEY,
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
