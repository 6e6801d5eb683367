"""Reads the attrs that convolutions and poolings share (strides, dilations, padding, data_format), and checks them.

Shape rules get static sizes or a ValueError. Lowerings get channels-last nodes and windows that stay inside them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, constant_value_as_shape, int32
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import read_sizes, require_rank
from graphjit.ops.convolution.windows import SlidingWindow, counts

_Item = TypeVar("_Item")


def format_attr(spatial: int) -> attr.Attr:
    space = "DHW"[-spatial:]
    return attr.String((f"N{space}C", f"NC{space}"), default=f"N{space}C")


def _format(op: Operation) -> str:
    return op.attrs.get("data_format", "NHWC")


def channels_last(items: Sequence[_Item], data_format: str) -> list[_Item]:
    return [items[0], *items[2:], items[1]] if data_format.startswith("NC") else list(items)


def in_format(items: Sequence[_Item], data_format: str) -> list[_Item]:
    """The inverse of `channels_last`."""
    return [items[0], items[-1], *items[1:-1]] if data_format.startswith("NC") else list(items)


class Windowed(OpDef):
    """An op whose windows slide over `spatial` axes."""

    def __init__(self, spatial: int) -> None:
        self.spatial, self.rank = spatial, spatial + 2

    def per_axis(self, op: Operation, name: str) -> list[int]:
        """An attr that has a positive number for each axis, with the channels last."""
        values = op.attrs.get(name, (1,) * self.rank)
        if len(values) != self.rank or min(values) < 1:
            raise ValueError(f"{name} must be {self.rank} positive numbers, but is {list(values)}")
        if max(values) > int32.max:
            raise ValueError(f"{name} must fit in an int32, but is {list(values)}")
        return channels_last(values, _format(op))

    def _explicit_padding(self, op: Operation) -> list[tuple[int, int]]:
        flat = op.attrs.get("explicit_paddings", ())
        if op.attrs["padding"] != "EXPLICIT":
            if flat:
                raise ValueError("explicit_paddings must be empty unless the padding is EXPLICIT")
            return [(0, 0)] * self.spatial
        if len(flat) != 2 * self.rank or min(flat) < 0:
            raise ValueError(f"explicit padding must be {self.rank} pairs of non-negative amounts, not {list(flat)}")
        batch, *space, channels = channels_last(list(zip(flat[::2], flat[1::2])), _format(op))
        if any(batch + channels):
            raise ValueError(f"the batch and the channels cannot be padded, but the padding is {list(flat)}")
        return space

    def _steps(self, op: Operation) -> list[tuple[int, int, tuple[int, int]]]:
        """The stride, dilation and explicit padding of each spatial axis."""
        strides, dilations = (self.per_axis(op, name)[1:-1] for name in ("strides", "dilations"))
        return list(zip(strides, dilations, self._explicit_padding(op)))

    def attrs(self, op: Operation) -> dict[str, Any]:
        """Those to hand on to the ops of a gradient."""
        return {name: op.attrs[name] for name, kind in self.attr_kinds.items() if not isinstance(kind, attr.Type)}

    # For shape rules

    def static_image(self, op: Operation, tensor: Tensor) -> list[Any]:
        return channels_last(tensor.shape.with_rank(self.rank).as_list(), _format(op))

    def static_result(self, op: Operation, image: Sequence[Any], window: Sequence[Any], channels: Any) -> TensorShape:
        sizes: list[int | None] = []
        for size, taps, (stride, dilation, padding) in zip(image[1:], window, self._steps(op)):
            if size is not None and op.attrs["padding"] == "SAME":
                sizes.append(-(-size // stride))
            elif size is None or taps is None:
                sizes.append(None)
            else:
                room, extent = size + sum(padding), (taps - 1) * dilation + 1
                if room < extent:
                    raise ValueError(f"Negative dimension size: a window of {extent} does not fit a size of {room}")
                sizes.append((room - extent) // stride + 1)
        return TensorShape(in_format([image[0], *sizes, channels], _format(op)))

    def given_shape(self, op: Operation, sizes: Tensor) -> TensorShape:
        """The result's shape, where an input spells it out."""
        self._steps(op)
        return constant_value_as_shape(sizes).with_rank(self.rank)

    # For lowerings

    def image(self, ctx: Lowering, x: Node, what: str = "the input") -> Node:
        order = channels_last(range(self.rank), _format(ctx.op))
        return prim.permute(require_rank(ctx, x, self.rank, what), order)

    def image_sizes(self, ctx: Lowering, sizes: Node, what: str) -> list[Dim]:
        return channels_last(read_sizes(ctx, sizes, what, self.rank), _format(ctx.op))

    def result(self, ctx: Lowering, y: Node) -> Node:
        return prim.permute(prim.cast(y, ctx.dtype()), in_format(range(self.rank), _format(ctx.op)))

    def per_window(self, ctx: Lowering, y: Node, batch: Dim, slides: Sequence[SlidingWindow], channels: Dim) -> Node:
        """An operand that must have the forward result's shape."""
        shape = in_format([batch, *counts(slides), channels], _format(ctx.op))
        cause = "the windows and channels give shape {}, but the operand that has a value for each has shape {}"
        return self.image(ctx, prim.conform(y, shape, cause, shape, y.shape))

    def slides(self, ctx: Lowering, image: Sequence[Dim], window: Sequence[Dim]) -> list[SlidingWindow]:
        slides = []
        for size, length, (stride, dilation, padding) in zip(image[1:], window, self._steps(ctx.op)):
            taps = prim.static_size(ctx.program, length)
            ctx.require(taps > 0, "a window must not be empty, but has shape {}", window)
            extent = (taps - 1) * dilation + 1
            if ctx.attr("padding") == "SAME":
                count = symbolic.ceildiv(size, stride)
                excess = symbolic.maximum((count - 1) * stride + extent - size, 0) if extent > 1 else 0
                slides.append(SlidingWindow(size, count, taps, stride, dilation, excess // 2, excess - excess // 2))
            else:
                # At run time, an input that is only a little too small gives an empty result.
                room = size + sum(padding) - extent + stride
                ctx.require(room > -stride, "a window of {} does not fit a size of {}", extent, size + sum(padding))
                positions = symbolic.maximum(room // stride, 0)
                slides.append(SlidingWindow(size, positions, taps, stride, dilation, *padding))
        return slides


def widened(x: Node) -> Node:
    """Sums of float16 are rounded once, by `Windowed.result`."""
    return prim.cast(x, np.float32) if x.dtype == np.float16 else x
