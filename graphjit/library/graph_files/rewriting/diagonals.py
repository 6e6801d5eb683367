"""The later versions of MatrixDiag, MatrixDiagPart and MatrixSetDiag, which take a band of diagonals.

A band is packed with one row for each diagonal, the highest first. `align` says at which end the short ones lie.
"""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Tensor, static_value
from graphjit.library.graph_files.rewrites import rewrite
from graphjit.ops import array, math

_ALIGNMENTS = ("LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")


def known(x: Tensor, what: str) -> Any:
    """The Python value of an input that decides which ops stand for a node."""
    value = static_value(x)
    if value is None:
        raise ValueError(f"graphjit needs its input '{what}' to be a constant")
    x.graph.prevent_feeding(x)
    return value.tolist()


def _band(k: Tensor) -> tuple[int, int]:
    ends = known(k, "k")
    ends = ends if isinstance(ends, list) else [ends]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"k must be one diagonal, or the lowest and the highest of a band, not {ends}")
    return ends[0], ends[-1]


def _length(d: Any, rows: Any, columns: Any) -> Tensor:
    return math.minimum(rows + math.minimum(d, 0), columns - math.maximum(d, 0))


def _longest(low: int, high: int, rows: Any, columns: Any) -> Tensor:
    return math.minimum(rows + min(high, 0), columns - max(low, 0))


def _start(d: Tensor, rows: Any, columns: Any, longest: Any, align: str) -> Tensor:
    """Where diagonal `d` starts in its row of the packed band."""
    if align not in _ALIGNMENTS:
        raise ValueError(f"align must be one of {_ALIGNMENTS}, not {align!r}")
    is_left = math.logical_or((d >= 0) & align.startswith("LEFT"), (d <= 0) & align.endswith("LEFT"))
    return array.where(is_left, array.zeros_like(d), longest - _length(d, rows, columns))


def _picked(x: Tensor, axes: int, places: Tensor, inside: Tensor, otherwise: Tensor) -> Tensor:
    """Elements of the last `axes` axes of x, by their flat `places`."""
    shape = array.shape(x)
    flat = array.reshape(x, array.concat([shape[:-axes], [math.reduce_prod(shape[-axes:])]], 0))
    chosen = array.gather(flat, array.where(inside, places, array.zeros_like(places)), axis=-1)
    return array.where_v2(inside, chosen, otherwise)


def _unpacked(band: Tensor, low: int, high: int, rows: Any, columns: Any, otherwise: Tensor, align: str) -> Tensor:
    longest = _longest(low, high, rows, columns)
    wanted = [longest] if low == high else [high - low + 1, longest]
    band = array.reshape(band, array.concat([array.shape(band)[: -len(wanted)], wanted], 0))  # checks its size
    i, j = math.range(rows)[:, None], math.range(columns)[None]
    d = j - i
    places = (high - d) * longest + math.minimum(i, j) + _start(d, rows, columns, longest, align)
    return _picked(band, len(wanted), places, (low <= d) & (d <= high), otherwise)


def _is_zero(x: Tensor) -> bool:
    value = static_value(x)
    return value is not None and not value.any()


@rewrite("MatrixDiagV3")
def matrix_diag(
    diagonal: Tensor, k: Tensor, num_rows: Tensor, num_cols: Tensor, padding: Tensor, *, align: str = "RIGHT_LEFT"
) -> Tensor:
    low, high = _band(k)
    if (low, high, static_value(num_rows), static_value(num_cols)) == (0, 0, -1, -1) and _is_zero(padding):
        return array.matrix_diag(diagonal)
    longest = array.shape(diagonal)[-1]
    least = longest - min(high, 0), longest + max(low, 0)
    is_square = (num_rows < 0) & (num_cols < 0)
    rows, columns = (
        array.where(is_square, math.maximum(*least), array.where(given < 0, own, given))
        for given, own in zip((num_rows, num_cols), least)
    )
    return _unpacked(diagonal, low, high, rows, columns, padding, align)


@rewrite("MatrixSetDiagV3")
def matrix_set_diag(x: Tensor, diagonal: Tensor, k: Tensor, *, align: str = "RIGHT_LEFT") -> Tensor:
    low, high = _band(k)
    if low == high == 0:
        return array.matrix_set_diag(x, diagonal)
    return _unpacked(diagonal, low, high, array.shape(x)[-2], array.shape(x)[-1], x, align)


@rewrite("MatrixDiagPartV3")
def matrix_diag_part(x: Tensor, k: Tensor, padding: Tensor, *, align: str = "RIGHT_LEFT") -> Tensor:
    low, high = _band(k)
    if low == high == 0:
        return array.matrix_diag_part(x)
    rows, columns = array.shape(x)[-2], array.shape(x)[-1]
    longest = _longest(low, high, rows, columns)
    d = math.range(high, low - 1, -1)[:, None]
    along = math.range(longest)[None] - _start(d, rows, columns, longest, align)
    places = (along - math.minimum(d, 0)) * columns + along + math.maximum(d, 0)
    band = _picked(x, 2, places, (along >= 0) & (along < _length(d, rows, columns)), padding)
    return band[..., 0, :] if low == high else band


rewrite("MatrixDiagV2")(functools.partial(matrix_diag, align="LEFT_LEFT"))
rewrite("MatrixSetDiagV2")(functools.partial(matrix_set_diag, align="LEFT_LEFT"))
rewrite("MatrixDiagPartV2")(functools.partial(matrix_diag_part, align="LEFT_LEFT"))
