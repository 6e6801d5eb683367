"""The shape constructors that only `tensorflow.python.framework.tensor_shape` has."""

from typing import Any

from graphjit.graph import TensorShape


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: Any) -> TensorShape:
    return TensorShape([length])


def matrix(rows: Any, cols: Any) -> TensorShape:
    return TensorShape([rows, cols])
