"""Ops on colours. Red, green and blue, or hue, saturation and value, lie along the last axis; a hue is in [0, 1)."""

from __future__ import annotations

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, OpDef, Operation, TensorShape, attr, float16, float32, op
from graphjit.ops.array.operands import require_rank, require_rank_at_least
from graphjit.ops.convolution.geometry import widened

_FLOAT, _NARROW = attr.Type(FLOATS, default=float32), attr.Type([float16, float32], default=float32)


def _channels(ctx: Lowering, x: Node) -> list[Node]:
    require_rank_at_least(ctx, x, 1)
    x = prim.conform(widened(x), [*x.shape[:-1], 3], "the last axis must have 3 channels, but the shape is {}", x.shape)
    return [prim.narrow(x, x.rank - 1, channel, 1) for channel in range(3)]


def _hue_chroma_value(ctx: Lowering, x: Node) -> tuple[Node, Node, Node]:
    red, green, blue = _channels(ctx, x)
    value = prim.maximum(prim.maximum(red, green), blue)
    chroma = value - prim.minimum(prim.minimum(red, green), blue)
    step = 1 / chroma * (1 / 6)
    others = prim.select(prim.equal(green, value), (blue - red) * step + 2 / 6, (red - green) * step + 4 / 6)
    hue = prim.select(chroma > 0, prim.select(prim.equal(red, value), (green - blue) * step, others), 0)
    return prim.select(hue < 0, hue + 1, hue), chroma, value


def _saturation(chroma: Node, value: Node) -> Node:
    return prim.select(value > 0, chroma / value, 0)


def _clipped(x: Node) -> Node:
    return prim.minimum(prim.maximum(x, 0), 1)


def _rgb(ctx: Lowering, hue: Node, chroma: Node, value: Node) -> Node:
    """Over the six sectors of the hue, each channel follows a trapezoid; that of red is upside down."""
    middles, signs, heights = (ctx.constant(row, hue.dtype) for row in ([3, 2, 4], [1, -1, -1], [-1, 2, 2]))
    strength = _clipped(prim.absolute(hue * 6 - middles) * signs + heights)
    return prim.cast(value - chroma * (1 - strength), ctx.dtype())


def _amount(ctx: Lowering, x: Node, amount: Node) -> Node:
    require_rank_at_least(ctx, x, 3, "the images")
    return require_rank(ctx, amount, 0, "the amount of the adjustment")


class _Conversion(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        shape = op.inputs[0].shape.with_rank_at_least(1)
        return shape if shape.rank is None else shape.merge_with([*shape[:-1], 3])


@op("RGBToHSV", "images: T", "output: T", T=_FLOAT)
class RGBToHSV(_Conversion):
    def lower(self, ctx: Lowering, x: Node) -> Node:
        hue, chroma, value = _hue_chroma_value(ctx, x)
        return prim.cast(prim.concat([hue, _saturation(chroma, value), value], x.rank - 1), ctx.dtype())


@op("HSVToRGB", "images: T", "output: T", T=_FLOAT)
class HSVToRGB(_Conversion):
    def lower(self, ctx: Lowering, x: Node) -> Node:
        hue, saturation, value = _channels(ctx, x)
        return _rgb(ctx, hue, saturation * value, value)


class _Adjustment(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return op.inputs[0].shape.with_rank_at_least(3)


@op("AdjustHue", "images: T, delta: float32", "output: T", T=_NARROW)
class AdjustHue(_Adjustment):
    def lower(self, ctx: Lowering, x: Node, delta: Node) -> Node:
        hue, chroma, value = _hue_chroma_value(ctx, x)
        hue += _amount(ctx, x, delta)
        return _rgb(ctx, hue - prim.floor(hue), chroma, value)


@op("AdjustSaturation", "images: T, scale: float32", "output: T", T=_NARROW)
class AdjustSaturation(_Adjustment):
    def lower(self, ctx: Lowering, x: Node, scale: Node) -> Node:
        hue, chroma, value = _hue_chroma_value(ctx, x)
        return _rgb(ctx, hue, _clipped(_saturation(chroma, value) * _amount(ctx, x, scale)) * value, value)


@op("AdjustContrastv2", "images: T, contrast_factor: float32", "output: T", T=_NARROW)
class AdjustContrast(_Adjustment):
    def lower(self, ctx: Lowering, x: Node, factor: Node) -> Node:
        x, factor = prim.cast(x, np.float32), _amount(ctx, x, factor)
        mean = prim.reduce("add", x, [x.rank - 3, x.rank - 2], keepdims=True) / (x.shape[-3] * x.shape[-2])
        return prim.cast((x - mean) * factor + mean, ctx.dtype())


_TO_YIQ = [[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]]


@op("AdjustHsvInYiq", "images: T, delta_h: float32, scale_s: float32, scale_v: float32", "output: T",
    T=attr.Type(FLOATS))  # fmt: skip
class AdjustHsvInYiq(_Adjustment):
    """The hue is the angle in the plane of I and Q."""

    def lower(self, ctx: Lowering, x: Node, *amounts: Node) -> Node:
        channels = _channels(ctx, x)
        turn, saturation, value = (prim.cast(_amount(ctx, x, amount), channels[0].dtype) for amount in amounts)
        y, i, q = (channels[0] * red + channels[1] * green + channels[2] * blue for red, green, blue in _TO_YIQ)
        cos, sin = saturation * prim.cos(turn), saturation * prim.sin(turn)
        of_y, of_i, of_q = (ctx.constant(column, y.dtype) for column in np.linalg.inv(_TO_YIQ).T)
        return prim.cast((y * of_y + (i * cos - q * sin) * of_i + (i * sin + q * cos) * of_q) * value, ctx.dtype())
