"""Ops that move blocks of the spatial axes into the batch or the channels, and back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    int32,
    name_scope,
    op,
)
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.joining import stack
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    Foldable,
    divide_evenly,
    divided,
    either,
    read_pairs,
    require_rank,
    require_rank_at_least,
    static_list,
    static_pairs,
    times,
    total,
)

_T, _BLOCK_SIZE = attr.Type(ALL), attr.Int(minimum=2)


class _BatchBlocks(Foldable):
    """The ND forms take the block's shape as an input. The others are for images, with a square block as an attr."""

    inverse: str

    def static_operands(self, op: Operation) -> tuple[TensorShape, list[Any], list[Any]]:
        """The input's shape, the block's sizes, and the total margin of each spatial axis."""
        given = op.inputs[0].shape
        if "block_size" in op.attrs:
            given, block = given.with_rank(4), [op.attrs["block_size"]] * 2
        else:
            count = op.inputs[1].shape.with_rank(1)[0].value
            if count is None:
                raise ValueError("the length of block_shape must be known")
            given, block = given.with_rank_at_least(count + 1), static_list(op.inputs[1]) or [None] * count
        if any(size is not None and size < 1 for size in block):
            raise ValueError(f"block_shape must be positive, but is {block}")
        pairs = static_pairs(op.inputs[-1], len(block))
        return given, block, [None] * len(block) if pairs is None else list(map(sum, pairs))

    def operands(self, ctx: Lowering, x: Node, others: Sequence[Node]) -> tuple[list[int], list[tuple[Dim, Dim]]]:
        if len(others) == 1:
            require_rank(ctx, x, 4, "the input")
            block = [ctx.attr("block_size")] * 2
        else:
            block = prim.static_values(require_rank(ctx, others[0], 1, "block_shape"))
            require_rank_at_least(ctx, x, len(block) + 1)
        ctx.require(all(size > 0 for size in block), "block_shape must be positive, but is {}", block)
        return block, read_pairs(ctx, others[-1], self.input_args[-1].name, len(block))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        if "block_size" in op.attrs:
            return [build(self.inverse, grad, op.inputs[1], block_size=op.attrs["block_size"]), None]
        return [build(self.inverse + "ND", grad, *op.inputs[1:]), None, None]


