"""`tf.contrib.distribute`, on one device."""

from graphjit.library.distribute import ContribMirroredStrategy as MirroredStrategy
from graphjit.library.distribute import (
    CrossDeviceOps,
    OneDeviceStrategy,
    ReplicaContext,
    get_cross_replica_context,
    get_replica_context,
    get_strategy,
    has_strategy,
    in_cross_replica_context,
)
from graphjit.library.distribute import CrossDeviceOps as AllReduceCrossDeviceOps
from graphjit.library.distribute import Strategy as DistributionStrategy
from graphjit.library.distribute import get_strategy as get_distribution_strategy
from graphjit.library.distribute import has_strategy as has_distribution_strategy
from graphjit.library.tpu.hardware import TPUStrategy, initialize_tpu_system
from graphjit.tf._namespace import publish

__all__ = [
    "AllReduceCrossDeviceOps", "CrossDeviceOps", "DistributionStrategy", "MirroredStrategy", "OneDeviceStrategy",
    "ReplicaContext", "TPUStrategy", "get_cross_replica_context", "get_distribution_strategy", "get_replica_context",
    "get_strategy", "has_distribution_strategy", "has_strategy", "in_cross_replica_context", "initialize_tpu_system",
]  # fmt: skip

publish(__name__)
