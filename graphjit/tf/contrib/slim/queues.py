"""`tf.contrib.slim.queues`."""

from graphjit.library.contrib.slim.queues import NestedQueueRunnerError, QueueRunners
from graphjit.tf._namespace import publish

__all__ = ["NestedQueueRunnerError", "QueueRunners"]

publish(__name__)
