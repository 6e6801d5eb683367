"""`tf.contrib`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib import (
        crf,
        data,
        distributions,
        factorization,
        framework,
        layers,
        learn,
        legacy_seq2seq,
        lookup,
        losses,
        metrics,
        nn,
        opt,
        rnn,
        seq2seq,
        slim,
        stateless,
        training,
        util,
    )

__all__ = [
    "crf", "data", "distributions", "factorization", "framework", "layers", "learn", "legacy_seq2seq", "lookup",
    "losses", "metrics", "nn", "opt", "rnn", "seq2seq", "slim", "stateless", "training", "util",
]  # fmt: skip

publish(__name__)
