"""`batch`, `padded_batch` and `unbatch`. All the whole batches of a block are made at once, with nothing copied."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.blocks import Block, Table
from graphjit.ops.data.mapping import MapPipeline, map_pipeline
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stream,
    invalid,
    pieces,
    scalar,
)
from graphjit.ops.data.siblings import Uneven
from graphjit.ops.data.uneven import Column
from graphjit.ops.parsing.serialized import boxes
from graphjit.ops.queues.storage import compact

_Part = tuple[np.ndarray | Column, Sequence[int]]  # one component of some elements, and its shape


def _batches(
    op: Operation,
    source: Pipeline,
    settings: Sequence[np.ndarray],
    combine: Callable[[Scope, list[Block]], Item],
    plain: bool,
    takes_uneven: bool = False,
) -> Pipeline:
    """`combine` makes one element of the parts of a batch. A `plain` batch within one block does not need it."""
    size = scalar(op, settings[0], "Batch size", least=1)
    drops_remainder = len(settings) > 1 and scalar(op, settings[1], "drop_remainder")
    # An error costs the elements before it in its batch; where TensorFlow fuses map and batch, also those after it.
    fused = plain and isinstance(source, MapPipeline)

    def stream(scope: Scope) -> Stream:
        reader = Reader((source.open_uneven if takes_uneven else source.open)(scope, size))
        while (available := reader.available()) is not None:
            if plain and available >= size:
                yield reader.read(available - available % size).group(size)  # type: ignore[union-attr]
                continue
            parts: list[Block] = []
            count, failure = 0, None
            while count < size and (failure is None or fused) and (item := reader.read(size - count)) is not None:
                if isinstance(item, OpError):
                    count, failure = count + 1, failure or item
                else:
                    count += item.count
                    parts.append(item)
            if failure is not None:
                yield failure
            elif count == size or not drops_remainder:
                yield combine(scope, parts)

    return Pipeline(stream, source)


def unequal_shapes(component: int, first: Sequence[int], place: int, other: Sequence[int]) -> str:
    shapes = f"First element had shape {compact(first)} and element {place} had shape {compact(other)}."
    return f"Cannot batch tensors with different shapes in component {component}. {shapes}"


def _stacked(op: Operation, source: Pipeline, settings: Sequence[np.ndarray]) -> Pipeline:
    def combine(scope: Scope, parts: list[Block]) -> Item:
        # A batch that spans two epochs is copied, so that the step reads it in place like any other.
        joined = scope.join(parts, copy_runs=True)
        if joined is not None:
            return joined.group(joined.count)
        pairs = [pair for part in parts for pair in enumerate(zip(parts[0].shapes, part.shapes))]
        number, (first, other) = next(pair for pair in pairs if pair[1][0] != pair[1][1])
        place = sum(x.count for x in itertools.takewhile(lambda x: x.shapes == parts[0].shapes, parts))
        return invalid(op, f"{unequal_shapes(number, first, place, other)} Use padded_batch for these")

    return _batches(op, source, settings, combine, plain=True)


@op("BatchDataset", "input_dataset: variant, batch_size: int64", "handle: variant", **ELEMENT_ATTRS)
@op("BatchDatasetV2", "input_dataset: variant, batch_size: int64, drop_remainder: bool", "handle: variant",
    parallel_copy=attr.Bool(False), **ELEMENT_ATTRS)  # fmt: skip
class Batch(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, *settings: np.ndarray) -> Pipeline:
        return _stacked(op, source, settings)


@op("ExperimentalMapAndBatchDataset", "input_dataset: variant, other_arguments: Targuments, batch_size: int64, "
    "num_parallel_calls: int64, drop_remainder: bool", "handle: variant",
    f=attr.Object(), Targuments=attr.Types(), preserve_cardinality=attr.Bool(False), **ELEMENT_ATTRS)  # fmt: skip
class MapAndBatch(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, captured: list[np.ndarray], *settings: np.ndarray) -> Pipeline:
        batch_size, calls, drop_remainder = settings
        return _stacked(op, map_pipeline(op, source, captured, calls), (batch_size, drop_remainder))


def _column_shape(column: Column, count: int) -> list[int]:
    return [count, *[size if isinstance(size, int) else int(size.max()) for size in column.sizes]]


def _fill(rows: np.ndarray, column: Column) -> None:
    """Puts each element's values in the corner of its row."""
    inside: Any = True
    for axis, size in enumerate(column.sizes, 1):
        places = np.arange(rows.shape[axis]).reshape(-1, *[1] * (rows.ndim - 1 - axis))
        inside = inside & (places < np.reshape(size, (-1, *[1] * (rows.ndim - 1))))
    rows[np.broadcast_to(inside, rows.shape)] = column.values


def _components(scope: Scope, block: Block) -> Sequence[_Part]:
    """Each has the shape that would hold all its elements."""
    if isinstance(block, Uneven):
        return [(column, _column_shape(column, block.count)) for column in block.siblings().columns]
    return [(array, array.shape) for array in scope.values(block)]


