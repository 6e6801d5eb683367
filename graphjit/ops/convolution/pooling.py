"""The pooling op types. Padding never wins a maximum or counts in a mean.

A maximum passes over NaN. The gradient goes to the first of equal maxima in two dimensions, and to all in three.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, INDEX, NUMBERS, Operation, Tensor, TensorShape, attr, build, float32, int64, register
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.convolution.geometry import Windowed, format_attr, widened
from graphjit.ops.convolution.windows import SlidingWindow, counts, fold, for_each_tap, tap_axes, taps, unfold

_NOWHERE = np.iinfo(np.int32).max
_TIE_IN_3D = 1e-5  # MaxPool3DGrad takes whatever is this close for a maximum


class _Pooling(Windowed):
    def pooled_shape(self, op: Operation, x: Tensor) -> TensorShape:
        image = self.static_image(op, x)
        return self.static_result(op, image, self.per_axis(op, "ksize")[1:-1], image[-1])

    def shape(self, op: Operation) -> TensorShape:
        return self.pooled_shape(op, op.inputs[0])

    def checked_slides(self, ctx: Lowering, image: Sequence[Dim]) -> list[SlidingWindow]:
        window, strides = self.per_axis(ctx.op, "ksize"), self.per_axis(ctx.op, "strides")
        if (window[0], window[-1], strides[0], strides[-1]) != (1, 1, 1, 1):
            cause = (
                "ksize {} and strides {} must be 1 for the batch. MaxPool does exactly one of pooling across depth and"
                " across space, and needs a depth window to equal the depth stride"
            )
            raise ctx.fail(cause, ctx.attr("ksize"), ctx.attr("strides"), error=errors.UnimplementedError)
        return self.slides(ctx, image, window[1:-1])


def _floor(x: Node, slides: Sequence[SlidingWindow]) -> Any:
    """The maximum of a window that has nothing greater."""
    return np.finfo(x.dtype).min if len(slides) == 2 else -np.inf


def _peaks(x: Node, slides: Sequence[SlidingWindow]) -> Node:
    candidates = widened(unfold(x, slides, repeat_edges=True))
    if x.dtype.kind == "f":
        candidates = prim.maximum(_floor(x, slides), candidates)  # turns NaN into the floor too
    return prim.cast(prim.reduce("max", candidates, tap_axes(slides)), x.dtype)


def _pixels(x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """The number within its image of the pixel under each tap, shaped to broadcast against `unfold`."""

    def number(*index: Dim) -> Dim:
        return symbolic.flatten(list(map(SlidingWindow.nearest, slides, index, index[len(slides) :])), x.shape[1:-1])

    return prim.from_index(x.program, [*counts(slides), *taps(slides), 1], number, np.int32)


def _first(found: Node, x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """The first pixel of each window at which something was found."""
    return prim.reduce("min", prim.select(found, _pixels(x, slides), _NOWHERE), tap_axes(slides))


def _winners(x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """The pixel that a scan of each window ends on, if it starts at the first and moves only to a greater one."""
    values, peaks = unfold(x, slides, repeat_edges=True), for_each_tap(_peaks(x, slides), slides)
    found = prim.equal(values, peaks)
    if x.dtype.kind == "f":
        steps = prim.from_index(x.program, values.shape, lambda *i: sum(i[k] for k in tap_axes(slides)), np.int32)
        found |= prim.equal(steps, 0) & (prim.not_equal(values, values) | prim.equal(peaks, _floor(x, slides)))
    return _first(found, x, slides)


def _at(pixels: Node, x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """For each window, the value of x at one of its pixels."""
    chosen = prim.equal(for_each_tap(pixels, slides), _pixels(x, slides))
    return prim.reduce("add", prim.select(chosen, unfold(x, slides), 0), tap_axes(slides))


class MaxPool(_Pooling):
    def pooled_shape(self, op: Operation, x: Tensor) -> TensorShape:
        shape, depth = super().pooled_shape(op, x), self.per_axis(op, "ksize")[-1]
        if self._over_channels(op) and shape[-1].value is not None:
            return shape[:-1].concatenate([shape[-1] // depth])
        return shape

    def _over_channels(self, op: Operation) -> bool:
        *others, depth = window = op.attrs["ksize"]
        return op.attrs["data_format"] == "NHWC" and window == op.attrs["strides"] and max(others) == 1 < depth

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [build(self.name + "Grad", op.inputs[0], op.outputs[0], grad, **self.attrs(op))]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        x = self.image(ctx, x)
        if not self._over_channels(ctx.op):
            return self.result(ctx, _peaks(x, self.checked_slides(ctx, x.shape)))
        channels, depth = x.shape[-1], ctx.attr("ksize")[-1]
        if not prim.assume(ctx.program, symbolic.equal(channels % depth, 0)):
            raise ctx.fail("{} does not evenly divide {} channels", depth, channels, error=errors.UnimplementedError)
        return prim.reduce("max", prim.reshape(x, [*x.shape[:-1], channels // depth, depth]), [x.rank])


class _MaxPoolDerivative(_Pooling):
    """Linear in its last input, and piecewise constant in the pooling's own input and output."""

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        x, y, _ = op.inputs
        transpose = self.name.removesuffix("Grad") if self.name.endswith("GradGrad") else self.name + "Grad"
        return [array.zeros_like(x), array.zeros_like(y), build(transpose, x, y, grad, **self.attrs(op))]


