"""Ops that load a saved matrix whose rows or columns follow another vocabulary."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.checkpoint.reader import open_checkpoint
from graphjit.formats.files import file_errors, local_path
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, build, float32, op
from graphjit.ops.persistence.filenames import scalar
from graphjit.ops.resources import invalid


def _words(path: bytes, count: int = -1) -> list[bytes]:
    """The first `count` lines of a vocabulary file, or all."""
    if not path:
        raise invalid("the name of a vocabulary file cannot be empty")
    with file_errors(path) as name, open(name, "rb") as file:
        lines = itertools.islice(file, None if count < 0 else count)
        words = [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]
    if b"" in words:
        raise invalid(f"Invalid content in {local_path(path)}: line {words.index(b'') + 1} is empty")
    if len(words) < count:
        raise invalid(f"old_vocab_size is {count}, but {local_path(path)} has {len(words)} lines")
    return words


@op("GenerateVocabRemapping", "new_vocab_file: string, old_vocab_file: string", "remapping: int64, num_present: int32",
    new_vocab_offset=attr.Int(minimum=0), num_new_vocab=attr.Int(minimum=0),
    old_vocab_size=attr.Int(-1, minimum=-1))  # fmt: skip
class GenerateVocabRemapping(OpDef):
    """For each of a run of new words, its line in the old file or -1."""

    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(0)
        return [TensorShape([op.attrs["num_new_vocab"]]), SCALAR]

    def lower(self, ctx: Lowering, *files: Node) -> list[Node]:
        start, count, old_size = (ctx.attr(name) for name in self.attr_kinds)

        def remap(new_file: np.ndarray, old_file: np.ndarray) -> list[np.ndarray]:
            new, old = _words(new_file.item()), _words(old_file.item(), old_size)
            if len(new) < start + count:
                raise invalid(f"{local_path(new_file.item())} has {len(new)} words, but {start + count} are wanted")
            lines = {word: line for line, word in enumerate(old)}
            if len(lines) < len(old):
                twice = next(word for line, word in enumerate(old) if lines[word] != line)
                cause = f"{local_path(old_file.item())} has the word {twice!r} twice"
                raise errors.FailedPreconditionError(None, None, cause)
            remapping = np.array([lines.get(word, -1) for word in new[start : start + count]], np.int64)
            return [remapping, np.array(np.count_nonzero(remapping >= 0), np.int32)]

        names = [scalar(ctx, x, "the name of a vocabulary file") for x in files]
        return prim.host(ctx.program, remap, names, [(np.int64, [count]), (np.int32, [])], stateful=True)


def _sources(remapping: np.ndarray, size: int, what: str) -> np.ndarray:
    sources = remapping[remapping >= 0]
    if np.unique(sources).size < sources.size:
        raise errors.UnimplementedError(None, None, f"an old {what} is mapped to more than one new {what}")
    if sources.max(initial=-1) >= size:
        raise invalid(f"{what} {sources.max()} is wanted, but the saved matrix has only {size}")
    return sources


@op("LoadAndRemapMatrix",
    "ckpt_path: string, old_tensor_name: string, row_remapping: int64, col_remapping: int64, "
    "initializing_values: float32", "output_matrix: float32",
    num_rows=attr.Int(minimum=0), num_cols=attr.Int(minimum=1), max_rows_in_memory=attr.Int(-1))  # fmt: skip
class LoadAndRemapMatrix(OpDef):
    """Elements whose row or column maps to -1 take the initializing values, in row-major order."""

    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([op.attrs["num_rows"], op.attrs["num_cols"]])

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        height, width = ctx.attr("num_rows"), ctx.attr("num_cols")

        def load(path: Any, name: Any, rows: np.ndarray, columns: np.ndarray, rest: np.ndarray) -> list[np.ndarray]:
            if path.size != 1 or name.size != 1:
                raise invalid("it needs one checkpoint and one tensor's name")
            if rows.shape != (height,):
                raise invalid(f"row_remapping has shape {rows.shape}, but num_rows is {height}")
            if columns.size and columns.shape != (width,):
                raise invalid(f"col_remapping has shape {columns.shape}, but num_cols is {width}")
            reader, key = open_checkpoint(local_path(path.item())), name.item()
            shape, dtype = reader.shape(key), reader.dtype(key)
            if dtype is not float32 or len(shape) != 2 or not (columns.size or shape[1] == width):
                wanted = "a float32 matrix" + ("" if columns.size else f" of {width} columns")
                raise invalid(f"{key!r} in {reader.prefix} must be {wanted}, but is {dtype.name} of shape {shape}")
            columns = columns if columns.size else np.arange(width)
            picked = np.ix_(_sources(rows, shape[0], "row"), _sources(columns, shape[1], "column"))
            if rest.size != (missing := height * width - picked[0].size * picked[1].size):
                raise invalid(f"initializing_values has {rest.size} elements, but {missing} values are missing")
            matrix, present = np.empty((height, width), np.float32), np.outer(rows >= 0, columns >= 0)
            matrix[present], matrix[~present] = reader.read([(key, None)])[0][picked].ravel(), rest.ravel()
            return [matrix]

        return prim.host(ctx.program, load, inputs, [(np.float32, [height, width])], stateful=True)


def generate_vocab_remapping(
    new_vocab_file: Any,
    old_vocab_file: Any,
    new_vocab_offset: int,
    num_new_vocab: int,
    old_vocab_size: int = -1,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The old line of each new word, or -1, and how many words are in both."""
    sizes = {"new_vocab_offset": new_vocab_offset, "num_new_vocab": num_new_vocab, "old_vocab_size": old_vocab_size}
    return build("GenerateVocabRemapping", new_vocab_file, old_vocab_file, name=name, **sizes)


def load_and_remap_matrix(
    ckpt_path: Any,
    old_tensor_name: Any,
    row_remapping: Any,
    col_remapping: Any,
    initializing_values: Any,
    num_rows: int,
    num_cols: int,
    max_rows_in_memory: int = -1,
    name: str | None = None,
) -> Tensor:
    """An empty `col_remapping` keeps the columns as they are."""
    inputs = ckpt_path, old_tensor_name, row_remapping, col_remapping, initializing_values
    sizes = {"num_rows": num_rows, "num_cols": num_cols, "max_rows_in_memory": max_rows_in_memory}
    return build("LoadAndRemapMatrix", *inputs, name=name, **sizes)
