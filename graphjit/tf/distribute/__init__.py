"""`tf.distribute`, on one device."""

from typing import TYPE_CHECKING

from graphjit.library.distribute import (
    CrossDeviceOps,
    InputContext,
    InputReplicationMode,
    MirroredStrategy,
    OneDeviceStrategy,
    ReduceOp,
    ReplicaContext,
    Strategy,
    get_replica_context,
    get_strategy,
    has_strategy,
    in_cross_replica_context,
)
from graphjit.library.distribute import CrossDeviceOps as HierarchicalCopyAllReduce
from graphjit.library.distribute import CrossDeviceOps as NcclAllReduce
from graphjit.library.distribute import CrossDeviceOps as ReductionToOneDevice
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.distribute import cluster_resolver, experimental

__all__ = [
    "CrossDeviceOps", "HierarchicalCopyAllReduce", "InputContext", "InputReplicationMode", "MirroredStrategy",
    "NcclAllReduce", "OneDeviceStrategy", "ReduceOp", "ReductionToOneDevice", "ReplicaContext", "Strategy",
    "cluster_resolver", "experimental", "get_replica_context", "get_strategy", "has_strategy",
    "in_cross_replica_context",
]  # fmt: skip

publish(__name__)
