"""The discrete Fourier transform of one axis, in primitives.

A length is split into small factors, and each factor is a product with its DFT matrix. That is several times the
arithmetic of a radix-2 FFT, but it runs at the speed of a matrix product on every back end, and fuses with its
neighbours. A length that is unknown, very long or has a large prime factor goes to NumPy.
"""

from __future__ import annotations

import functools

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import complex_of, is_complex
from graphjit.compiler.ir.nodes import Node

_RADIX = 32
_LARGEST_PRIME = 256
_LONGEST = 1 << 16  # the twiddle factors are a constant of the transform's length


@functools.cache
def _factors(length: int) -> tuple[int, ...]:
    if length <= 2 * _RADIX:
        return (length,)
    divisors = [k for k in range(2, length + 1) if length % k == 0]
    first = max((k for k in divisors if k <= _RADIX), default=divisors[0])
    return (first,) if first == length else (first, *_factors(length // first))


@functools.lru_cache(64)
def _roots(rows: int, columns: int, period: int, inverse: bool) -> np.ndarray:
    """exp(∓2πi j k / period) at (j, k). Whole quarter turns are exact, so the spectrum of a real signal ends real."""
    steps = np.outer(np.arange(rows), np.arange(columns)) % period
    roots = np.exp((2j if inverse else -2j) * np.pi * steps / period)
    return np.where(4 * steps % period == 0, roots.round(), roots)


def _by_products(x: Node, length: int, dtype: np.dtype, inverse: bool) -> Node:
    first = _factors(length)[0]
    rest, batch = length // first, x.shape[:-1]
    columns = prim.transposed(prim.reshape(x, (*batch, first, rest)))
    matrix = prim.constant(x.program, _roots(first, first, first, inverse), dtype)
    if is_complex(x.dtype):
        mixed = prim.matmul(columns, matrix)
    else:
        mixed = prim.as_complex(*[prim.matmul(columns, part) for part in prim.parts(matrix)])
    if rest > 1:
        twiddled = mixed * prim.constant(x.program, _roots(rest, first, length, inverse), dtype)
        mixed = prim.transposed(_by_products(prim.transposed(twiddled), rest, dtype, inverse))
    return prim.reshape(mixed, x.shape)


def _in_numpy(inverse: bool, x: np.ndarray) -> list[np.ndarray]:
    return [x if x.size == 0 else np.fft.ifft(x, norm="forward") if inverse else np.fft.fft(x)]


def transform(x: Node, axis: int, inverse: bool) -> Node:
    """The complex transform of a real or complex node. Neither direction is scaled."""
    order = [*[k for k in range(x.rank) if k != axis], axis]
    moved, length = prim.permute(x, order), x.shape[axis]
    dtype = x.dtype if is_complex(x.dtype) else complex_of(x.dtype)
    if isinstance(length, int) and 0 < length <= _LONGEST and max(_factors(length)) <= _LARGEST_PRIME:
        result = _by_products(moved, length, dtype, inverse)
    else:
        (result,) = prim.host(x.program, functools.partial(_in_numpy, inverse), [moved], [(dtype, moved.shape)])
    return prim.permute(result, [order.index(k) for k in range(x.rank)])
