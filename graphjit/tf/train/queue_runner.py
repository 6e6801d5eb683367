"""`tf.train.queue_runner`: the threads that keep queues filled."""

from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner, start_queue_runners
from graphjit.tf._namespace import publish

__all__ = ["QueueRunner", "add_queue_runner", "start_queue_runners"]

publish(__name__)
