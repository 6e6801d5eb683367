"""`tf.contrib.slim.evaluation`."""

from graphjit.library.contrib.slim.evaluation import evaluate_once, evaluation_loop
from graphjit.library.train.checkpoints import checkpoints_iterator, wait_for_new_checkpoint
from graphjit.tf._namespace import publish

__all__ = ["checkpoints_iterator", "evaluate_once", "evaluation_loop", "wait_for_new_checkpoint"]

publish(__name__)
