"""Ops between floats and quantized types, and from 32 bits down to 8."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, dtypes, op
from graphjit.ops.quantized.ranges import BYTES, WORDS, Range, clip, double, floats, long, rounded, single, with_range

_T = attr.Type(dtypes.QUANTIZED)
_MODE = attr.String(["MIN_COMBINED", "MIN_FIRST", "SCALED"], "MIN_COMBINED")
_ROUNDING = attr.String(["HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"], "HALF_AWAY_FROM_ZERO")
_WIDE = "input: Tinput, " + floats("input_min input_max")
_RANGE = floats("output_min output_max")
_ONE = 1 << 16  # in the fixed point in which 32 bits are narrowed


class _Conversion(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(op.inputs[0].shape, op.inputs[1:])[: len(op.outputs)]


def _limits(dtype: np.dtype) -> tuple[float, float]:
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)


@op("QuantizeV2", floats("input min_range max_range"), f"output: T, {_RANGE}", T=_T, mode=_MODE, round_mode=_ROUNDING)
class Quantize(_Conversion):
    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        mode, to_even, dtype = ctx.attr("mode"), ctx.attr("round_mode") == "HALF_TO_EVEN", ctx.dtype()
        ctx.require(mode == "SCALED" or not to_even, "HALF_TO_EVEN is only supported for mode SCALED, not {}", mode)
        given, (lowest, highest) = Range.read(ctx, *ends), _limits(dtype)
        prim.check(given.high < given.low, "max_range must be larger than min_range")
        # The range is widened until it holds zero and has distinct levels.
        low = prim.minimum(given.low, 0)
        high = prim.maximum(prim.maximum(given.high, low + prim.maximum(given.magnitude, 1) / 100), 0)
        if mode == "MIN_FIRST":
            return [Range(low, high).encode(x, dtype), low, high]
        if mode == "MIN_COMBINED":
            above = (clip(x, low, high) - low) * single((highest - lowest) / double(high - low))
            levels = rounded(above + lowest) if lowest else above + 0.5
        else:
            huge = float(np.finfo(np.float32).max)
            scale = prim.minimum(*[prim.select(b * a > 0, a / b, huge) for a, b in ((lowest, low), (highest, high))])
            low, high = lowest / scale, highest / scale
            levels = (prim.rint if to_even else rounded)(clip(x, low, high) * scale)
        if dtype == np.int32:  # the top of the range rounds up to 2**31, which wraps around in TensorFlow
            levels = prim.select(levels >= -lowest, lowest, levels)
        return [prim.cast(levels, dtype), low, high]


@op("Dequantize", "input: T, " + floats("min_range max_range"), "output: float32", T=_T, mode=_MODE)
class Dequantize(_Conversion):
    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> Node:
        given, (lowest, highest) = Range.read(ctx, *ends), _limits(x.dtype)
        if ctx.attr("mode") == "MIN_FIRST":
            return given.decode(x)
        if ctx.attr("mode") == "MIN_COMBINED":
            return (single(x) - lowest) * (given.width / (highest - lowest)) + given.low
        step = given.high / highest
        return single(x) * (prim.maximum(given.low / lowest, step) if lowest else step)


def _used_range(x: Node, given: Range) -> Range:
    low, high = (given.decode_precisely(prim.reduce(end, x)) for end in ("min", "max"))
    return Range(prim.minimum(low, 0), high)


def _narrowed(x: Node, old: Range, new: Range) -> list[Node]:
    def per_width(value: Node | float) -> Node:
        return prim.select(new.is_point, 0, value / double(new.width))

    slope = long(per_width(double(old.width) * (255.0 * _ONE)))
    middle = long((old.low + old.high) * 0.5 * single(per_width(255.0)) * _ONE)
    start = long(per_width(double(new.low) * (255.0 * _ONE)))
    fixed = (long(x) * slope >> 32) + (middle - start + _ONE // 2)
    return [prim.cast(clip(fixed >> 16, 0, 255), np.uint8), *new]


@op("RequantizationRange", _WIDE, _RANGE, Tinput=WORDS)
class RequantizationRange(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return with_range(op.inputs[0].shape, op.inputs[1:])[1:]

    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        return list(_used_range(x, Range.read(ctx, *ends)))


@op("Requantize", f"{_WIDE}, " + floats("requested_output_min requested_output_max"), f"output: out_type, {_RANGE}",
    Tinput=WORDS, out_type=BYTES)  # fmt: skip
class Requantize(_Conversion):
    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        new = Range.read(ctx, *ends[2:])
        prim.check(~(new.low <= 0), lambda low: f"requested_output_min must be <= 0, but got {low}", new.low)
        prim.check(~(new.high >= new.low), "requested_output_max must be >= requested_output_min")
        return _narrowed(x, Range.read(ctx, *ends[:2]), new)


@op("QuantizeDownAndShrinkRange", _WIDE, f"output: out_type, {_RANGE}", Tinput=WORDS, out_type=BYTES)
class QuantizeDownAndShrinkRange(_Conversion):
    def lower(self, ctx: Lowering, x: Node, *ends: Node) -> list[Node]:
        given = Range.read(ctx, *ends)
        return _narrowed(x, given, _used_range(x, given))


def quantize(
    input: Any, min_range: Any, max_range: Any, T: Any, mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO", name: str | None = None,
) -> Any:  # fmt: skip
    """`input` as levels of type `T`, and the two ends of the range that those stand for."""
    return build("QuantizeV2", input, min_range, max_range, T=T, mode=mode, round_mode=round_mode, name=name)


def quantize_v2(
    input: Any, min_range: Any, max_range: Any, T: Any, mode: str = "MIN_COMBINED", name: str | None = None,
    round_mode: str = "HALF_AWAY_FROM_ZERO",
) -> Any:  # fmt: skip
    return quantize(input, min_range, max_range, T, mode, round_mode, name)


def dequantize(
    input: Any, min_range: Any, max_range: Any, mode: str = "MIN_COMBINED", name: str | None = None
) -> Tensor:
    """The floats that quantized levels stand for."""
    return build("Dequantize", input, min_range, max_range, mode=mode, name=name)


def quantized_concat(concat_dim: Any, values: Any, input_mins: Any, input_maxes: Any, name: str | None = None) -> Any:
    """Joins tensors that each have a range. Returns the result and the two ends of a range that covers them all."""
    return build("QuantizedConcat", concat_dim, values, input_mins, input_maxes, name=name)
