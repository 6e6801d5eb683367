"""`tf.linalg`."""

# ruff: noqa: F401
from graphjit.ops.math import cross, einsum, global_norm, l2_normalize, matmul, matvec, norm, tensordot, trace