class MaxPoolGrad(_MaxPoolDerivative):
    def shape(self, op: Operation) -> TensorShape:
        self.pooled_shape(op, op.inputs[0])
        return op.inputs[0].shape.with_rank(self.rank)

    def lower(self, ctx: Lowering, x: Node, y: Node, grad: Node) -> Node:
        x = self.image(ctx, x)
        slides = self.checked_slides(ctx, x.shape)
        y, grad = (self.per_window(ctx, value, x.shape[0], slides, x.shape[-1]) for value in (y, grad))
        if self.spatial == 3:
            chosen = prim.absolute(unfold(x, slides) - for_each_tap(y, slides)) < _TIE_IN_3D
        else:
            chosen = prim.equal(for_each_tap(_winners(x, slides), slides), _pixels(x, slides))
        return self.result(ctx, fold(prim.select(chosen, for_each_tap(widened(grad), slides), 0), slides))


class MaxPoolGradGrad(_MaxPoolDerivative):
    def lower(self, ctx: Lowering, x: Node, y: Node, grad: Node) -> Node:
        x, grad = self.image(ctx, x), self.image(ctx, prim.conform(grad, x.shape))
        slides = self.checked_slides(ctx, x.shape)
        y = self.per_window(ctx, y, x.shape[0], slides, x.shape[-1])
        found = prim.equal(unfold(x, slides, repeat_edges=True), for_each_tap(y, slides))
        return self.result(ctx, _at(_first(found, x, slides), grad, slides))


class MaxPoolWithArgmax(_Pooling):
    def gradient(self, op: Operation, grad: Tensor, _: Any) -> list[Tensor]:
        return [build("MaxPoolGradWithArgmax", op.inputs[0], grad, op.outputs[1], **self.attrs(op))]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x = self.image(ctx, x)
        slides = self.checked_slides(ctx, x.shape)
        winners = _winners(x, slides)
        image = symbolic.product(x.shape[1:]) if ctx.attr("include_batch_in_index") else 0
        offsets = prim.from_index(ctx.program, winners.shape, lambda *i: i[0] * image + i[-1], ctx.dtype(1))
        return [_at(winners, x, slides), prim.cast(winners, ctx.dtype(1)) * x.shape[-1] + offsets]


def _places(ctx: Lowering, x: Node, argmax: Node) -> Node:
    """The checked positions in all of x."""
    image, places = symbolic.product(x.shape[1:]), prim.cast(argmax, np.int64)
    prim.check_range(places, x.size if ctx.attr("include_batch_in_index") else image, "argmax")
    if ctx.attr("include_batch_in_index"):
        return places
    return places + prim.from_index(ctx.program, places.shape, lambda batch, *_: batch * image, np.int64)


class MaxPoolGradWithArgmax(_Pooling):
    def shape(self, op: Operation) -> TensorShape:
        self.pooled_shape(op, op.inputs[0])
        return op.inputs[0].shape.with_rank(self.rank)

    def lower(self, ctx: Lowering, x: Node, grad: Node, argmax: Node) -> Node:
        """A scatter, since nothing promises that an index lies in its own window."""
        slides = self.checked_slides(ctx, self.image(ctx, x).shape)
        grad, argmax = (self.per_window(ctx, value, x.shape[0], slides, x.shape[-1]) for value in (grad, argmax))
        places = _places(ctx, x, argmax)
        return prim.reshape(prim.scatter(prim.zeros(ctx.program, [x.size], x.dtype), places, grad, "add"), x.shape)


