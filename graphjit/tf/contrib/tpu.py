"""`tf.contrib.tpu`: programs that were written for TPUs, without one."""

from graphjit.library.tpu.config import InputPipelineConfig, RunConfig, TPUConfig
from graphjit.library.tpu.estimator import TPUEstimator, TPUEstimatorSpec
from graphjit.library.tpu.hardware import (
    DeviceAssignment,
    InfeedQueue,
    Topology,
    batch_parallel,
    core,
    device_assignment,
    infeed_dequeue,
    infeed_dequeue_tuple,
    infeed_enqueue,
    infeed_enqueue_tuple,
    initialize_system,
    keras_to_tpu_model,
    outfeed_dequeue,
    outfeed_dequeue_tuple,
    outfeed_enqueue,
    outfeed_enqueue_tuple,
    repeat,
    replicate,
    rewrite,
    shard,
    shutdown_system,
    while_loop,
)
from graphjit.library.tpu.replicas import CrossShardOptimizer, bfloat16_scope, cross_replica_sum, outside_compilation
from graphjit.library.train.writing_hooks import CheckpointSaverHook as AsyncCheckpointSaverHook
from graphjit.tf._namespace import publish

__all__ = [
    "AsyncCheckpointSaverHook", "CrossShardOptimizer", "DeviceAssignment", "InfeedQueue", "InputPipelineConfig",
    "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec", "Topology", "batch_parallel", "bfloat16_scope",
    "core", "cross_replica_sum", "device_assignment", "infeed_dequeue", "infeed_dequeue_tuple", "infeed_enqueue",
    "infeed_enqueue_tuple", "initialize_system", "keras_to_tpu_model", "outfeed_dequeue", "outfeed_dequeue_tuple",
    "outfeed_enqueue", "outfeed_enqueue_tuple", "outside_compilation", "repeat", "replicate", "rewrite", "shard",
    "shutdown_system", "while_loop",
]  # fmt: skip

publish(__name__)
