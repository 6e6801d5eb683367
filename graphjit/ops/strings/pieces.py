"""Splitting strings into sparse rows of tokens, and putting strings together."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    int64,
    is_tensor,
    name_scope,
    op,
    static_value,
    string,
)
from graphjit.kernels.cpu import routines
from graphjit.ops import array, printing  # noqa: F401  (printing defines StringFormat)
from graphjit.ops.array.operands import either, require_rank
from graphjit.ops.host_forms import Joined, with_joined_form
from graphjit.ops.sparse import SparseTensor, sparse_reshape
from graphjit.ops.strings.elementwise import encode

_TOKENS = "indices: int64, values: string, shape: int64"


class _Split(OpDef):
    differentiable = False

    def tokens(self, op: Operation, texts: np.ndarray, separator: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of all the texts, and how many each has. `separator` is a vector of bytes."""
        raise NotImplementedError

    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_has_rank(1)
        op.inputs[1].shape.assert_has_rank(0)
        return [TensorShape([None, 2]), TensorShape([None]), TensorShape([2])]

    def lower(self, ctx: Lowering, texts: Node, separator: Node) -> list[Node]:
        op = ctx.op

        def split_each(texts: np.ndarray, sizes: np.ndarray, separator: np.ndarray) -> list[Joined]:
            tokens, counts = self.tokens(op, texts, routines.strings.as_text(separator.item()))
            (indices, _), (places, _) = map(routines.splitting.indices_of, (counts, sizes))
            indices[:, 0] = places[indices[:, 0], 1]
            totals, widths = np.zeros((2, len(sizes)), np.int64)
            np.add.at(totals, places[:, 0], counts)
            np.maximum.at(widths, places[:, 0], counts)
            return [(indices, [totals, 2]), (tokens, [totals]), (widths, [])]

        def split(texts: np.ndarray, separator: np.ndarray) -> list[Any]:
            tokens, counts = self.tokens(op, texts, routines.strings.as_text(separator.item()))
            indices, width = routines.splitting.indices_of(counts)
            return [indices, tokens, width]

        inputs = [require_rank(ctx, texts, 1, "the input"), require_rank(ctx, separator, 0, "the separator")]
        results: list[Any] = [(np.int64, [None, 2]), (object, [None]), (np.int64, [])]
        indices, values, width = prim.host(ctx.program, with_joined_form(split, split_each), inputs, results)
        return [indices, values, prim.stack([prim.from_sizes(ctx.program, texts.shape[0], np.int64), width], 0)]


@op("StringSplit", "input: string, delimiter: string", _TOKENS, skip_empty=attr.Bool(True))
class StringSplit(_Split):
    def tokens(self, op: Operation, texts: np.ndarray, separator: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cuts = np.zeros(256 if len(separator) else 0, bool)
        cuts[separator] = True
        return routines.splitting.tokens_of(routines.splitting.split_at_any, texts, cuts, op.attrs["skip_empty"])


@op("StringSplitV2", "input: string, sep: string", _TOKENS, maxsplit=attr.Int(-1))
class StringSplitV2(_Split):
    def tokens(self, op: Operation, texts: np.ndarray, separator: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return routines.splitting.tokens_of(routines.splitting.split_at, texts, separator, op.attrs["maxsplit"])


def _check_result_type(result_type: str) -> None:
    if result_type == "RaggedTensor":
        raise NotImplementedError("graphjit has no ragged tensors; use result_type='SparseTensor'")
    if result_type != "SparseTensor":
        raise ValueError(f"result_type must be 'SparseTensor' or 'RaggedTensor', not {result_type!r}")


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """Splits each string of a vector at every byte that is in `sep` (a space by default), or into bytes for ""."""
    _check_result_type(result_type)
    sep = either("sep", sep, "delimiter", delimiter)
    with name_scope(name, "StringSplit", [source]):
        sep, source = convert_to_tensor(" " if sep is None else sep, string), convert_to_tensor(source, string)
        return SparseTensor(*build("StringSplit", source, sep, skip_empty=skip_empty))


def string_split_v2(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> SparseTensor:
    """Splits each string as Python's `split` does. The tokens make a new last axis."""
    _check_result_type(result_type)
    texts = either("input", input, "source", source)
    with name_scope(name, "StringSplit", [texts]):
        sep, texts = convert_to_tensor("" if sep is None else sep, string), convert_to_tensor(texts, string)
        if texts.shape.rank == 1:
            return SparseTensor(*build("StringSplitV2", texts, sep, maxsplit=maxsplit))
        rows = SparseTensor(*build("StringSplitV2", array.reshape(texts, [-1]), sep, maxsplit=maxsplit))
        return sparse_reshape(rows, array.concat([array.shape(texts, out_type=int64), rows.dense_shape[1:]], 0))


def _reduced(sizes: tuple[Any, ...], axes: list[int], keep: bool) -> list[Any]:
    return [1 if k in axes else size for k, size in enumerate(sizes) if keep or k not in axes]


def _joined_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"Invalid reduction dimension {axis}: an axis must be in [{-rank}, {rank})")
    return int(axis) % rank


@op("ReduceJoin", "inputs: string, reduction_indices: int32", "output: string",
    keep_dims=attr.Bool(False), separator=attr.String(default=""))  # fmt: skip
class ReduceJoin(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        sizes, axes = op.inputs[0].shape.sizes, static_value(op.inputs[1])
        if sizes is None or axes is None:
            return UNKNOWN
        return TensorShape(_reduced(sizes, [_joined_axis(k, len(sizes)) for k in axes.flat], op.attrs["keep_dims"]))

    def lower(self, ctx: Lowering, texts: Node, given: Node) -> list[Node]:
        try:
            axes = [_joined_axis(axis, texts.rank) for axis in prim.static_values(given)]
        except ValueError as error:
            raise ctx.fail("{}", error) from None
        ctx.require(len(set(axes)) == len(axes), "the axes {} name one twice", axes)
        separator, keep = encode(ctx.attr("separator")), ctx.attr("keep_dims")
        order = [k for k in range(texts.rank) if k not in axes] + axes[::-1]  # the first axis named is joined first

        def join(values: np.ndarray) -> list[np.ndarray]:
            shape = _reduced(values.shape, axes, keep)
            rows = values.transpose(order).reshape(math.prod(shape), math.prod(values.shape[k] for k in axes))
            return [np.array(list(map(separator.join, rows.tolist())), object).reshape(shape)]

        return prim.host(ctx.program, join, [texts], [(object, _reduced(texts.shape, axes, keep))])


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool = False,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    """Joins along each of the axes in turn; by default along all, from the last to the first."""
    inputs, axis = convert_to_tensor(inputs), either("axis", axis, "reduction_indices", reduction_indices)
    if axis is None and inputs.shape.rank is None:
        axis = build("Range", array.rank(inputs) - 1, -1, -1)
    elif axis is None:
        axis = constant(np.arange(len(inputs.shape), dtype=np.int32)[::-1])
    return build("ReduceJoin", inputs, axis, keep_dims=bool(keep_dims or keepdims), separator=separator, name=name)


def string_format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """The template with a tensor's value, `summarize` items at each end of an axis, for each placeholder."""
    tensors = [inputs] if is_tensor(inputs) else inputs
    return build("StringFormat", tensors, template=template, placeholder=placeholder, summarize=summarize, name=name)
