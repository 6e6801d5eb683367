"""The element types of the IR. Each is a NumPy dtype, so that arrays pass in and out of a program as they are.

They are not the graph's dtypes: there is no reference, resource or variant here, and a handle is a STRING.
"""

from __future__ import annotations

import numpy as np

BOOL = np.dtype(bool)
INT8, INT16, INT32, INT64 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.int32), np.dtype(np.int64)
UINT8, UINT16, UINT32, UINT64 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])  # NumPy has none; this is the upper half of a float32
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)
STRING = np.dtype(object)  # only Python computes with it

# Those that the back ends have code for. The verifier lets no other into a program.
IMPLEMENTED = frozenset(
    [BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64, STRING]
)

_ARITHMETIC: dict[np.dtype, np.dtype] = {FLOAT16: FLOAT32, BFLOAT16: FLOAT32}


def arithmetic(dtype: np.dtype) -> np.dtype:
    """The type in which values are computed. The narrow floats are only stored, so each op on them rounds once."""
    return _ARITHMETIC.get(dtype, dtype)
