"""`tf.bitwise`."""

# ruff: noqa: F401
from graphjit.ops.math import bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift
