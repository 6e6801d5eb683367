"""Ops that round floats to the levels of a few bits, so that a model can be trained for integer arithmetic.

Their gradients pass straight through the rounding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, OpDef, Operation, Tensor, TensorShape, attr, build, op

_LEVELS: dict[str, Any] = {"num_bits": attr.Int(8), "narrow_range": attr.Bool(False)}
_RANGE: dict[str, Any] = {"min": attr.Float(-6.0), "max": attr.Float(6.0), **_LEVELS}
_INPUTS = "inputs: float32, min: float32, max: float32"
_GRADIENTS = "backprops_wrt_input: float32, backprop_wrt_min: float32, backprop_wrt_max: float32"


class _Levels:
    """The range from `low` to `high`, moved so that zero is one of its levels."""

    def __init__(self, ctx: Lowering, x: Node, ends: tuple[Node, ...]) -> None:
        bits = ctx.attr("num_bits")
        ctx.require(2 <= bits <= 16, "num_bits must be between 2 and 16, inclusive, but is {}", bits)
        if not ends:
            ctx.require(ctx.attr("min") < ctx.attr("max"), "min has to be smaller than max")
            ends = tuple(ctx.constant(ctx.attr(name), np.float32) for name in ("min", "max"))
        elif "PerChannel" in ctx.op.type:
            ctx.require(x.rank > 0, "the input must have an axis of channels")
            cause = "min and max must have one element for each of {} channels, but one has shape {}"
            ends = tuple(prim.conform(end, x.shape[-1:], cause, x.shape[-1], end.shape) for end in ends)
        else:
            ends = tuple(prim.conform(end, (), "min and max must be scalars, not {}", end.shape) for end in ends)
        least, most = ends
        first, last = float(ctx.attr("narrow_range")), float(2**bits - 1)
        self.is_unset = prim.equal(least, 0) & prim.equal(most, 0)  # as the variables are before the first batch
        self.step = (most - least) / (last - first)
        zero = prim.floor(prim.minimum(prim.maximum(first - least / self.step, first), last) + 0.5)
        self.low, self.high = (first - zero) * self.step, (last - zero) * self.step


def _shapes(op: Operation, x: Tensor, *ends: Tensor) -> tuple[TensorShape, TensorShape]:
    """Of the values, and of an end of their range."""
    end = TensorShape([x.shape.with_rank_at_least(1)[-1]] if "PerChannel" in op.type else [])
    for tensor in ends:
        end = end.merge_with(tensor.shape)
    return x.shape, end


@op("FakeQuantWithMinMaxArgs", "inputs: float32", "outputs: float32", **_RANGE)
@op("FakeQuantWithMinMaxVars", _INPUTS, "outputs: float32", **_LEVELS)
@op("FakeQuantWithMinMaxVarsPerChannel", _INPUTS, "outputs: float32", **_LEVELS)
class FakeQuant(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return _shapes(op, *op.inputs)[0]

    def gradient(self, op: Operation, grad: Tensor) -> Any:
        return build(f"{self.name}Gradient", grad, *op.inputs, **{name: op.attrs[name] for name in self.attr_kinds})

    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> Node:
        levels = _Levels(ctx, x, ends)
        above = prim.maximum(prim.minimum(x, levels.high), levels.low) - levels.low
        # A value halfway between two levels goes where TensorFlow's order of operations takes it.
        steps = above / levels.step if ends else above * (1 / levels.step)
        return prim.select(levels.is_unset, 0, prim.floor(steps + 0.5) * levels.step + levels.low)


@op("FakeQuantWithMinMaxArgsGradient", "gradients: float32, inputs: float32", "backprops: float32", **_RANGE)
@op("FakeQuantWithMinMaxVarsGradient", f"gradients: float32, {_INPUTS}", _GRADIENTS, **_LEVELS)
@op("FakeQuantWithMinMaxVarsPerChannelGradient", f"gradients: float32, {_INPUTS}", _GRADIENTS, **_LEVELS)
class FakeQuantGradient(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        values, end = _shapes(op, *op.inputs[1:])
        return [values.merge_with(op.inputs[0].shape), end, end][: len(op.outputs)]

    def lower(self, ctx: Lowering, grad: Node, x: Node, *ends: Node) -> list[Node]:
        grad = prim.conform(
            grad, x.shape, "gradient and input must be the same size, not {} and {}", grad.shape, x.shape
        )
        levels = _Levels(ctx, x, ends)
        inside = (x >= levels.low) & (x <= levels.high) | levels.is_unset
        axes = range(x.rank - levels.low.rank)
        beyond = [prim.select(side & ~levels.is_unset, grad, 0) for side in (x < levels.low, x > levels.high)]
        return [prim.select(inside, grad, 0), *(prim.reduce("add", part, axes) for part in beyond if ends)]


def fake_quant_with_min_max_args(
    inputs: Any, min: float = -6, max: float = 6, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """`inputs`, clipped to a range and rounded to one of its `2**num_bits` levels, or one fewer with `narrow_range`."""
    levels: dict[str, Any] = {"num_bits": num_bits, "narrow_range": narrow_range}
    return build("FakeQuantWithMinMaxArgs", inputs, min=min, max=max, name=name, **levels)


def fake_quant_with_min_max_args_gradient(
    gradients: Any, inputs: Any, min: float = -6, max: float = 6, num_bits: int = 8, narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    levels: dict[str, Any] = {"num_bits": num_bits, "narrow_range": narrow_range}
    return build("FakeQuantWithMinMaxArgsGradient", gradients, inputs, min=min, max=max, name=name, **levels)


def fake_quant_with_min_max_vars(
    inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """As `fake_quant_with_min_max_args`, with a range that can be trained."""
    return build("FakeQuantWithMinMaxVars", inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)


def fake_quant_with_min_max_vars_gradient(
    gradients: Any, inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    levels: dict[str, Any] = {"num_bits": num_bits, "narrow_range": narrow_range}
    return build("FakeQuantWithMinMaxVarsGradient", gradients, inputs, min, max, name=name, **levels)


def fake_quant_with_min_max_vars_per_channel(
    inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """With a range for each position on the last axis."""
    levels: dict[str, Any] = {"num_bits": num_bits, "narrow_range": narrow_range}
    return build("FakeQuantWithMinMaxVarsPerChannel", inputs, min, max, name=name, **levels)


def fake_quant_with_min_max_vars_per_channel_gradient(
    gradients: Any, inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    levels: dict[str, Any] = {"num_bits": num_bits, "narrow_range": narrow_range}
    return build("FakeQuantWithMinMaxVarsPerChannelGradient", gradients, inputs, min, max, name=name, **levels)


_ENDS, _SIGNED, _T = "input: T, input_min: T, input_max: T", attr.Bool(True), attr.Type(FLOATS)
_ROUNDING = attr.String(["HALF_TO_EVEN", "HALF_UP"], "HALF_TO_EVEN")


@op("QuantizeAndDequantize", "input: T", "output: T", signed_input=_SIGNED, num_bits=attr.Int(8),
    range_given=attr.Bool(False), input_min=attr.Float(0.0), input_max=attr.Float(0.0), T=_T)  # fmt: skip
@op("QuantizeAndDequantizeV2", _ENDS, "output: T", signed_input=_SIGNED, num_bits=attr.Int(8),
    range_given=attr.Bool(False), T=_T, round_mode=_ROUNDING)  # fmt: skip
@op("QuantizeAndDequantizeV3", f"{_ENDS}, num_bits: int32", "output: T", signed_input=_SIGNED,
    range_given=attr.Bool(True), T=_T)  # fmt: skip
class QuantizeAndDequantize(OpDef):
    """The levels are multiples of one step, the smallest for which they cover the range."""

    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs[1:]:
            tensor.shape.assert_has_rank(0)
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        return [grad, *[None] * len(op.inputs[1:])]

    def lower(self, ctx: Lowering, x: Node, *given: Node) -> Node:
        is_signed, given = ctx.attr("signed_input"), tuple(prim.conform(value, ()) for value in given)
        bits = prim.static_values(given[2])[0] if given[2:] else ctx.attr("num_bits")
        ctx.require(0 < bits < 63 - is_signed, "num_bits is out of range: {}", bits)
        if ctx.attr("range_given"):
            least, most = given[:2] or [ctx.constant(ctx.attr(name), x.dtype) for name in ("input_min", "input_max")]
            prim.check(least > most, lambda a, b: f"Invalid range: input_min {a} > input_max {b}", least, most)
        else:
            least, most = prim.reduce("min", x), prim.reduce("max", x)
        first = -float(2 ** (bits - 1)) if is_signed else 0.0
        last, huge = first + (2**bits - 1), float(np.finfo(x.dtype).max)
        below, above = (
            prim.select(end * level > 0, level / end, huge) for end, level in ((least, first), (most, last))
        )
        by_least = below < above
        scale, step = prim.minimum(below, above), prim.select(by_least, least / (first or 1.0), most / (last or 1.0))
        if ctx.attr("range_given"):
            x = prim.minimum(x, prim.select(by_least, last * step, most))
            x = prim.maximum(x, prim.select(by_least, least, first * step))
        half_up = ctx.op.attrs.get("round_mode") == "HALF_UP"
        return (prim.floor(x * scale + 0.5) if half_up else prim.rint(x * scale)) * step


def quantize_and_dequantize(
    input: Any, input_min: Any, input_max: Any, signed_input: bool = True, num_bits: int = 8, range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN", name: str | None = None,
) -> Tensor:  # fmt: skip
    """`input`, rounded to `num_bits`. The range is that of its own values unless `range_given`."""
    attrs = {"signed_input": signed_input, "num_bits": num_bits, "range_given": range_given, "round_mode": round_mode}
    return build("QuantizeAndDequantizeV2", input, input_min, input_max, name=name, **attrs)
