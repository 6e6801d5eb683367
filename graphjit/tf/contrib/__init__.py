"""`tf.contrib`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib import (
        autograph,
        checkpoint,
        cluster_resolver,
        compiler,
        crf,
        cudnn_rnn,
        data,
        distribute,
        distributions,
        eager,
        estimator,
        factorization,
        feature_column,
        framework,
        graph_editor,
        image,
        layers,
        learn,
        legacy_seq2seq,
        lookup,
        losses,
        memory_stats,
        metrics,
        mixed_precision,
        nccl,
        nn,
        opt,
        predictor,
        rnn,
        seq2seq,
        signal,
        slim,
        staging,
        stateless,
        summary,
        tensorboard,
        tpu,
        training,
        util,
    )

__all__ = [
    "autograph", "checkpoint", "cluster_resolver", "compiler", "crf", "cudnn_rnn", "data", "distribute",
    "distributions", "eager", "estimator", "factorization", "feature_column", "framework", "graph_editor", "image",
    "layers", "learn", "legacy_seq2seq", "lookup", "losses", "memory_stats", "metrics", "mixed_precision", "nccl", "nn",
    "opt", "predictor", "rnn", "seq2seq", "signal", "slim", "staging", "stateless", "summary", "tensorboard", "tpu",
    "training", "util",
]  # fmt: skip

publish(__name__)
