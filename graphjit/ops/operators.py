"""The implementation of Python's operators on tensors, which `graph.operators.TensorOperators` calls.

An operand that is not in a graph takes the dtype of the one that is.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorLike, build, convert_to_tensor, name_scope
from graphjit.ops.array import getitem
from graphjit.ops.math.division import div, truediv
from graphjit.ops.math.logic import (
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
)
from graphjit.ops.math.matrices import matmul
from graphjit.ops.math.unary import abs, negative

_ONE_OP = {"add": "Add", "sub": "Sub", "mul": "Mul", "floordiv": "FloorDiv", "mod": "FloorMod", "pow": "Pow"}
_ONE_OP_FOR_FLOATS = {"truediv": "RealDiv"}
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "truediv": truediv,
    "div": div,
    "matmul": matmul,
    "and": logical_and,
    "or": logical_or,
    "xor": logical_xor,
}
_UNREFLECTED: dict[str, Callable[..., Tensor]] = {
    "lt": less,
    "le": less_equal,
    "gt": greater,
    "ge": greater_equal,
    "neg": negative,
    "abs": abs,
    "invert": logical_not,
    "getitem": getitem,
}


def _apply(name: str, x: Any, y: Any, own: Any) -> Tensor:
    dtype = own.dtype.base_dtype
    op_type = _ONE_OP.get(name) or (dtype.is_floating and _ONE_OP_FOR_FLOATS.get(name))
    if op_type:  # the same nodes as below, without the cost of a scope
        return build(op_type, x, y, name=name, T=dtype)
    with name_scope(None, name, [x, y]) as scope:
        x, y = (convert_to_tensor(v, None if isinstance(v, Tensor) else dtype, n) for v, n in ((x, "x"), (y, "y")))
        return _FUNCTIONS[name](x, y, name=scope)


def _forward(name: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        try:
            return _apply(name, self, other, self)
        except TypeError:
            familiar = isinstance(other, TensorLike | numbers.Number | np.ndarray | np.generic | list | tuple | str)
            is_sparse = hasattr(other, "dense_shape")
            if (familiar and not is_sparse) or not hasattr(type(other), f"__r{name}__"):
                raise
            return NotImplemented  # the other class may know how to combine itself with a tensor

    return method


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: _apply(name, other, self, self)


# Each key is a special method's name without its underscores.
METHODS: dict[str, Callable[..., Tensor]] = {
    **{name: _forward(name) for name in (*_ONE_OP, *_FUNCTIONS)},
    **{f"r{name}": _reflected(name) for name in (*_ONE_OP, *_FUNCTIONS)},
    **_UNREFLECTED,
}
