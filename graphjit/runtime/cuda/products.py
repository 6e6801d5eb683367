"""Turns a launch of the routine "gemm" into the work that a driver is given.

A convolution's windows are written to scratch memory, as many at a time as fit, and multiplied there. The sizes alone
decide the pieces, so the order of a filter gradient's sum is the same in every run.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphjit.kernels import symbolic
from graphjit.kernels.cuda import blas
from graphjit.kernels.loops import Call, Kernel
from graphjit.kernels.symbolic import Atom, Symbol
from graphjit.runtime.cuda.driver import Gemm

_ALIGNED_ROWS = 64  # cuBLAS is fastest on matrices that start at round addresses


class Windows(NamedTuple):
    """A launch of the kernel that writes out windows."""

    arguments: list[int]


class Zeros(NamedTuple):
    address: int
    size: int


def _size(operand: int, axis: int) -> Atom:
    """Calls with the same text share a kernel for their windows, so it must assume nothing about how sizes relate."""
    return Symbol(f"operand{operand}.{axis}")


class BlasCall:
    def __init__(self, kernel: Kernel, scratch_bytes: int) -> None:
        assert isinstance(kernel.head, Call)
        self._operands, self._settings, self._scratch_bytes = kernel.head.operands, kernel.head.settings, scratch_bytes
        self._buffers, self._sizes = kernel.arguments, kernel.sizes
        self._dtype, self._result_dtype = self._operands[0].buffer.dtype, self._operands[-1].buffer.dtype
        self.windows: Kernel | None = None
        if isinstance(self._settings, blas.Convolution):
            images, filters, results = (
                tuple(size if isinstance(size, int) else _size(number, axis).expr for axis, size in enumerate(x.shape))
                for number, x in enumerate(self._operands)
            )
            filters, results = (results, filters) if self._settings.to_filter else (filters, results)
            self.windows = blas.windows_kernel(self._settings, self._dtype, images, results[1:-1], filters[:-2])

    def steps(self, arguments: Sequence[int]) -> Iterator[Gemm | Windows | Zeros]:
        """The arguments are the launch's buffers and sizes, and for a convolution, the address of scratch memory."""
        places, sizes = dict(zip(self._buffers, arguments)), dict(zip(self._sizes, arguments[len(self._buffers) :]))
        addresses = [places[x.buffer] for x in self._operands]
        shapes = [[symbolic.evaluate(size, sizes) for size in x.shape] for x in self._operands]
        if 0 in shapes[0] or 0 in shapes[1] or 0 in shapes[2]:
            yield Zeros(addresses[2], math.prod(shapes[2]) * self._result_dtype.itemsize)
        elif isinstance(self._settings, blas.Convolution):
            yield from self._convolution(self._settings, addresses, shapes, scratch=arguments[-1])
        else:
            assert isinstance(self._settings, blas.Product)
            yield self._product(self._settings, addresses, shapes)

    def _product(self, settings: blas.Product, addresses: list[int], shapes: list[list[int]]) -> Gemm:
        (a, b, c), (batch, m, n) = addresses, shapes[2]
        a_stride, b_stride = (rows * columns if count > 1 else 0 for count, rows, columns in shapes[:2])
        k = shapes[0][1 if settings.transpose_a else 2]
        return Gemm(
            a, b, c, m, n, k, self._dtype, settings.tf32, settings.transpose_a, settings.transpose_b,
            batch=batch, a_stride=a_stride, b_stride=b_stride,
        )  # fmt: skip

    def _convolution(
        self, settings: blas.Convolution, addresses: list[int], shapes: list[list[int]], scratch: int
    ) -> Iterator[Gemm | Windows]:
        assert self.windows is not None
        (images, other, result), dtype = addresses, self._dtype
        filters, results = (shapes[2], shapes[1]) if settings.to_filter else shapes[1:]
        total, depth, outputs = math.prod(results[:-1]), math.prod(filters[:-1]), results[-1]
        most = self._scratch_bytes // (depth * dtype.itemsize)
        most -= most % _ALIGNED_ROWS if most > _ALIGNED_ROWS else 0
        sizes = {_size(number, axis): size for number, shape in enumerate(shapes) for axis, size in enumerate(shape)}
        for first in range(0, total, most):
            rows = min(most, total - first)
            known = sizes | {blas.FIRST: first, blas.COUNT: rows}
            yield Windows([scratch, images, *[symbolic.evaluate(size.expr, known) for size in self.windows.sizes]])
            if settings.to_filter:
                part = other + first * outputs * dtype.itemsize
                yield Gemm(scratch, part, result, depth, outputs, rows, dtype, settings.tf32, True, adds=first > 0)
            else:
                part = result + first * outputs * self._result_dtype.itemsize
                yield Gemm(scratch, other, part, rows, outputs, depth, dtype, settings.tf32)
