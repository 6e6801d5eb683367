"""The element types of the IR. Each is a NumPy dtype, so that arrays pass in and out of a program as they are.

They are not the graph's dtypes: there is no reference, resource or variant here, and a handle is a STRING.
Complex numbers and bfloat16 exist only until the pass `storage_types`, which writes them in the types of `stored`.
"""

from __future__ import annotations

import numpy as np

BOOL = np.dtype(bool)
INT8, INT16, INT32, INT64 = np.dtype(np.int8), np.dtype(np.int16), np.dtype(np.int32), np.dtype(np.int64)
UINT8, UINT16, UINT32, UINT64 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)
STRING = np.dtype(object)  # only Python computes with it

# Those that the back ends have code for. The verifier lets no other into a plan.
IMPLEMENTED = frozenset(
    [BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64, STRING]
)


def is_complex(dtype: np.dtype) -> bool:
    return dtype.kind == "c"


def is_bfloat16(dtype: np.dtype) -> bool:
    """It has no constant here, because the package that defines it is slow to import."""
    return dtype.kind == "V"


def arithmetic(dtype: np.dtype) -> np.dtype:
    """The type in which values are computed. The narrow floats are only stored, so each op on them rounds once."""
    return FLOAT32 if dtype.char == "e" or is_bfloat16(dtype) else dtype


def complex_of(part: np.dtype) -> np.dtype:
    return COMPLEX128 if part == FLOAT64 else COMPLEX64


def stored(dtype: np.dtype) -> tuple[np.dtype, tuple[int, ...]]:
    """How kernels see the bytes of one element: as an array of this type and shape."""
    if is_complex(dtype):
        return FLOAT64 if dtype == COMPLEX128 else FLOAT32, (2,)
    return UINT16 if is_bfloat16(dtype) else dtype, ()
