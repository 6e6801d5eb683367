"""`tf.contrib.estimator`: heads, early stopping, and functions that extend an Estimator."""

from graphjit.library.estimator.export import (
    build_raw_supervised_input_receiver_fn,
    build_supervised_input_receiver_fn_from_input_fn,
)
from graphjit.tf._namespace import publish

__all__ = ["build_raw_supervised_input_receiver_fn", "build_supervised_input_receiver_fn_from_input_fn"]

publish(__name__)
