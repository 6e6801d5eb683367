"""`tf.contrib.slim.learning`."""

from graphjit.library.contrib.slim.learning import add_gradients_summaries, create_train_op, train, train_step
from graphjit.library.contrib.training.gradients import clip_gradient_norms, multiply_gradients
from graphjit.tf._namespace import publish

__all__ = [
    "add_gradients_summaries", "clip_gradient_norms", "create_train_op", "multiply_gradients", "train", "train_step",
]  # fmt: skip

publish(__name__)