class MaxPoolGradGradWithArgmax(_Pooling):
    def lower(self, ctx: Lowering, x: Node, grad: Node, argmax: Node) -> Node:
        slides = self.checked_slides(ctx, self.image(ctx, x).shape)
        places = _places(ctx, x, self.per_window(ctx, argmax, x.shape[0], slides, x.shape[-1]))
        return prim.gather(prim.reshape(prim.conform(grad, x.shape), [x.size]), places)


def _per_element(totals: Node, slides: Sequence[SlidingWindow]) -> Node:
    """Divides by the number of elements that each window has inside the image."""

    def covered(slide: SlidingWindow, window: Dim) -> Dim:
        return slide.nearest(window, slide.taps - 1) - slide.nearest(window, 0) + 1

    def elements(*index: Dim) -> Dim:
        return symbolic.product(map(covered, slides, index))

    return totals / prim.cast(prim.from_index(totals.program, [*counts(slides), 1], elements, np.int32), totals.dtype)


class AvgPool(_Pooling):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [build(self.name + "Grad", array.shape(op.inputs[0]), grad, **self.attrs(op))]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        x = widened(self.image(ctx, x))
        slides = self.checked_slides(ctx, x.shape)
        return self.result(ctx, _per_element(prim.reduce("add", unfold(x, slides), tap_axes(slides)), slides))


class AvgPoolGrad(_Pooling):
    def shape(self, op: Operation) -> TensorShape:
        self.per_axis(op, "ksize")
        return self.given_shape(op, op.inputs[0])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        return [None, build(self.name.removesuffix("Grad"), grad, **self.attrs(op))]

    def lower(self, ctx: Lowering, sizes: Node, grad: Node) -> Node:
        image = self.image_sizes(ctx, sizes, "the input's shape")
        slides = self.checked_slides(ctx, image)
        shares = _per_element(widened(self.per_window(ctx, grad, image[0], slides, image[-1])), slides)
        return self.result(ctx, fold(for_each_tap(shares, slides), slides))


def _register(kind: type[_Pooling], name: str, inputs: str, outputs: str = "output: T", **own: attr.Attr) -> None:
    spatial = 3 if "3D" in name else 2
    attrs = {"ksize": attr.Ints(), "strides": attr.Ints(), "padding": attr.String(("SAME", "VALID")), **own}
    if "Argmax" not in name:
        attrs["data_format"] = format_attr(spatial)
    register(kind(spatial), name, inputs, outputs, **attrs)


_FLOAT, _NUMBER, _NUMBER_OR_FLOAT32 = attr.Type(FLOATS), attr.Type(NUMBERS), attr.Type(NUMBERS, default=float32)
_DERIVATIVE = "orig_input: T, orig_output: T, grad: T"
_register(AvgPool, "AvgPool", "value: T", T=_FLOAT)
_register(AvgPool, "AvgPool3D", "input: T", T=_FLOAT)
_register(AvgPoolGrad, "AvgPoolGrad", "orig_input_shape: int32, grad: T", T=_FLOAT)
_register(AvgPoolGrad, "AvgPool3DGrad", "orig_input_shape: int32, grad: T", T=_FLOAT)
_register(MaxPool, "MaxPool", "input: T", T=_NUMBER_OR_FLOAT32)
_register(MaxPool, "MaxPool3D", "input: T", T=_FLOAT)
_register(MaxPoolGrad, "MaxPoolGrad", _DERIVATIVE, T=_NUMBER_OR_FLOAT32)
_register(
    MaxPoolGrad, "MaxPool3DGrad", "orig_input: TInput, orig_output: TInput, grad: T",
    T=attr.Type(FLOATS, default=float32), TInput=attr.Type(FLOATS, default=float32),
)  # fmt: skip
_register(MaxPoolGradGrad, "MaxPoolGradGrad", _DERIVATIVE, T=_NUMBER)
_register(MaxPoolGradGrad, "MaxPool3DGradGrad", _DERIVATIVE, T=_NUMBER)
_register(
    MaxPoolWithArgmax, "MaxPoolWithArgmax", "input: T", "output: T, argmax: Targmax",
    T=_NUMBER, Targmax=attr.Type(INDEX, default=int64), include_batch_in_index=attr.Bool(False),
)  # fmt: skip
for _kind in (MaxPoolGradWithArgmax, MaxPoolGradGradWithArgmax):
    _register(
        _kind, _kind.__name__, "input: T, grad: T, argmax: Targmax",
        T=_NUMBER, Targmax=attr.Type(INDEX), include_batch_in_index=attr.Bool(False),
    )  # fmt: skip
