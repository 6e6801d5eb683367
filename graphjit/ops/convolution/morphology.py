"""Greyscale dilation and erosion: the greatest sum of a pixel and the filter's tap in each window, by channel."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import NUMBERS, Operation, Tensor, TensorShape, attr, build, name_scope, register
from graphjit.ops import array, math
from graphjit.ops.array.operands import either, require_rank
from graphjit.ops.convolution.geometry import Windowed, widened
from graphjit.ops.convolution.windows import SlidingWindow, fold, for_each_tap, tap_axes, taps, unfold


class _Morphology(Windowed):
    def per_axis(self, op: Operation, name: str) -> list[int]:
        values = super().per_axis(op, "rates" if name == "dilations" else name)
        if values[0] != 1 or values[-1] != 1:
            raise ValueError(f"strides and rates must be 1 for the batch and the channels, but one is {values}")
        return values

    def result_shape(self, op: Operation) -> TensorShape:
        image, filters = self.static_image(op, op.inputs[0]), op.inputs[1].shape.with_rank(3)
        return self.static_result(op, image, filters.as_list()[:2], filters[2].merge_with(image[3]).value)

    def sums(self, ctx: Lowering, x: Node, filters: Node) -> tuple[Node, list[SlidingWindow]]:
        """For each tap of each window. The padding and NaN give the lowest number."""
        slides = self.slides(ctx, self.image(ctx, x).shape, require_rank(ctx, filters, 3, "the filter").shape[:2])
        filters = prim.conform(filters, [*taps(slides), x.shape[3]])
        lowest = (np.finfo if x.dtype.kind == "f" else np.iinfo)(x.dtype).min
        inside = unfold(prim.full(ctx.program, [1, *x.shape[1:3], 1], True, bool), slides)
        return prim.select(inside, prim.maximum(lowest, unfold(x, slides) + filters), lowest), slides


class Dilation2D(_Morphology):
    def shape(self, op: Operation) -> TensorShape:
        return self.result_shape(op)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [build(f"Dilation2DBackprop{what}", *op.inputs, grad, **self.attrs(op)) for what in ("Input", "Filter")]

    def lower(self, ctx: Lowering, x: Node, filters: Node) -> Node:
        sums, slides = self.sums(ctx, x, filters)
        return prim.reduce("max", sums, tap_axes(slides))


class Dilation2DBackprop(_Morphology):
    """The gradient goes to the first of equal maxima."""

    def shape(self, op: Operation) -> TensorShape:
        self.result_shape(op)
        return op.inputs[self.name.endswith("Filter")].shape

    def lower(self, ctx: Lowering, x: Node, filters: Node, grad: Node) -> Node:
        sums, slides = self.sums(ctx, x, filters)
        axes, (height, width) = tap_axes(slides), taps(slides)
        numbers = prim.from_index(
            ctx.program, [height, width, 1], lambda row, column, _: row * width + column, np.int32
        )
        is_peak = prim.equal(sums, prim.reduce("max", sums, axes, keepdims=True))
        first = prim.reduce("min", prim.select(is_peak, numbers, height * width), axes, keepdims=True)
        grad = for_each_tap(widened(self.per_window(ctx, grad, x.shape[0], slides, x.shape[3])), slides)
        shares = prim.select(prim.equal(first, numbers), grad, 0)
        found = prim.reduce("add", shares, [0, 1, 2]) if self.name.endswith("Filter") else fold(shares, slides)
        return prim.cast(found, ctx.dtype())


_ATTRS: dict[str, attr.Attr] = {
    "T": attr.Type(NUMBERS), "strides": attr.Ints(), "rates": attr.Ints(), "padding": attr.String(("SAME", "VALID")),
}  # fmt: skip
_BACKPROP = "input: T, filter: T, out_backprop: T"
register(Dilation2D(2), "Dilation2D", "input: T, filter: T", "output: T", **_ATTRS)
register(Dilation2DBackprop(2), "Dilation2DBackpropInput", _BACKPROP, "in_backprop: T", **_ATTRS)
register(Dilation2DBackprop(2), "Dilation2DBackpropFilter", _BACKPROP, "filter_backprop: T", **_ATTRS)


def dilation2d(
    input: Any, filter: Any = None, strides: Any = None, rates: Any = None, padding: str | None = None,
    name: str | None = None, filters: Any = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """The maximum over each window of the pixels plus the [height, width, channels] filter."""
    filter, rates = either("filters", filters, "filter", filter), either("dilations", dilations, "rates", rates)
    return build("Dilation2D", input, filter, strides=strides, rates=rates, padding=padding, name=name)


def erosion2d(value: Any, kernel: Any, strides: Any, rates: Any, padding: str, name: str | None = None) -> Tensor:
    """The minimum over each window of the pixels minus the mirrored kernel."""
    with name_scope(name, "erosion2d", [value, kernel]) as scope:
        return -dilation2d(math.negative(value), array.reverse(kernel, [0, 1]), strides, rates, padding, scope)
