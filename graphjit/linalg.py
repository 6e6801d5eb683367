"""`tf.linalg`."""

# ruff: noqa: F401
from graphjit.ops.array import diag as tensor_diag
from graphjit.ops.array import diag_part as tensor_diag_part
from graphjit.ops.array import (
    eye,
    matrix_transpose,
)
from graphjit.ops.array import matrix_band_part as band_part
from graphjit.ops.array import matrix_diag as diag
from graphjit.ops.array import matrix_diag_part as diag_part
from graphjit.ops.array import matrix_set_diag as set_diag
from graphjit.ops.array import matrix_transpose as transpose
from graphjit.ops.math import adjoint, cross, einsum, global_norm, l2_normalize, matmul, matvec, norm, tensordot, trace
