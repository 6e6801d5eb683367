"""The routine "gemm", which stands for calls of cuBLAS: its settings, and the kernel that writes out windows for it.

Its operands are dense and row-major. They are float16, float32 or float64, and float16 gives a float32 result.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from graphjit.kernels import symbolic
from graphjit.kernels.loops import Buffer, Call, Kernel, Pass, Scalar, Store
from graphjit.kernels.symbolic import Axis, Dim, Shape, Symbol

ROUTINE = "gemm"
FIRST, COUNT = Symbol("first window"), Symbol("windows")
_BOOL, _INT64 = np.dtype(bool), np.dtype(np.int64)


@dataclass(frozen=True)
class Product:
    """The operands and the result are [batch, rows, columns], as stored. An operand's batch of 1 is repeated."""

    transpose_a: bool
    transpose_b: bool
    tf32: bool


@dataclass(frozen=True)
class Convolution:
    """The operands and the result are those of the primitive. A window holds zeros where it leaves the image."""

    to_filter: bool
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]
    tf32: bool


def is_call(kernel: Kernel) -> bool:
    return isinstance(kernel.head, Call) and kernel.head.routine == ROUTINE


def needs_scratch(kernel: Kernel) -> bool:
    return isinstance(kernel.head, Call) and isinstance(kernel.head.settings, Convolution)


def windows_kernel(settings: Convolution, dtype: np.dtype, images: Shape, counts: Shape, taps: Shape) -> Kernel:
    """Copies COUNT windows from its second buffer to the rows of its first, starting with the one numbered FIRST."""
    depth = symbolic.product(taps) * images[-1]
    target = Buffer("b0", dtype, COUNT.expr * depth, written=True)
    source, item = Buffer("b1", dtype, symbolic.product(images)), Axis("r0", target.size)
    row, *tap, channel = symbolic.unflatten(item.expr, [COUNT.expr, *taps, images[-1]])
    image, *window = symbolic.unflatten(FIRST.expr + row, [images[0], *counts])
    geometry = zip(window, tap, settings.strides, settings.dilations, settings.before)
    place = [start * stride + step * dilation - before for start, step, stride, dilation, before in geometry]
    margins: list[Dim] = [margin for i, size in zip(place, images[1:]) for margin in (i, size - 1 - i)]
    least = Scalar("index", (), functools.reduce(symbolic.minimum, margins), _INT64)
    inside = Scalar("le", (Scalar("const", (), 0, _INT64), least), None, _BOOL)
    value = Scalar("load", (inside,), (source, symbolic.flatten([image, *place, channel], images)), dtype)
    return Kernel([target, source], [item], [Pass([], [Store(target, item.expr, value)])])
