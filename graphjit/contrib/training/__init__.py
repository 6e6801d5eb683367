"""`tf.contrib.training`: hyperparameters, and training ops and loops."""

from graphjit.contrib.training.gradients import (
    add_gradients_summaries,
    clip_gradient_norms,
    clip_gradient_norms_fn,
    create_train_op,
    multiply_gradients,
    train,
)
from graphjit.contrib.training.hparam import HParams, parse_values
from graphjit.train.checkpoints import checkpoints_iterator, wait_for_new_checkpoint
