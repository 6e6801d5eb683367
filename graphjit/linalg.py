"""`tf.linalg`."""

# ruff: noqa: F401
from graphjit.ops.math import matmul, matvec
