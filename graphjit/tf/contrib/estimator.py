"""`tf.contrib.estimator`: heads, early stopping, and functions that extend an Estimator."""

from graphjit.library.estimator.canned.heads import BinaryClassHead as binary_classification_head
from graphjit.library.estimator.canned.heads import MultiClassHead as multi_class_head
from graphjit.library.estimator.canned.heads import MultiLabelHead as multi_label_head
from graphjit.library.estimator.canned.heads import RegressionHead as regression_head
from graphjit.library.estimator.canned.heads import logistic_regression_head, poisson_regression_head
from graphjit.library.estimator.canned.logits import call_logit_fn, dnn_logit_fn_builder, linear_logit_fn_builder
from graphjit.library.estimator.canned.multi_head import MultiHead as multi_head
from graphjit.library.estimator.export import (
    build_raw_supervised_input_receiver_fn,
    build_supervised_input_receiver_fn_from_input_fn,
)
from graphjit.library.estimator.extenders import (
    TowerOptimizer,
    add_metrics,
    clip_gradients_by_norm,
    export_all_saved_models,
    export_saved_model_for_mode,
    forward_features,
    replicate_model_fn,
)
from graphjit.library.estimator.hooks import (
    InMemoryEvaluatorHook,
    make_early_stopping_hook,
    make_stop_at_checkpoint_step_hook,
    stop_if_higher_hook,
    stop_if_lower_hook,
    stop_if_no_decrease_hook,
    stop_if_no_increase_hook,
)
from graphjit.library.estimator.results import read_eval_metrics
from graphjit.tf._namespace import publish

__all__ = [
    "InMemoryEvaluatorHook", "TowerOptimizer", "add_metrics", "binary_classification_head",
    "build_raw_supervised_input_receiver_fn", "build_supervised_input_receiver_fn_from_input_fn", "call_logit_fn",
    "clip_gradients_by_norm", "dnn_logit_fn_builder", "export_all_saved_models", "export_saved_model_for_mode",
    "forward_features", "linear_logit_fn_builder", "logistic_regression_head", "make_early_stopping_hook",
    "make_stop_at_checkpoint_step_hook", "multi_class_head", "multi_head", "multi_label_head",
    "poisson_regression_head", "read_eval_metrics", "regression_head", "replicate_model_fn", "stop_if_higher_hook",
    "stop_if_lower_hook", "stop_if_no_decrease_hook", "stop_if_no_increase_hook",
]  # fmt: skip

publish(__name__)
