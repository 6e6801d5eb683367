"""Sums and products of 8-bit tensors, whose results have 32 bits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, TensorShape, attr, build, dtypes, op, register
from graphjit.graph.registry import lookup
from graphjit.kernels import symbolic
from graphjit.ops.array.operands import require_rank
from graphjit.ops.convolution.geometry import Windowed
from graphjit.ops.convolution.products import Dense
from graphjit.ops.convolution.windows import SlidingWindow
from graphjit.ops.quantized.ranges import BYTES, WORDS, Range, double, floats, long, saturated, with_range

_RESULT = attr.Type([dtypes.qint32], dtypes.qint32)
_EITHER_SIGN = attr.Type([dtypes.quint8, dtypes.qint8])
_PAIR = "x: T1, y: T2, " + floats("min_x max_x min_y max_y"), "z: Toutput, " + floats("min_z max_z")


def _ranges(ctx: Lowering, ends: tuple[Node, ...]) -> tuple[Range, Range]:
    return Range.read(ctx, *ends[:2]), Range.read(ctx, *ends[2:])


def _centred(x: Node, given: Range) -> Node:
    """Levels counted from that of zero. Their products add up exactly in float64, which has fast kernels."""
    return double(x) - double(given.level(0.0, x.dtype))


def _product(total: Node, first: Range, second: Range) -> list[Node]:
    step = (first.width / 255) * (second.width / 255)
    return [prim.cast(long(total), np.int32), step * -(2.0**31), step * 2.0**31]


class _Elementwise(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(cast(TensorShape, lookup("Mul").shape(op)), op.inputs[2:])

    def checked_ranges(self, ctx: Lowering, x: Node, y: Node, ends: tuple[Node, ...]) -> tuple[Range, Range]:
        """Refuses the broadcasts for which TensorFlow has an error, or pairs the wrong elements."""
        rank = len(prim.broadcast_shape(ctx.program, x.shape, y.shape))
        ones = [
            [True] * (rank - each.rank) + [prim.holds(ctx.program, symbolic.equal(size, 1)) for size in each.shape]
            for each in (x, y)
        ]
        stretched = [a - b for a, b in zip(*ones) if not (a and b)]
        if any(kind and kind != before for before, kind in zip(stretched, stretched[1:])):
            cause = "Broadcast between {} and {} is not supported: one operand may repeat, along its first axes only"
            raise ctx.fail(cause, x.shape, y.shape, error=errors.UnimplementedError)
        first, second = _ranges(ctx, ends)
        first.require_width("x")
        second.require_width("y")
        return first, second


@op("QuantizedMul", *_PAIR, T1=BYTES, T2=BYTES, Toutput=_RESULT)
class QuantizedMul(_Elementwise):
    def lower(self, ctx: Lowering, x: Node, y: Node, *ends: Node) -> list[Node]:
        first, second = self.checked_ranges(ctx, x, y, ends)
        return _product(_centred(x, first) * _centred(y, second), first, second)


@op("QuantizedAdd", *_PAIR, T1=BYTES, T2=BYTES, Toutput=_RESULT)
class QuantizedAdd(_Elementwise):
    def lower(self, ctx: Lowering, x: Node, y: Node, *ends: Node) -> list[Node]:
        first, second = self.checked_ranges(ctx, x, y, ends)
        bound = prim.maximum(first.magnitude, second.magnitude) * 2.0**14
        new = Range(-bound, bound)

        def widened(levels: Node, old: Range, is_scalar: bool) -> Node:
            """A tensor goes along the line through its first two levels, and a scalar is mapped by itself."""
            if is_scalar:
                return new.encode_precisely(old.decode_precisely(levels), np.int32)
            start, following = (new.level(old.decode_precisely(ctx.constant(k, np.uint8)), np.int32) for k in (0, 1))
            return saturated(start + long(levels) * (following - start), np.int32)

        lone_x, lone_y = (prim.holds(ctx.program, symbolic.equal(each.size, 1)) for each in (x, y))
        return [widened(x, first, lone_x) + widened(y, second, lone_y and not lone_x), *new]


@op("QuantizedBiasAdd", "input: T1, bias: T2, " + floats("min_input max_input min_bias max_bias"),
    "output: out_type, " + floats("min_out max_out"), T1=_EITHER_SIGN, T2=_EITHER_SIGN, out_type=WORDS)  # fmt: skip
class QuantizedBiasAdd(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        x, bias = op.inputs[0].shape.with_rank_at_least(2), op.inputs[1].shape.with_rank(1)
        return with_range(x[:-1].concatenate(bias.merge_with([x[-1]])), op.inputs[2:])

    def lower(self, ctx: Lowering, x: Node, bias: Node, *ends: Node) -> list[Node]:
        ctx.require(x.rank >= 2, "the input must be at least 2D, but has shape {}", x.shape)
        cause = "Must provide as many biases as the last dimension of the input: {} vs. {}"
        bias = prim.conform(bias, x.shape[-1:], cause, bias.shape, x.shape)
        first, second = _ranges(ctx, ends)
        bound = prim.maximum(prim.maximum(first.high, -first.low), prim.maximum(second.high, -second.low)) * 2.0**17
        new = Range(-bound, bound)
        # Rounding can put zero at level -1, and TensorFlow adds that level too.
        offsets = new.encode(second.decode(bias), np.int32) + new.encode_precisely(0.0, np.int32)
        return [new.encode(first.decode(x), np.int32) + offsets, *new]


@op("QuantizedMatMul", "a: T1, b: T2, " + floats("min_a max_a min_b max_b"),
    "out: Toutput, " + floats("min_out max_out"), T1=BYTES, T2=BYTES, Toutput=_RESULT, transpose_a=attr.Bool(False),
    transpose_b=attr.Bool(False), Tactivation=attr.Type(dtypes.QUANTIZED, dtypes.quint8))  # fmt: skip
class QuantizedMatMul(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        a, b = (x.shape.with_rank(2) for x in op.inputs[:2])
        flip_a, flip_b = int(op.attrs["transpose_a"]), int(op.attrs["transpose_b"])
        a[1 - flip_a].assert_is_compatible_with(b[flip_b])
        return with_range(TensorShape([a[flip_a], b[1 - flip_b]]), op.inputs[2:])

    def lower(self, ctx: Lowering, a: Node, b: Node, *ends: Node) -> list[Node]:
        def operand(x: Node, given: Range, name: str) -> Node:
            given.require_width(name)
            x = _centred(require_rank(ctx, x, 2, name), given)
            return prim.permute(x, [1, 0]) if ctx.attr(f"transpose_{name}") else x

        first, second = _ranges(ctx, ends)
        return _product(prim.matmul(operand(a, first, "a"), operand(b, second, "b")), first, second)


def _centred_windows(slide: SlidingWindow, padding: str) -> SlidingWindow:
    """Unlike Conv2D, this op skips pixels on both sides where a long stride leaves some over."""
    spare = slide.size - (slide.count - 1) * slide.stride - slide.taps - int(padding == "VALID")
    return replace(slide, before=slide.before - symbolic.maximum(spare, 0) // 2) if slide.stride > 2 else slide


class QuantizedConv2D(Windowed):
    def shape(self, op: Operation) -> list[TensorShape]:
        image, filters = self.static_image(op, op.inputs[0]), op.inputs[1].shape.with_rank(4)
        filters[2].assert_is_compatible_with(image[-1])
        *window, _, columns = filters.as_list()
        return with_range(self.static_result(op, image, window, columns), op.inputs[2:])

    def lower(self, ctx: Lowering, x: Node, filters: Node, *ends: Node) -> list[Node]:
        x, filters = self.image(ctx, x), require_rank(ctx, filters, 4, "the filter")
        batch, rows, columns, depth = strides = ctx.attr("strides")
        ctx.require(batch == depth == 1 and rows == columns, "strides must be [1, n, n, 1], not {}", strides)
        ctx.require(max(ctx.attr("dilations")) == 1, "dilations must all be 1, not {}", ctx.attr("dilations"))
        slides = [
            _centred_windows(slide, ctx.attr("padding")) for slide in self.slides(ctx, x.shape, filters.shape[:2])
        ]
        cause = "input and filter must have the same depth, but their shapes are {} and {}"
        shape = [*[slide.taps for slide in slides], x.shape[3], filters.shape[3]]
        first, second = _ranges(ctx, ends)
        weights = _centred(prim.conform(filters, shape, cause, x.shape, filters.shape), second)
        # The padding is the level of zero. If that is above 255, TensorFlow keeps only its last byte.
        zero = first.level(0.0, np.uint8)
        padding = prim.select(zero < 0, zero, zero & 255)
        rest = double(padding - zero) * prim.reduce("add", weights, range(3))
        return _product(Dense.forward(double(x) - double(padding), weights, slides) + rest, first, second)


register(
    QuantizedConv2D(2), "QuantizedConv2D",
    "input: Tinput, filter: Tfilter, " + floats("min_input max_input min_filter max_filter"),
    "output: out_type, " + floats("min_output max_output"), Tinput=BYTES, Tfilter=BYTES, out_type=_RESULT,
    strides=attr.Ints(), padding=attr.String(["SAME", "VALID"]), dilations=attr.Ints((1, 1, 1, 1)),
)  # fmt: skip


def quantized_conv2d(
    input: Any, filter: Any, min_input: Any, max_input: Any, min_filter: Any, max_filter: Any, strides: Any,
    padding: str, out_type: Any = dtypes.qint32, dilations: Any = (1, 1, 1, 1), name: str | None = None,
) -> Any:  # fmt: skip
    """Convolves quint8 images with a quint8 filter. Returns the result and the two ends of its range."""
    attrs = {"strides": strides, "padding": padding, "out_type": out_type, "dilations": dilations}
    return build("QuantizedConv2D", input, filter, min_input, max_input, min_filter, max_filter, name=name, **attrs)
