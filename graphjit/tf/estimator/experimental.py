"""`tf.estimator.experimental`: early stopping, and the parts of the canned estimators."""

from graphjit.library.estimator.canned.logits import call_logit_fn, dnn_logit_fn_builder, linear_logit_fn_builder
from graphjit.library.estimator.export import build_raw_supervised_input_receiver_fn
from graphjit.library.estimator.hooks import (
    InMemoryEvaluatorHook,
    make_early_stopping_hook,
    make_stop_at_checkpoint_step_hook,
    stop_if_higher_hook,
    stop_if_lower_hook,
    stop_if_no_decrease_hook,
    stop_if_no_increase_hook,
)
from graphjit.tf._namespace import publish

__all__ = [
    "InMemoryEvaluatorHook", "build_raw_supervised_input_receiver_fn", "call_logit_fn", "dnn_logit_fn_builder",
    "linear_logit_fn_builder", "make_early_stopping_hook", "make_stop_at_checkpoint_step_hook", "stop_if_higher_hook",
    "stop_if_lower_hook", "stop_if_no_decrease_hook", "stop_if_no_increase_hook",
]  # fmt: skip

publish(__name__)
