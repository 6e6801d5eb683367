"""The names of the reference types in `python.framework.dtypes`, such as `float32_ref`."""

from graphjit.graph import dtypes

globals().update({f"{name}_ref": x.as_ref for name, x in vars(dtypes).items() if isinstance(x, dtypes.DType)})
