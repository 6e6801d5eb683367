"""Elementary functions, emitted inline as target-independent LLVM IR.

Each takes and returns float32 or float64 values of any lane count. A lane's result depends on nothing but its own
input (the sign and payload of a NaN aside). docs/numerics.md gives the error bounds and the special values.
"""

from __future__ import annotations

from collections.abc import Callable

from ..ir import Value
from .exponential import cosh, exp, expm1, sigmoid, sinh, tanh
from .half import float_to_half, half_to_float
from .logarithm import acosh, asinh, atanh, log, log1p
from .special import digamma, erf, erfc, lgamma, pow
from .trigonometric import acos, asin, atan, atan2, cos, sin, tan

__all__ = ["FUNCTIONS", "float_to_half", "half_to_float"]

FUNCTIONS: dict[str, Callable[..., Value]] = {
    function.__name__: function
    for family in (
        (exp, expm1, sigmoid, tanh, sinh, cosh),
        (log, log1p, asinh, acosh, atanh),
        (sin, cos, tan, asin, acos, atan, atan2),
        (pow, erf, erfc, lgamma, digamma),
    )
    for function in family
}
