"""Makes complex numbers and takes them apart. A real tensor counts as one whose imaginary part is zero.

The gradient of a complex tensor holds the derivatives by its real and its imaginary part, as those two parts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import (
    Tensor,
    attr,
    build,
    convert_to_tensor,
    float32,
    float64,
    name_scope,
    register,
    variant,
)
from graphjit.graph.dtypes import COMPLEX, complex64, complex128
from graphjit.ops import array
from graphjit.ops.math.elementwise import Derivative, Elementwise

_PARTS = attr.Type((float32, float64), default=float32)
_WHOLES = attr.Type(COMPLEX, default=complex64)


def from_real(x: Tensor) -> Tensor:
    return complex(x, array.zeros_like(x))


def _define_part(op_type: str, formula: Callable[[Node], Node], derivative: Derivative, names: str = "") -> None:
    given, made = (names or "input output").split()
    definition = Elementwise(formula, [derivative], holomorphic=False)
    register(definition, op_type, f"{given}: T", f"{made}: Tout", T=_WHOLES, Tout=_PARTS)


def _direction(z: Tensor, magnitude: Tensor) -> Tensor:
    """Like `sign`, but with a gradient."""
    return build("DivNoNan", z, from_real(magnitude))


def _times_i(x: Tensor) -> Tensor:
    return complex(array.zeros_like(x), x)


_define_part("Real", lambda z: prim.parts(z)[0], lambda grad, z, y: from_real(grad))
_define_part("Imag", lambda z: prim.parts(z)[1], lambda grad, z, y: _times_i(grad))
_define_part("Angle", lambda z: prim.atan2(*prim.parts(z)[::-1]), lambda grad, z, y: _times_i(grad) / conj(z))
_define_part("ComplexAbs", prim.absolute, lambda grad, z, y: from_real(grad) * _direction(z, y), "x y")
register(
    Elementwise(prim.as_complex, [lambda grad, *_: real(grad), lambda grad, *_: imag(grad)], holomorphic=False),
    "Complex", "real: T, imag: T", "out: Tout", T=_PARTS, Tout=_WHOLES,
)  # fmt: skip
register(
    Elementwise(prim.conj, [lambda grad, *_: conj(grad)], holomorphic=False), "Conj", "input: T", "output: T", T=_WHOLES
)


def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """real + imag j, from two float32 or two float64 tensors."""
    with name_scope(name, "Complex", [real, imag]) as scope:
        real, imag = convert_to_tensor(real, name="real"), convert_to_tensor(imag, name="imag")
        part = real.dtype.base_dtype
        if part not in (float32, float64) or imag.dtype.base_dtype is not part:
            raise TypeError(f"real and imag have incorrect types: {part.name} {imag.dtype.base_dtype.name}")
        return build("Complex", real, imag, Tout=complex64 if part is float32 else complex128, name=scope)


def _part(op_type: str, value: Any, name: str | None, of_real: Callable[[Tensor], Tensor]) -> Tensor:
    with name_scope(name, op_type, [value]) as scope:
        x = convert_to_tensor(value, name="input")
        return build(op_type, x, Tout=x.dtype.real_dtype, name=scope) if x.dtype.is_complex else of_real(x)


def real(input: Any, name: str | None = None) -> Tensor:
    return _part("Real", input, name, lambda x: x)


def imag(input: Any, name: str | None = None) -> Tensor:
    return _part("Imag", input, name, array.zeros_like)


def angle(input: Any, name: str | None = None) -> Tensor:
    """The argument, in [-pi, pi]. As in TensorFlow 1.14, it is zero for every real input, even a negative one."""
    return _part("Angle", input, name, array.zeros_like)


def conj(x: Any, name: str | None = None) -> Tensor:
    """The complex conjugate. A real tensor is returned as it is."""
    if isinstance(x, Tensor) and (x.dtype.is_floating or x.dtype.is_integer):
        return x
    with name_scope(name, "Conj", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        if x.dtype.is_complex:
            return build("Conj", x, name=scope)
        if not (x.dtype.is_floating or x.dtype.is_integer or x.dtype is variant):
            raise TypeError(f"Expected numeric or variant tensor, got dtype {x.dtype!r}")
        return x
