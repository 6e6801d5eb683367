"""`tf.contrib.training`: hyperparameters, and training ops and loops."""

from graphjit.library.contrib.training.buckets import bucket, bucket_by_sequence_length
from graphjit.library.contrib.training.evaluation import SummaryAtEndHook, evaluate_repeatedly
from graphjit.library.contrib.training.gradients import (
    add_gradients_summaries,
    clip_gradient_norms,
    clip_gradient_norms_fn,
    create_train_op,
    multiply_gradients,
    train,
)
from graphjit.library.contrib.training.hparam import HParams, parse_values
from graphjit.library.contrib.training.placement import GreedyLoadBalancingStrategy, RandomStrategy, byte_size_load_fn
from graphjit.library.train.checkpoints import checkpoints_iterator, wait_for_new_checkpoint
from graphjit.library.train.evaluation import StopAfterNEvalsHook, evaluate_once, get_or_create_eval_step
from graphjit.tf._namespace import publish

__all__ = [
    "GreedyLoadBalancingStrategy", "HParams", "RandomStrategy", "StopAfterNEvalsHook", "SummaryAtEndHook",
    "add_gradients_summaries", "bucket", "bucket_by_sequence_length", "byte_size_load_fn", "checkpoints_iterator",
    "clip_gradient_norms", "clip_gradient_norms_fn", "create_train_op", "evaluate_once", "evaluate_repeatedly",
    "get_or_create_eval_step", "multiply_gradients", "parse_values", "train", "wait_for_new_checkpoint",
]  # fmt: skip

publish(__name__)
