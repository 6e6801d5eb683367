"""`tf.distribute.cluster_resolver`. graphjit contacts no cluster, so making a resolver raises."""

from graphjit.library.tpu.hardware import TPUClusterResolver
from graphjit.tf._namespace import publish

__all__ = ["TPUClusterResolver"]

publish(__name__)
