"""`tf.contrib.staging`."""

from graphjit.ops.queues import StagingArea
from graphjit.tf._namespace import publish

__all__ = ["StagingArea"]

publish(__name__)