def _interleaved(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [item for pair in zip(first, second) for item in pair]


@op("SpaceToBatch", "input: T, paddings: Tpaddings", "output: T", T=_T, Tpaddings=INDEX_TYPE, block_size=_BLOCK_SIZE)
@op(
    "SpaceToBatchND", "input: T, block_shape: Tblock_shape, paddings: Tpaddings", "output: T",
    T=_T, Tblock_shape=INDEX_TYPE, Tpaddings=INDEX_TYPE,
)  # fmt: skip
class SpaceToBatch(_BatchBlocks):
    inverse = "BatchToSpace"

    def shape(self, op: Operation) -> TensorShape:
        given, block, margins = self.static_operands(op)
        if given.sizes is None:
            return UNKNOWN
        grid = map(divided, map(total, given.sizes[1:], margins), block)
        return TensorShape([times(given.sizes[0], *block), *grid, *given.sizes[len(block) + 1 :]])

    def lower(self, ctx: Lowering, x: Node, *others: Node) -> Node:
        block, pairs = self.operands(ctx, x, others)
        count = len(block)
        batch, rest = x.shape[0], x.shape[count + 1 :]
        x = prim.pad(x, [(0, 0), *pairs, *[(0, 0)] * len(rest)])
        grid = [divide_evenly(ctx, size, side, "a padded size") for size, side in zip(x.shape[1:], block)]
        x = prim.reshape(x, [batch, *_interleaved(grid, block), *rest])
        end = 2 * count + 1
        x = prim.permute(x, [*range(2, end, 2), 0, *range(1, end, 2), *range(end, x.rank)])
        return prim.reshape(x, [batch * math.prod(block), *grid, *rest])


@op("BatchToSpace", "input: T, crops: Tidx", "output: T", T=_T, block_size=_BLOCK_SIZE, Tidx=INDEX_TYPE)
@op(
    "BatchToSpaceND", "input: T, block_shape: Tblock_shape, crops: Tcrops", "output: T",
    T=_T, Tblock_shape=INDEX_TYPE, Tcrops=INDEX_TYPE,
)  # fmt: skip
class BatchToSpace(_BatchBlocks):
    inverse = "SpaceToBatch"

    def shape(self, op: Operation) -> TensorShape:
        given, block, margins = self.static_operands(op)
        if given.sizes is None:
            return UNKNOWN
        space = [total(times(size, side), crop and -crop) for size, side, crop in zip(given.sizes[1:], block, margins)]
        return TensorShape([divided(given.sizes[0], times(*block)), *space, *given.sizes[len(block) + 1 :]])

    def lower(self, ctx: Lowering, x: Node, *others: Node) -> Node:
        block, pairs = self.operands(ctx, x, others)
        count = len(block)
        batch = divide_evenly(ctx, x.shape[0], math.prod(block), "the batch size")
        grid, rest = x.shape[1 : count + 1], x.shape[count + 1 :]
        x = prim.reshape(x, [*block, batch, *grid, *rest])
        end = 2 * count + 1
        x = prim.permute(x, [count, *_interleaved(range(count + 1, end), range(count)), *range(end, x.rank)])
        space = [size * side for size, side in zip(grid, block)]
        kept = [prim.as_size(ctx.program, size - sum(pair), "a cropped size") for size, pair in zip(space, pairs)]
        starts = [0, *[before for before, _ in pairs], *[0] * len(rest)]
        return prim.strided(prim.reshape(x, [batch, *space, *rest]), starts, [batch, *kept, *rest])


def space_to_batch_nd(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    """Pads the axes after the first, cuts them into blocks, and makes a batch of each position within a block."""
    return build("SpaceToBatchND", input, block_shape, paddings, name=name)


def batch_to_space_nd(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    """The inverse of `space_to_batch_nd`."""
    return build("BatchToSpaceND", input, block_shape, crops, name=name)


def _in_squares(op_type: str, images: Any, margins: Any, block_size: Any, block_shape: Any, name: str | None) -> Tensor:
    side = either("block_shape", block_shape, "block_size", block_size)
    result = build(op_type, images, np.array([side, side], np.int64), margins, name=name)
    result.set_shape([None] * 4)
    return result


def space_to_batch(
    input: Any, paddings: Any, block_size: int | None = None, name: str | None = None, block_shape: int | None = None
) -> Tensor:
    """`space_to_batch_nd` for images and a square block."""
    return _in_squares("SpaceToBatchND", input, paddings, block_size, block_shape, name)


def batch_to_space(
    input: Any, crops: Any, block_size: int | None, name: str | None = None, block_shape: int | None = None
) -> Tensor:
    """`batch_to_space_nd` for images and a square block."""
    return _in_squares("BatchToSpaceND", input, crops, block_size, block_shape, name)


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Paddings, of at least `base_paddings`, that make whole blocks, and the crops that take the extra off again."""
    with name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes, block = convert_to_tensor(input_shape, int32), convert_to_tensor(block_shape, int32)
        block.shape.with_rank(1).assert_is_fully_defined()
        sizes.shape.assert_is_compatible_with(block.shape)
        count = block.shape.as_list()[0]
        base = convert_to_tensor(np.zeros((count, 2), np.int32) if base_paddings is None else base_paddings, int32)
        base.shape.assert_is_compatible_with([count, 2])
        operands: list[Any] = [constant_value(tensor) for tensor in (sizes, block, base)]
        known = all(value is not None for value in operands)
        sizes, block, base = operands if known else (sizes, block, base)
        extra = -(sizes + base[:, 0] + base[:, 1]) % block
        pairs: list[Any] = [[base[:, 0], base[:, 1] + extra], [np.zeros(count, np.int32), extra]]
        paddings, crops = (
            convert_to_tensor(np.stack(pair, 1), int32, title) if known else stack(pair, axis=1, name=title)
            for title, pair in zip(("paddings", "crops"), pairs)
        )
        return paddings, crops


_DEPTH_ATTRS: dict[str, attr.Attr] = {
    "T": _T, "block_size": _BLOCK_SIZE, "data_format": attr.String(("NHWC", "NCHW"), default="NHWC"),
}  # fmt: skip


@op("SpaceToDepth", "input: T", "output: T", **_DEPTH_ATTRS)
@op("DepthToSpace", "input: T", "output: T", **_DEPTH_ATTRS)
class DepthBlocks(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        layout, side = op.attrs["data_format"], op.attrs["block_size"]
        sizes = dict(zip(layout, op.inputs[0].shape.with_rank(4).as_list()))
        on_space, on_depth = (divided, times) if self.name == "SpaceToDepth" else (times, divided)
        sizes.update(H=on_space(sizes["H"], side), W=on_space(sizes["W"], side), C=on_depth(sizes["C"], side * side))
        return TensorShape([sizes[axis] for axis in layout])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        inverse = depth_to_space if self.name == "SpaceToDepth" else space_to_depth
        return [inverse(grad, op.attrs["block_size"], data_format=op.attrs["data_format"])]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        layout, side = ctx.attr("data_format"), ctx.attr("block_size")
        x = prim.permute(require_rank(ctx, x, 4, "the input"), [layout.index(axis) for axis in "NHWC"])
        batch, height, width, depth = x.shape
        if self.name == "SpaceToDepth":
            height, width = divide_evenly(ctx, height, side, "the height"), divide_evenly(ctx, width, side, "the width")
            cut, result = [batch, height, side, width, side, depth], [batch, height, width, depth * side * side]
        else:
            depth = divide_evenly(ctx, depth, side * side, "the depth")
            cut, result = [batch, height, width, side, side, depth], [batch, height * side, width * side, depth]
        x = prim.reshape(prim.permute(prim.reshape(x, cut), [0, 1, 3, 2, 4, 5]), result)
        return prim.permute(x, ["NHWC".index(axis) for axis in layout])


def space_to_depth(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Makes each square block of pixels into one pixel that has all their channels."""
    return build("SpaceToDepth", input, name=name, block_size=block_size, data_format=data_format)


def depth_to_space(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """The inverse of `space_to_depth`."""
    return build("DepthToSpace", input, name=name, block_size=block_size, data_format=data_format)
