"""Activations, poolings, normalizations and rearrangements of quantized tensors."""

from __future__ import annotations

import functools
from typing import Any, cast

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, TensorShape, attr, build, dtypes, op, register, unknown_shape
from graphjit.graph.registry import lookup
from graphjit.ops.array.joining import merged
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    read_axis,
    read_sizes,
    replaced,
    require_rank,
    static_axis,
    static_list,
    total,
)
from graphjit.ops.convolution.pooling import AvgPool
from graphjit.ops.convolution.windows import tap_axes, unfold
from graphjit.ops.images.resizing import Resize, Taps
from graphjit.ops.quantized.ranges import BYTES, WORDS, Range, floats, long, single, with_range

_UNSIGNED_OR_WIDE = (dtypes.quint8, dtypes.qint32)
_OUTPUT = "output: T, " + floats("output_min output_max")
_ACTIVATION = (
    "features: Tinput, " + floats("min_features max_features"),
    "activations: out_type, " + floats("min_activations max_activations"),
)
_ACTIVATION_TYPES: dict[str, Any] = {
    "Tinput": attr.Type(_UNSIGNED_OR_WIDE),
    "out_type": attr.Type(_UNSIGNED_OR_WIDE, dtypes.quint8),
}


@op("QuantizedRelu", *_ACTIVATION, **_ACTIVATION_TYPES)
@op("QuantizedRelu6", *_ACTIVATION, **_ACTIVATION_TYPES)
class QuantizedRelu(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(op.inputs[0].shape, op.inputs[1:])

    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        ctx.require(x.dtype == ctx.dtype(), "out_type must be the input's type, {}", ctx.attr("Tinput").name)
        given = Range.read(ctx, *ends)
        y = prim.maximum(x, given.encode_precisely(0.0, x.dtype))
        return [prim.minimum(y, given.encode_precisely(6.0, x.dtype)) if self.name.endswith("6") else y, *given]


class QuantizedPool(AvgPool):
    gradient = OpDef.gradient

    def shape(self, op: Operation) -> Any:
        return with_range(super().shape(op), op.inputs[1:])

    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> Any:
        x = self.image(ctx, x)
        slides = self.checked_slides(ctx, x.shape)
        if self.name == "QuantizedMaxPool":
            y = prim.reduce("max", unfold(x, slides), tap_axes(slides))
        else:
            both = prim.cast(x, np.int32), prim.full(ctx.program, [1, *x.shape[1:3], 1], 1, np.int32)
            sums, counts = (prim.reduce("add", unfold(each, slides), tap_axes(slides)) for each in both)
            y = prim.cast(sums / counts, x.dtype)
        return [y, *Range.read(ctx, *ends)]


for _name in ("QuantizedAvgPool", "QuantizedMaxPool"):
    register(
        QuantizedPool(2), _name, "input: T, " + floats("min_input max_input"),
        "output: T, " + floats("min_output max_output"), T=BYTES, ksize=attr.Ints(), strides=attr.Ints(),
        padding=attr.String(["SAME", "VALID"]),
    )  # fmt: skip


@op("QuantizedReshape", "tensor: T, shape: Tshape, " + floats("input_min input_max"), _OUTPUT,
    T=attr.Type(dtypes.QUANTIZED), Tshape=INDEX_TYPE)  # fmt: skip
class QuantizedReshape(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(cast(TensorShape, lookup("Reshape").shape(op)), op.inputs[2:])

    def lower(self, ctx: Lowering, x: Node, sizes: Node, *ends: Node) -> list[Node]:
        return [lookup("Reshape").lower(ctx, x, sizes), *Range.read(ctx, *ends)]


@op("QuantizedConcat", "concat_dim: int32, values: N*T, input_mins: N*float32, input_maxes: N*float32", _OUTPUT,
    N=attr.Int(minimum=2), T=attr.Type(_UNSIGNED_OR_WIDE))  # fmt: skip
class QuantizedConcat(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        values, ends = op.inputs[1 : op.attrs["N"] + 1], op.inputs[op.attrs["N"] + 1 :]
        rank, axis = merged([unknown_shape(x.shape.rank) for x in values]).rank, static_list(op.inputs[0], rank=0)
        if rank is None or axis is None:
            return with_range(unknown_shape(rank), ends)
        axis, pieces = static_axis(axis, rank), [x.shape.with_rank(rank).as_list() for x in values]
        others = merged([TensorShape(replaced(sizes, axis, None)) for sizes in pieces]).as_list()
        return with_range(TensorShape(replaced(others, axis, total(*[sizes[axis] for sizes in pieces]))), ends)

    def lower(self, ctx: Lowering, axis: Node, values: list[Node], lows: list[Node], highs: list[Node]) -> list[Node]:
        olds = [Range.read(ctx, *ends) for ends in zip(lows, highs)]
        low = prim.minimum(functools.reduce(prim.minimum, [old.low for old in olds]), 0)
        new = Range(low, functools.reduce(prim.maximum, [old.high for old in olds]))
        if ctx.dtype().kind == "i":
            new = Range(-new.magnitude, new.magnitude)
        pieces = [
            prim.select(
                prim.equal(old.low, new.low) & prim.equal(old.high, new.high), x, new.encode(old.decode(x), x.dtype)
            )
            for x, old in zip(values, olds)
        ]
        return [prim.concat(pieces, read_axis(ctx, axis, values[0].rank)), *new]


def _neighbours(x: Node, axis: int, taps: Taps, one: int) -> tuple[Node, Node, Node]:
    """The pixels before and after each new one, and the weight of the second as a whole number of `1 / one`."""

    def column(table: Node, number: int) -> Node:
        return prim.reshape(prim.narrow(table, 1, number, 1), table.shape[:1])

    before, after = (prim.gather(x, column(taps.pixels, number), axis) for number in (0, 1))
    return before, after, prim.expand_dims(long(column(taps.weights, 1) * one), range(1, 4 - axis))


class QuantizedResizeBilinear(Resize):
    """Interpolates in fixed point."""

    def shape(self, op: Operation) -> Any:
        return with_range(super().shape(op), op.inputs[2:])

    def lower(self, ctx: Lowering, x: Node, size: Node, *ends: Node) -> Any:
        if x.dtype.kind == "f":
            return [super().lower(ctx, x, size), *Range.read(ctx, *ends)]
        y, one = long(require_rank(ctx, x, 4, "the images")), 1 << (7 if x.dtype == np.uint8 else 30)
        changes = self.changes(ctx, x.shape[1:3], read_sizes(ctx, size, "the size", 2))
        if changes:
            y *= one
            for axis, taps in changes:
                before, after, weight = _neighbours(y, axis, taps, one)
                y = before + (after - before) / one * weight
            y = (y + one // 2) / one
        return [prim.cast(y, x.dtype), *Range.read(ctx, *ends)]


register(
    QuantizedResizeBilinear("Bilinear"), "QuantizedResizeBilinear", "images: T, size: int32, " + floats("min max"),
    "resized_images: T, " + floats("out_min out_max"), T=attr.Type([*_UNSIGNED_OR_WIDE, dtypes.float32]),
    align_corners=attr.Bool(False), half_pixel_centers=attr.Bool(False),
)  # fmt: skip


@op("QuantizedBatchNormWithGlobalNormalization",
    ", ".join(f"{x}: Tinput, " + floats(f"{x}_min {x}_max") for x in ("t", "m", "v", "beta", "gamma")),
    "result: out_type, " + floats("result_min result_max"), Tinput=BYTES, out_type=WORDS,
    variance_epsilon=attr.Float(), scale_after_normalization=attr.Bool())  # fmt: skip
class QuantizedBatchNorm(OpDef):
    """Works in a fixed range, in which 1.0 is level 2048."""

    def shape(self, op: Operation) -> list[TensorShape]:
        x = op.inputs[0].shape.with_rank(4)
        return with_range(x[:3].concatenate(merged([x[3:], *[each.shape for each in op.inputs[3::3]]])), ())

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        x, *others = (Range.read(ctx, *inputs[k + 1 : k + 3]).decode_precisely(inputs[k]) for k in range(0, 15, 3))
        channels = require_rank(ctx, x, 4, "the input").shape[3:]
        mean, variance, beta, gamma = (prim.conform(each, channels) for each in others)
        scale = 1 / prim.sqrt(variance + ctx.attr("variance_epsilon"))
        scale = scale * gamma if ctx.attr("scale_after_normalization") else scale
        new = Range(ctx.constant(-(2**20), np.float32), ctx.constant(2**20, np.float32))
        x, factor, offset, one = (new.encode_precisely(each, np.int32) for each in (x, scale, beta - mean * scale, 1.0))
        return [x * factor / one + offset, *new]


@op("QuantizedInstanceNorm", "x: T, " + floats("x_min x_max"), "y: T, " + floats("y_min y_max"), T=BYTES,
    output_range_given=attr.Bool(False), given_y_min=attr.Float(0.0), given_y_max=attr.Float(0.0),
    variance_epsilon=attr.Float(1e-5), min_separation=attr.Float(1e-3))  # fmt: skip
class QuantizedInstanceNorm(OpDef):
    """The moments are float32 sums, so a value near the middle of two levels depends on their order."""

    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(op.inputs[0].shape.with_rank(4), op.inputs[1:])

    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        def mean(values: Node) -> Node:
            return prim.reduce("add", values, [1, 2], keepdims=True) / (x.shape[1] * x.shape[2])

        x, given = single(require_rank(ctx, x, 4, "x")), Range.read(ctx, *ends)
        given.require_width("x")
        deviation = (x - mean(x)) * (given.width / 255)
        y = deviation * (1 / prim.sqrt(mean(deviation * deviation) + ctx.attr("variance_epsilon")))
        if ctx.attr("output_range_given"):
            ctx.require(ctx.attr("given_y_min") < ctx.attr("given_y_max"), "given_y_min must be less than given_y_max")
            low, high = (ctx.constant(ctx.attr(name), np.float32) for name in ("given_y_min", "given_y_max"))
        else:
            low, high = prim.reduce("min", y), prim.reduce("max", y)
        least = ctx.attr("min_separation")
        new = Range(low, prim.select(high - low < least, low + least, high))
        return [new.encode(y, np.uint8), *new]


def quantized_avg_pool(
    input: Any, min_input: Any, max_input: Any, ksize: Any, strides: Any, padding: str, name: str | None = None
) -> Any:
    """The mean of each window, rounded down, and the two ends of the range."""
    attrs = {"ksize": ksize, "strides": strides, "padding": padding}
    return build("QuantizedAvgPool", input, min_input, max_input, name=name, **attrs)


def quantized_max_pool(
    input: Any, min_input: Any, max_input: Any, ksize: Any, strides: Any, padding: str, name: str | None = None
) -> Any:
    """The greatest level in each window, and the two ends of the range."""
    attrs = {"ksize": ksize, "strides": strides, "padding": padding}
    return build("QuantizedMaxPool", input, min_input, max_input, name=name, **attrs)
