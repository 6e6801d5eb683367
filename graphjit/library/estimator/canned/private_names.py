"""The names that programs import from `tensorflow.python.estimator.canned.head`. These heads sum their losses."""

import functools

from graphjit.library.estimator.canned import head, heads
from graphjit.library.losses.totals import Reduction

_Head, LossSpec = head.Head, head.LossSpec
_binary_logistic_or_multi_class_head = heads.classifier_head
_regression_head = functools.partial(heads.RegressionHead, loss_reduction=Reduction.SUM)
_regression_head_with_mean_squared_error_loss = _regression_head
_binary_logistic_head_with_sigmoid_cross_entropy_loss = functools.partial(
    heads.BinaryClassHead, loss_reduction=Reduction.SUM
)
_multi_class_head_with_softmax_cross_entropy_loss = functools.partial(
    heads.MultiClassHead, loss_reduction=Reduction.SUM
)
