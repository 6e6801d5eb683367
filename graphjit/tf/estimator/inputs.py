"""`tf.estimator.inputs`: input functions over arrays."""

from graphjit.library.estimator.inputs import numpy_input_fn, pandas_input_fn
from graphjit.tf._namespace import publish

__all__ = ["numpy_input_fn", "pandas_input_fn"]

publish(__name__)
