"""Ops that group things one decision at a time, on the host: connected pixels, and pairs."""

from __future__ import annotations

import functools

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, OpDef, Operation, TensorShape, attr, op
from graphjit.ops.array.operands import require_rank
from graphjit.ops.host_checks import demand


def _components(images: np.ndarray) -> list[np.ndarray]:
    """Each pixel's root moves to the least among its neighbours' roots, until joined pixels have the same one."""
    numbers, pairs = np.arange(images.size).reshape(images.shape), []
    is_set = images != (b"" if images.dtype.hasobject else 0)
    for first, second in (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:, :, :-1], np.s_[:, :, 1:]):
        joined = is_set[first] & (images[first] == images[second])
        pairs.append([numbers[first][joined], numbers[second][joined]])
    ends, roots = np.hstack(pairs), np.arange(images.size)
    while (ends := roots[ends[:, roots[ends[0]] != roots[ends[1]]]]).size:
        np.minimum.at(roots, ends.max(0), ends.min(0))
        while ((further := roots[roots]) != roots).any():
            roots = further
    return [np.where(is_set, roots.reshape(images.shape) + 1, 0).astype(np.int64)]


@op("ImageConnectedComponents", "image: dtype", "components: int64", dtype=attr.Type(ALL))
class ImageConnectedComponents(OpDef):
    """Gives equal neighbours that are not zero the same positive number."""

    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(3)

    def lower(self, ctx: Lowering, images: Node) -> Node:
        require_rank(ctx, images, 3, "the images")
        return prim.host(ctx.program, _components, [images], [(np.int64, images.shape)])[0]


def _match(most: int, distances: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
    rows, columns = distances.shape
    demand(valid.size == 1 and valid.item() <= rows, f"num_valid_rows must be one number, of at most {rows}")
    usable = distances[: rows if valid.item() < 0 else int(valid.item())]
    remaining = min(*usable.shape, most if most > 0 else rows)
    of_row, of_column = np.full(rows, -1, np.int32), np.full(columns, -1, np.int32)
    for place in np.argsort(usable, None, kind="stable").tolist():
        if not remaining:
            break
        row, column = divmod(place, columns)
        if of_row[row] < 0 and of_column[column] < 0:
            of_row[row], of_column[column], remaining = column, row, remaining - 1
    return [of_row, of_column]


@op("BipartiteMatch", "distance_mat: float32, num_valid_rows: float32",
    "row_to_col_match_indices: int32, col_to_row_match_indices: int32", top_k=attr.Int(-1))  # fmt: skip
class BipartiteMatch(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        return [TensorShape([size]) for size in op.inputs[0].shape.with_rank(2)]

    def lower(self, ctx: Lowering, distances: Node, valid: Node) -> list[Node]:
        results = [(np.int32, [size]) for size in require_rank(ctx, distances, 2, "distance_mat").shape]
        return prim.host(ctx.program, functools.partial(_match, ctx.attr("top_k")), [distances, valid], results)
