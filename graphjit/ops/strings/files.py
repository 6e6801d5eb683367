"""Ops that read, write and find whole files. They go to the disk in every run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats import gfile
from graphjit.formats.files import file_errors, open_binary
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, build, op
from graphjit.ops.array.operands import require_rank


def contents_of(path: bytes) -> bytes:
    with file_errors(path) as name, open_binary(name) as file:
        return file.read()


def lines_of(path: bytes) -> Iterator[bytes]:
    """Unlike a TextLineDataset, TensorFlow's readers and tables drop only the carriage return that ends a line."""
    with file_errors(path) as name, open_binary(name) as file:
        yield from (line.removesuffix(b"\n").removesuffix(b"\r") for line in file if line != b"\r")


class _FileOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(0)
        return SCALAR


@op("ReadFile", "filename: string", "contents: string")
class ReadFile(_FileOp):
    def lower(self, ctx: Lowering, filename: Node) -> list[Node]:
        require_rank(ctx, filename, 0, "filename")
        return prim.host(ctx.program, lambda path: [contents_of(path.item())], [filename], [(object, ())], True)


def _write(path: np.ndarray, contents: np.ndarray) -> list[Any]:
    with file_errors(path.item()) as name:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open_binary(name, "wb") as file:
            file.write(contents.item())
    return []


@op("WriteFile", "filename: string, contents: string")
class WriteFile(_FileOp):
    def lower(self, ctx: Lowering, filename: Node, contents: Node) -> None:
        inputs = [require_rank(ctx, filename, 0, "filename"), require_rank(ctx, contents, 0, "contents")]
        prim.host(ctx.program, _write, inputs, [], stateful=True)


@op("MatchingFiles", "pattern: string", "filenames: string")
class MatchingFiles(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.with_rank_at_most(1)
        return TensorShape([None])

    def lower(self, ctx: Lowering, pattern: Node) -> list[Node]:
        ctx.require(pattern.rank <= 1, "the patterns must be a scalar or a vector, but have shape {}", pattern.shape)

        def match(patterns: np.ndarray) -> list[list[bytes]]:
            return [sorted(map(os.fsencode, gfile.glob(patterns.flat)))]

        return prim.host(ctx.program, match, [pattern], [(object, [None])], stateful=True)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    return build("ReadFile", filename, name=name)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Operation:
    """Folders that are missing are made."""
    return build("WriteFile", filename, contents, name=name)


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted paths that match a shell pattern, or any of a vector of them."""
    return build("MatchingFiles", pattern, name=name)
