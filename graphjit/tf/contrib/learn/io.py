"""`tf.contrib.learn.io`: input functions over arrays."""

from graphjit.library.contrib.learn.arrays import numpy_input_fn, pandas_input_fn
from graphjit.tf._namespace import publish

__all__ = ["numpy_input_fn", "pandas_input_fn"]

publish(__name__)
