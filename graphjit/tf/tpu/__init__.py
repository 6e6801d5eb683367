"""`tf.tpu`: what has a meaning for one replica. The rest needs a TPU, and raises."""

from typing import TYPE_CHECKING

from graphjit.library.tpu.hardware import (
    batch_parallel,
    core,
    initialize_system,
    replicate,
    rewrite,
    shard,
    shutdown_system,
)
from graphjit.library.tpu.replicas import CrossShardOptimizer, bfloat16_scope, cross_replica_sum, outside_compilation
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.tpu import experimental

__all__ = [
    "CrossShardOptimizer", "batch_parallel", "bfloat16_scope", "core", "cross_replica_sum", "experimental",
    "initialize_system", "outside_compilation", "replicate", "rewrite", "shard", "shutdown_system",
]  # fmt: skip

publish(__name__)
