"""Horovod's TensorFlow 1.x API, over MPI. After `graphjit.compat.install()` it is also `horovod.tensorflow`."""

from graphjit.horovod.collectives import (
    Adasum,
    Average,
    Compression,
    Max,
    Min,
    Product,
    Sum,
    allgather,
    allgather_object,
    allreduce,
    broadcast,
    broadcast_object,
    grouped_allreduce,
)
from graphjit.horovod.optimizer import DistributedOptimizer
from graphjit.horovod.ranks import (
    ccl_built,
    cross_rank,
    cross_size,
    cuda_built,
    ddl_built,
    global_process_set,
    gloo_built,
    gloo_enabled,
    init,
    is_homogeneous,
    is_initialized,
    local_rank,
    local_size,
    mpi_built,
    mpi_enabled,
    mpi_threads_supported,
    nccl_built,
    rank,
    rocm_built,
    shutdown,
    size,
)
from graphjit.horovod.variables import BroadcastGlobalVariablesHook, broadcast_global_variables, broadcast_variables
