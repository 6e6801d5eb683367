"""Runs old programs: `install()`, the script runner and `--check`. This package is also TensorFlow's `tf.compat`."""

import numbers as _numbers

import numpy as _np

from graphjit import tf as v1
from graphjit.compat import importer as _importer
from graphjit.compat.importer import install
from graphjit.graph import dimension_at_index, dimension_value
from graphjit.library.internal.context import forward_compatibility_horizon, forward_compatible
from graphjit.tf._namespace import MissingModuleError, MissingNameError, publish
from graphjit.util import as_bytes, as_str, as_str_any, as_text, path_to_str

bytes_or_text_types = (bytes, str)
integral_types = (_numbers.Integral, _np.integer)
real_types = (_numbers.Real, _np.integer, _np.floating)
complex_types = (_numbers.Complex, _np.number)

__all__ = [
    "MissingModuleError", "MissingNameError", "as_bytes", "as_str", "as_str_any", "as_text", "bytes_or_text_types",
    "complex_types", "dimension_at_index", "dimension_value", "forward_compatibility_horizon", "forward_compatible",
    "install", "integral_types", "path_to_str", "real_types", "v1",
]  # fmt: skip

publish(__name__, "compat")
_importer.register()
