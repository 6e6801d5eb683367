"""`tf.contrib.training`: hyperparameters, and training ops and loops."""

from graphjit.library.contrib.training.gradients import (
    add_gradients_summaries,
    clip_gradient_norms,
    clip_gradient_norms_fn,
    create_train_op,
    multiply_gradients,
    train,
)
from graphjit.library.contrib.training.hparam import HParams, parse_values
from graphjit.library.train.checkpoints import checkpoints_iterator, wait_for_new_checkpoint
from graphjit.tf._namespace import publish

__all__ = [
    "HParams", "add_gradients_summaries", "checkpoints_iterator", "clip_gradient_norms", "clip_gradient_norms_fn",
    "create_train_op", "multiply_gradients", "parse_values", "train", "wait_for_new_checkpoint",
]  # fmt: skip

publish(__name__)
