"""The matrix exponential, by scaling and squaring (Higham, 2005): a loop of other ops, which give its gradient."""

from __future__ import annotations

from math import comb, log, perm
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, float64, name_scope
from graphjit.library.control_flow import while_loop
from graphjit.ops import array, math
from graphjit.ops.linalg import matrix_solve
from graphjit.ops.linalg.batches import static_square


def _pade(a: Tensor, degree: int) -> Tensor:
    """p(a) / p(-a), which agrees with exp(a) to twice the degree."""
    square, power = math.matmul(a, a), array.matrix_diag(array.ones_like(array.matrix_diag_part(a)))
    even, odd = [], []
    for k in range(0, degree, 2):
        power = power if k == 0 else square if k == 2 else math.matmul(power, square)
        even.append(comb(degree, k) / perm(2 * degree, k) * power)
        odd.append(comb(degree, k + 1) / perm(2 * degree, k + 1) * power)
    even_part, odd_part = math.add_n(even), math.matmul(a, math.add_n(odd))
    return matrix_solve(even_part - odd_part, even_part + odd_part)


def expm(input: Any, name: str | None = None) -> Tensor:
    """The sum of A^k / k! for each matrix A."""
    with name_scope(name, "matrix_exponential", [input]):
        given = convert_to_tensor(input, name="input")
        if not given.dtype.is_floating:
            raise ValueError(f"expm takes floats, not {given.dtype.name}")
        static_square(given)
        degree, reach = (13, 5.37) if given.dtype.base_dtype is float64 else (7, 3.92)
        a = given if given.dtype.base_dtype is float64 else math.cast(given, float32)
        size = math.reduce_max(math.reduce_sum(math.abs(a), -2, keepdims=True), -1, keepdims=True)
        halvings = math.ceil(math.log(math.maximum(array.stop_gradient(size) / reach, 1)) / log(2))
        halvings = array.where(math.is_finite(halvings), halvings, array.zeros_like(halvings))
        most = math.reduce_max(halvings)

        def squared(done: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
            pending = array.broadcast_to(done < halvings, array.shape(x))
            result = array.where(pending, math.matmul(x, x), x)
            result.set_shape(x.shape)
            return done + 1, result

        start = array.zeros([], a.dtype), _pade(a / 2**halvings, degree)
        return math.cast(while_loop(lambda done, x: done < most, squared, start)[1], given.dtype.base_dtype)
