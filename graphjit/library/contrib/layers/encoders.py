"""Embeddings of sequences of ids."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.contrib.framework.variables import model_variable
from graphjit.library.variables import variable_scope
from graphjit.ops import array, nn


def embedding_lookup_unique(params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None) -> Tensor:
    """`embedding_lookup` that reads each distinct row once."""
    with name_scope(name, "EmbeddingLookupUnique", [params, ids]):
        ids = convert_to_tensor(ids)
        distinct, places = array.unique(array.reshape(ids, [-1]))
        rows = nn.embedding_lookup(params, distinct, partition_strategy)
        places = array.reshape(places, array.shape(ids))
        places.set_shape(ids.shape)
        return array.gather(rows, places)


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
