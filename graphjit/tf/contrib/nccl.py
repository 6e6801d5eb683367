"""`tf.contrib.nccl`, which TensorFlow had until 1.12: collectives among the towers of one graph."""

from graphjit.library.nccl import all_max, all_min, all_prod, all_sum, broadcast, reduce_sum
from graphjit.tf._namespace import publish

__all__ = ["all_max", "all_min", "all_prod", "all_sum", "broadcast", "reduce_sum"]

publish(__name__)
