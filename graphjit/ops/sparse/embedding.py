"""One embedding for each row of a sparse tensor of ids: the sum or an average of the embeddings of its ids."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape, float32, int32, name_scope, unknown_shape
from graphjit.ops import array, math
from graphjit.ops.nn import embedding_lookup
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.sparse.selecting import sparse_fill_empty_rows, sparse_retain
from graphjit.ops.sparse.shaping import sparse_reshape

_UNWEIGHTED = {"sum": math.sparse_segment_sum, "mean": math.sparse_segment_mean, "sqrtn": math.sparse_segment_sqrt_n}


def embedding_lookup_sparse(
    params: Any,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    """ "mean", the default, divides the weighted sum by the sum of the weights, and "sqrtn" by their Euclidean norm.

    The result ends with the last row that has an id.
    """
    combiner = "mean" if combiner is None else combiner
    if combiner not in _UNWEIGHTED:
        raise ValueError(f"combiner must be 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    if not isinstance(sp_ids, SparseTensor) or not isinstance(sp_weights, SparseTensor | None):
        raise TypeError("sp_ids must be a SparseTensor, and sp_weights a SparseTensor or None")
    with name_scope(name, "embedding_lookup_sparse", [sp_ids]) as scope:
        rows = math.cast(sp_ids.indices[:, 0], int32)
        ids, picks = array.unique(sp_ids.values)
        vectors = embedding_lookup(params, ids, partition_strategy, max_norm=max_norm)
        if vectors.dtype.size < 4:
            vectors = math.cast(vectors, float32)
        if sp_weights is None:
            return _UNWEIGHTED[combiner](vectors, picks, rows, name=scope)
        sp_ids.values.shape.assert_is_compatible_with(sp_weights.values.shape)
        as_column = array.concat([array.shape(picks), array.ones_like(array.shape(vectors)[1:])], 0)
        weights = array.reshape(math.cast(sp_weights.values, vectors.dtype), as_column)
        totals = math.segment_sum(array.gather(vectors, picks) * weights, rows, scope if combiner == "sum" else None)
        if combiner != "sum":
            divisors = math.segment_sum(weights if combiner == "mean" else weights * weights, rows)
            totals = math.realdiv(totals, divisors if combiner == "mean" else math.sqrt(divisors), scope)
        totals.set_shape(TensorShape([None]).concatenate(vectors.shape[1:]))
        return totals


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis of ids of any rank.

    Negative ids are dropped, and so are weights that are not positive unless the combiner is "sum". A row that is left
    with no id gets the embedding of `default_id`, or zeros.
    """
    with name_scope(name, "embedding_lookup", [sparse_ids]):
        leading = sparse_ids.dense_shape[:-1]
        matrix = sparse_reshape(sparse_ids, [math.reduce_prod(leading), sparse_ids.dense_shape[-1]])
        valid, weights = matrix.values >= 0, None
        if sparse_weights is not None:
            valid = valid if combiner == "sum" else valid & (sparse_weights.values > 0)
            weights = SparseTensor(matrix.indices, sparse_weights.values, matrix.dense_shape)
            weights, _ = sparse_fill_empty_rows(sparse_retain(weights, valid), 1)
        ids, empty = sparse_fill_empty_rows(sparse_retain(matrix, valid), default_id or 0)
        rows = embedding_lookup_sparse(embedding_weights, ids, weights, partition_strategy, None, combiner, max_norm)
        if default_id is None:
            rows = array.where(empty, array.zeros_like(rows), rows)
        result = array.reshape(rows, array.concat([math.cast(leading, int32), array.shape(rows)[1:]], 0))
        result.set_shape(unknown_shape(leading.shape.num_elements()).concatenate(rows.shape[1:]))
        return result
