"""Python's operators for the classes that stand for a tensor.

Each method builds ops, and the op library is written in terms of Tensor. So the methods live here, where Tensor and
Variable can inherit them, and find their implementation in `graphjit.ops.operators` when first called.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphjit.graph.operation import Tensor


@functools.cache
def _implementation(name: str) -> Callable[..., Tensor]:
    from graphjit.ops.operators import METHODS

    return METHODS[name]


def _binary(name: str) -> Callable[[Any, Any], Tensor]:
    return lambda self, other: _implementation(name)(self, other)


def _unary(name: str) -> Callable[[Any], Tensor]:
    return lambda self: _implementation(name)(self)


class TensorOperators:
    """A mixin for a class whose instances have a `dtype` and convert to tensors."""

    # This makes `array * tensor` defer to the tensor. `__array_ufunc__ = None` would too, but breaks `array += tensor`.
    __array_priority__ = 100

    __add__, __radd__ = _binary("add"), _binary("radd")
    __sub__, __rsub__ = _binary("sub"), _binary("rsub")
    __mul__, __rmul__ = _binary("mul"), _binary("rmul")
    __div__, __rdiv__ = _binary("div"), _binary("rdiv")
    __truediv__, __rtruediv__ = _binary("truediv"), _binary("rtruediv")
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("rfloordiv")
    __mod__, __rmod__ = _binary("mod"), _binary("rmod")
    __pow__, __rpow__ = _binary("pow"), _binary("rpow")
    __matmul__, __rmatmul__ = _binary("matmul"), _binary("rmatmul")
    __and__, __rand__ = _binary("and"), _binary("rand")
    __or__, __ror__ = _binary("or"), _binary("ror")
    __xor__, __rxor__ = _binary("xor"), _binary("rxor")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("invert")
    __getitem__ = _binary("getitem")
