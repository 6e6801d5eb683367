"""Ops that put file names together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, UNKNOWN, OpDef, Operation, Tensor, TensorShape, attr, build, op


def scalar(ctx: Lowering, x: Node, what: str) -> Node:
    return prim.conform(x, (), "{} must be a scalar, but has shape {}", what, x.shape)


@op("StringJoin", "inputs: N*string", "output: string", N=attr.Int(), separator=attr.String(default=""))
class StringJoin(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        shape = UNKNOWN
        for tensor in op.inputs:
            if tensor.shape.rank != 0:
                shape = shape.merge_with(tensor.shape)
        return SCALAR if all(tensor.shape.rank == 0 for tensor in op.inputs) else shape

    def lower(self, ctx: Lowering, inputs: list[Node]) -> list[Node]:
        separator = ctx.attr("separator").encode(errors="surrogateescape")
        shape = next((x.shape for x in inputs if x.rank), ())
        cause = "inputs must be scalars or have one shape, but {} and {} differ"
        inputs = [prim.conform(x, shape, cause, shape, x.shape) if x.rank else x for x in inputs]

        def join(*arrays: np.ndarray) -> list[np.ndarray]:
            spread = np.broadcast_arrays(*arrays)
            joined = [separator.join(parts) for parts in zip(*[array.flat for array in spread])]
            return [np.array(joined, object).reshape(spread[0].shape)]

        return prim.host(ctx.program, join, inputs, [(object, shape)])


def string_join(inputs: Sequence[Any], separator: str = "", name: str | None = None) -> Tensor:
    """Joins strings element by element. A scalar goes with every element of the others."""
    return build("StringJoin", inputs, separator=separator, name=name)


@op("ShardedFilename", "basename: string, shard: int32, num_shards: int32", "filename: string")
@op("ShardedFilespec", "basename: string, num_shards: int32", "filename: string")
class ShardedName(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(0)
        return SCALAR

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        template = b"%s-%05d-of-%05d" if self.name == "ShardedFilename" else b"%s-?????-of-%05d"

        def name(*parts: np.ndarray) -> list[bytes]:
            return [template % tuple(part.item() for part in parts)]

        scalars = [scalar(ctx, x, argument.name) for x, argument in zip(inputs, self.input_args)]
        return prim.host(ctx.program, name, scalars, [(object, ())])


def sharded_filename(basename: Any, shard: Any, num_shards: Any, name: str | None = None) -> Tensor:
    return build("ShardedFilename", basename, shard, num_shards, name=name)


def sharded_filespec(basename: Any, num_shards: Any, name: str | None = None) -> Tensor:
    """The pattern that matches every `sharded_filename`."""
    return build("ShardedFilespec", basename, num_shards, name=name)
