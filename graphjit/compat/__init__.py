"""`tf.compat`, and `install()`, which makes `import tensorflow` give graphjit. `tf.compat.v1` is graphjit itself."""

import numbers as _numbers

import numpy as _np

from graphjit.compat import importer as _importer
from graphjit.compat.importer import install
from graphjit.compat.namespaces import MissingModuleError, MissingNameError
from graphjit.util import as_bytes, as_str, as_str_any, as_text, path_to_str

bytes_or_text_types = (bytes, str)
integral_types = (_numbers.Integral, _np.integer)
real_types = (_numbers.Real, _np.integer, _np.floating)
complex_types = (_numbers.Complex, _np.number)

_importer.register()
