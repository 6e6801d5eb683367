"""`tf.bitwise`."""

from graphjit.ops.math import bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift
from graphjit.tf._namespace import publish

__all__ = ["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"]

publish(__name__)
