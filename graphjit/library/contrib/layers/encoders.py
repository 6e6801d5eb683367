"""Embeddings of sequences of ids."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.contrib.framework.variables import model_variable
from graphjit.library.contrib.layers.core import dense_to_sparse
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math, nn, sparse
from graphjit.ops.parsing.sparse import SparseTensor


def embedding_lookup_unique(params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None) -> Tensor:
    """`embedding_lookup` that reads each distinct row once."""
    with name_scope(name, "EmbeddingLookupUnique", [params, ids]):
        ids = convert_to_tensor(ids)
        distinct, places = array.unique(array.reshape(ids, [-1]))
        rows = nn.embedding_lookup(params, distinct, partition_strategy)
        places = array.reshape(places, array.shape(ids))
        places.set_shape(ids.shape)
        return array.gather(rows, places)


def bow_encoder(
    ids: Any, vocab_size: int, embed_dim: int, sparse_lookup: bool = True, initializer: Any = None,
    regularizer: Any = None, trainable: bool = True, scope: Any = None, reuse: Any = None,
) -> Tensor:  # fmt: skip
    """The mean embedding of each row of ids. With `sparse_lookup`, the zeros of a dense matrix are padding."""
    if not vocab_size or not embed_dim:
        raise ValueError(f"An embedding needs vocab_size and embed_dim, but they are {vocab_size} and {embed_dim}")
    with variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        table = model_variable(
            "embeddings", [vocab_size, embed_dim], initializer=initializer, regularizer=regularizer, trainable=trainable
        )
        if sparse_lookup:
            ids = ids if isinstance(ids, SparseTensor) else dense_to_sparse(ids)
            return safe_embedding_lookup_sparse([table], ids, combiner="mean", default_id=0)
        if isinstance(ids, SparseTensor):
            raise TypeError("Without sparse_lookup, ids are expected to be a dense Tensor")
        return math.reduce_mean(nn.embedding_lookup(table, ids), 1)


def safe_embedding_lookup_sparse(
    embedding_weights: Any, sparse_ids: Any, sparse_weights: Any = None, combiner: str | None = None,
    default_id: Any = None, name: str | None = None, partition_strategy: str = "div", max_norm: Any = None,
) -> Tensor:  # fmt: skip
    """That of `tf.nn`, where a combiner of None is "mean"."""
    options = combiner or "mean", default_id, name, partition_strategy, max_norm
    return sparse.safe_embedding_lookup_sparse(embedding_weights, sparse_ids, sparse_weights, *options)


def embed_sequence(
    ids: Any, vocab_size: int | None = None, embed_dim: int | None = None, unique: bool = False,
    initializer: Any = None, regularizer: Any = None, trainable: bool = True, scope: Any = None, reuse: Any = None,
) -> Tensor:  # fmt: skip
    """The row of the variable "embeddings" for each id. Its sizes may be left out when it is reused."""
    if not (reuse or (vocab_size and embed_dim)):
        raise ValueError(f"A new embedding needs vocab_size and embed_dim, but they are {vocab_size} and {embed_dim}")
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
        table = model_variable(
            "embeddings", shape, initializer=initializer, regularizer=regularizer, trainable=trainable
        )
        return (embedding_lookup_unique if unique else nn.embedding_lookup)(table, ids)