def _pad(op: Operation, number: int, parts: Sequence[_Part], wanted: np.ndarray, padding: np.ndarray) -> np.ndarray:
    for _, sizes in parts:
        if (rank := len(sizes) - 1) != len(wanted):
            cause = f"component {number} has an element of rank {rank}, but a padded shape of rank {len(wanted)}"
            raise invalid(op, cause)
    counts, *extents = zip(*[sizes for _, sizes in parts])
    largest = list(map(max, extents))
    shape = [most if size < 0 else size for size, most in zip(wanted.tolist(), largest)]
    if any(size < most for size, most in zip(shape, largest)):
        cause = f"Attempted to pad to a smaller size than the input element: component {number} needs {largest}"
        raise errors.at_op(errors.DataLossError, op, f"{cause}, not {shape}")
    try:
        result, start = np.full((sum(counts), *shape), padding, padding.dtype), 0
    except (MemoryError, ValueError):
        raise errors.at_op(errors.ResourceExhaustedError, op, f"no memory for elements of shape {shape}") from None
    for values, (count, *sizes) in parts:
        corner = (slice(start, start + count), *map(slice, sizes))
        if isinstance(values, Column):
            _fill(result[corner], values)
        else:
            result[corner] = values
        start += count
    return result


_PADDED = "input_dataset: variant, batch_size: int64, padded_shapes: N*int64, padding_values: Toutput_types"
_PADDED_ATTRS = {"Toutput_types": attr.Types(), "output_shapes": attr.Shapes(), "N": attr.Int()}


@op("PaddedBatchDataset", _PADDED, "handle: variant", **_PADDED_ATTRS)
@op("PaddedBatchDatasetV2", f"{_PADDED}, drop_remainder: bool", "handle: variant",
    parallel_copy=attr.Bool(False), **_PADDED_ATTRS)  # fmt: skip
class PaddedBatch(DatasetOp):
    def pipeline(
        self,
        op: Operation,
        source: Pipeline,
        batch_size: np.ndarray,
        shapes: list[np.ndarray],
        paddings: list[np.ndarray],
        *drop_remainder: np.ndarray,
    ) -> Pipeline:
        if any(shape.ndim != 1 or (shape < -1).any() for shape in shapes) or any(padding.ndim for padding in paddings):
            raise invalid(op, "each padded shape must be a vector of sizes or -1, and each padding value a scalar")

        def combine(scope: Scope, parts: list[Block]) -> Item:
            columns = zip(zip(*[_components(scope, part) for part in parts]), shapes, paddings)
            try:
                return Table([_pad(op, number, *column)[None] for number, column in enumerate(columns)])
            except OpError as error:
                return error

        return _batches(op, source, (batch_size, *drop_remainder), combine, plain=False, takes_uneven=True)


@op("ExperimentalDenseToSparseBatchDataset", "input_dataset: variant, batch_size: int64, row_shape: int64",
    "handle: variant", **ELEMENT_ATTRS)  # fmt: skip
class DenseToSparseBatch(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, batch_size: np.ndarray, row_shape: np.ndarray) -> Pipeline:
        if row_shape.ndim != 1 or (row_shape < -1).any():
            raise invalid(op, f"row_shape must be a vector in which each Dimension must be >= -1, not {row_shape}")
        wanted = row_shape.tolist()

        def combine(scope: Scope, parts: list[Block]) -> Item:
            runs = [scope.values(part)[0] for part in parts]
            for shape in (list(run.shape[1:]) for run in runs):
                cause = f"Input element had shape ({compact(shape)}) that is"
                if len(shape) != len(wanted):
                    return invalid(op, f"{cause} incompatible with the row shape ({compact(wanted)})")
                if any(0 <= most < size for size, most in zip(shape, wanted)):
                    return errors.at_op(
                        errors.DataLossError, op, f"{cause} larger than the row shape ({compact(wanted)})"
                    )
            places, start = [np.indices(run.shape, np.int64).reshape(run.ndim, -1).T for run in runs], 0
            for run, indices in zip(runs, places):
                indices[:, 0] += start
                start += len(run)
            sizes = [max(run.shape[k] for run in runs) if size < 0 else size for k, size in enumerate(wanted, 1)]
            values = np.concatenate([run.reshape(-1) for run in runs])
            return Table([boxes([(np.concatenate(places), values, np.array([start, *sizes], np.int64))])])

        return _batches(op, source, [batch_size], combine, plain=False)


@op("ExperimentalUnbatchDataset", "input_dataset: variant", "handle: variant", **ELEMENT_ATTRS)
class Unbatch(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline) -> Pipeline:
        def stream(scope: Scope) -> Stream:
            for item in source.open(scope):
                if isinstance(item, OpError):
                    yield item
                elif len({shape[:1] for shape in item.shapes}) != 1 or not item.shapes[0]:
                    shapes = ", ".join(str(list(shape)) for shape in item.shapes)
                    cause = f"All components must have the same size in the 0th dimension, but have shapes {shapes}"
                    yield from (invalid(op, cause) for _ in range(item.count))
                elif length := item.shapes[0][0]:
                    for piece in pieces(item):
                        yield Table([x.reshape(len(x) * length, *x.shape[2:]) for x in scope.values(piece)])

        return Pipeline(stream, source)
