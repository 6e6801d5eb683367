"""`tf.contrib.stateless`."""

from graphjit.ops.random import (
    stateless_multinomial,
    stateless_random_normal,
    stateless_random_uniform,
    stateless_truncated_normal,
)
from graphjit.tf._namespace import publish

__all__ = ["stateless_multinomial", "stateless_random_normal", "stateless_random_uniform", "stateless_truncated_normal"]

publish(__name__)
