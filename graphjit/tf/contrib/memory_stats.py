"""`tf.contrib.memory_stats`: ops that report the use of memory."""

from graphjit.ops.memory_stats import BytesInUse, BytesLimit, MaxBytesInUse
from graphjit.tf._namespace import publish

__all__ = ["BytesInUse", "BytesLimit", "MaxBytesInUse"]

publish(__name__)
