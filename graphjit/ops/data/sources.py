"""The datasets that have no dataset as input: arrays, ranges, generators and files."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.formats import files, gfile, records
from graphjit.graph import Operation, attr, op, string, to_array
from graphjit.ops.control.python_calls import call_python
from graphjit.ops.data.blocks import Table
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Scope,
    Stored,
    Stream,
    blamed,
    function_of,
    invalid,
    scalar,
    single,
)

_RANGE_BLOCK = 1 << 16
_LEAST_RECORDS, _MOST_RECORD_BYTES = 256, 1 << 22  # a block ends with the run of records that reaches either
_LONGEST_RUN = 1024
_LARGEST_READ = 1 << 24
_COMPONENTS = {"Toutput_types": attr.Types(), "output_shapes": attr.Shapes()}


@op("TensorDataset", "components: Toutput_types", "handle: variant", **_COMPONENTS)
@op("TensorSliceDataset", "components: Toutput_types", "handle: variant", **_COMPONENTS)
class Arrays(DatasetOp):
    def pipeline(self, op: Operation, components: list[np.ndarray]) -> Pipeline:
        if self.name == "TensorDataset":
            components = [x[None] for x in components]
        if len({x.shape[:1] for x in components}) != 1 or not components[0].ndim:
            shapes = ", ".join(str(list(x.shape)) for x in components)
            raise invalid(op, f"All components must have the same size in the 0th dimension, but have shapes {shapes}")
        return Stored([Table(components)] if len(components[0]) else [])


@op("SparseTensorSliceDataset", "indices: int64, values: Tvalues, dense_shape: int64", "handle: variant",
    Tvalues=attr.Type())  # fmt: skip
class SparseSlices(DatasetOp):
    """The indices, the values and the shape of each row of a SparseTensor."""

    def pipeline(self, op: Operation, indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> Pipeline:
        if values.ndim != 1 or shape.ndim != 1 or indices.shape != (len(values), len(shape)) or not len(shape):
            raise invalid(op, f"indices of shape {list(indices.shape)} do not fit the values and the dense shape")
        rows = indices[:, 0]
        if (np.diff(rows) < 0).any():
            cause = "the SparseTensor must be ordered in the batch dimension; use sparse_reorder"
            raise errors.at_op(errors.UnimplementedError, op, cause)

        def stream(scope: Scope) -> Stream:
            for row in range(shape[0]):
                part = slice(*np.searchsorted(rows, [row, row + 1]))
                yield single([np.ascontiguousarray(indices[part, 1:]), values[part], shape[1:]])

        return Pipeline(stream)


@op("RangeDataset", "start: int64, stop: int64, step: int64", "handle: variant", **ELEMENT_ATTRS)
class Range(DatasetOp):
    def pipeline(self, op: Operation, *bounds: np.ndarray) -> Pipeline:
        start, stop, step = (scalar(op, x, name) for x, name in zip(bounds, ("start", "stop", "step")))
        if step == 0:
            raise invalid(op, "step must be a non-zero integer")

        def stream(scope: Scope) -> Stream:
            numbers = range(start, stop, step)
            while part := numbers[:_RANGE_BLOCK]:
                yield Table([np.arange(len(part), dtype=np.int64) * step + part.start])
                numbers = numbers[_RANGE_BLOCK:]

        return Pipeline(stream)


@op("GeneratorDataset", "args: Targuments", "handle: variant",
    generator=attr.Object(), flatten=attr.Object(), Targuments=attr.Types(), **ELEMENT_ATTRS)  # fmt: skip
class Generated(DatasetOp):
    """`generator(*args)` gives an iterable, and `flatten` the components of each of its items."""

    external = True

    def pipeline(self, op: Operation, args: list[np.ndarray]) -> Pipeline:
        generator, end = function_of(op, "generator"), object()

        def stream(scope: Scope) -> Stream:
            items: Any = None
            while True:
                try:
                    items = call_python(lambda *values: iter(generator(*values)), args) if items is None else items
                    item = call_python(lambda: next(items, end), ())  # noqa: B023
                    if item is end:
                        return
                    element = self._element(op, item)
                except OpError as error:
                    yield blamed(error, op)
                    if items is None:
                        return
                else:
                    yield element

        return Pipeline(stream, in_memory=False)

    def _element(self, op: Operation, item: Any) -> Table:
        dtypes, shapes = op.attrs["output_types"], op.attrs["output_shapes"]
        try:
            parts = op.attrs["flatten"](item)
        except (TypeError, ValueError) as error:
            cause = f"the generator yielded an element that does not fit its types. {error}"
            raise invalid(op, cause) from None
        arrays = []
        for part, dtype in zip(parts, dtypes):
            try:
                arrays.append(_as_array(part, dtype))
            except (OverflowError, TypeError, ValueError) as error:
                cause = (
                    f"the generator yielded an element that does not fit its types. The expected type was {dtype.name}"
                )
                raise invalid(op, f"{cause}: {error}") from None
        for array, shape in zip(arrays, shapes):
            sizes = shape.sizes
            if sizes is not None and sizes != array.shape and not shape.is_compatible_with(array.shape):
                cause = f"the generator yielded an element of shape {array.shape}"
                raise invalid(op, f"{cause} where an element of shape {shape} was expected")
        return single(arrays)


def _as_array(value: Any, dtype: Any) -> np.ndarray:
    """A copy, since a generator may fill the same array again."""
    return to_array(value, dtype) if dtype is string else np.array(value, dtype.numpy, order="C")


def compression_of(op: Operation, compression: np.ndarray) -> str:
    kind = scalar(op, compression, "compression_type").decode(errors="replace")
    if kind not in ("", "GZIP", "ZLIB"):
        raise invalid(op, f"Unsupported compression_type {kind!r}; it must be '', 'GZIP' or 'ZLIB'")
    return kind


_Read = Callable[[str, str], Iterator[list[bytes]]]  # from a name and a compression type, runs of records


def _after(runs: Iterator[list[bytes]], count: int) -> Iterator[list[bytes]]:
    for run in runs:
        yield from (run[k : k + _LONGEST_RUN] for k in range(count, len(run), _LONGEST_RUN))
        count = max(count - len(run), 0)


class Files(DatasetOp):
    """The records of some files, as strings.

    As in TensorFlow, a file that cannot be opened or inflated is tried again at each request, and a damaged record ends
    its file. Where errors are ignored, any error ends its file, or the request would never return.
    """

    external = True

    def records(self, op: Operation, names: np.ndarray, compression: np.ndarray, read: _Read) -> Pipeline:
        kind = compression_of(op, compression)

        def attempt(name: str, given: int) -> Generator[Item, None, int | None]:
            """The file's records after the first `given`. If it is to be tried again, gives how many are out by now."""
            found: list[bytes] = []
            size, failure, lasts = 0, None, False
            try:
                with files.file_errors(name):
                    for run in _after(read(name, kind), given):
                        found += run
                        size += sum(map(len, run))
                        given += len(run)
                        if len(found) >= _LEAST_RECORDS or size > _MOST_RECORD_BYTES:
                            yield Table([np.array(found, object)])
                            found, size = [], 0
            except OpError as error:
                # TensorFlow's reader of records opens a folder, and fails only when it reads.
                is_folder = self.name == "TFRecordDataset" and os.path.isdir(name)
                failure, lasts = blamed(error, op), not isinstance(error, errors.DataLossError) and not is_folder
            except zlib.error as error:
                failure = errors.at_op(errors.DataLossError, op, f"{name} is not a whole {kind} file: {error}")
                lasts = not isinstance(error, records.TruncatedRecordError)
            if found:
                yield Table([np.array(found, object)])
            if failure is not None:
                yield failure
            return given if lasts else None

        def stream(scope: Scope) -> Stream:
            for name in map(os.fsdecode, names.flat):
                given = yield from attempt(name, 0)
                while given is not None and not scope.drops_errors:
                    given = yield from attempt(name, given)

        return Pipeline(stream, in_memory=False)


@op("TextLineDataset", "filenames: string, compression_type: string, buffer_size: int64", "handle: variant")
@op("TFRecordDataset", "filenames: string, compression_type: string, buffer_size: int64", "handle: variant")
class LinesOrRecords(Files):
    def pipeline(self, op: Operation, names: np.ndarray, compression: np.ndarray, buffer_size: np.ndarray) -> Pipeline:
        scalar(op, buffer_size, "buffer_size", least=0)
        read = records.read_line_runs if self.name == "TextLineDataset" else records.read_record_runs
        return self.records(op, names, compression, read)


_FIXED = "filenames: string, header_bytes: int64, record_bytes: int64, footer_bytes: int64, buffer_size: int64"


@op("FixedLengthRecordDataset", _FIXED, "handle: variant")
@op("FixedLengthRecordDatasetV2", f"{_FIXED}, compression_type: string", "handle: variant")
class FixedLengthRecords(Files):
    def pipeline(self, op: Operation, names: np.ndarray, *settings: np.ndarray) -> Pipeline:
        least = {"header_bytes": 0, "record_bytes": 1, "footer_bytes": 0, "buffer_size": 0}
        header, length, footer, _ = (scalar(op, x, name, least[name]) for x, name in zip(settings, least))

        def read(name: str, compression: str) -> Iterator[list[bytes]]:
            held, start = bytearray(), header
            cause = f"apart from its header and footer, {name} is not a whole number of records of {length} bytes"
            with records.open_for_reading(name, compression) as file:
                if not compression and (os.fstat(file.fileno()).st_size - header - footer) % length:
                    raise invalid(op, cause)
                while data := file.read(min(max(length, 1 << 16), _LARGEST_READ)):
                    held += data
                    count = max(len(held) - start - footer, 0) // length
                    whole, start = bytes(held[start : start + count * length]), start + count * length
                    yield [whole[k : k + length] for k in range(0, len(whole), length)]
                    used = min(start, len(held))
                    del held[:used]
                    start -= used
            if len(held) - start != footer:
                raise errors.at_op(errors.DataLossError, op, cause)

        return self.records(op, names, settings[4] if settings[4:] else np.array(b"", object), read)


@op("ExperimentalMatchingFilesDataset", "patterns: string", "handle: variant")
class MatchingFiles(DatasetOp):
    """The sorted names that match when the iterator is initialised. There must be some."""

    def pipeline(self, op: Operation, patterns: np.ndarray) -> Pipeline:
        names = sorted(map(os.fsencode, gfile.glob(list(patterns.flat))))
        if not names:
            raise invalid(op, f"No files matched pattern: {', '.join(map(os.fsdecode, patterns.flat))}")
        return Stored([Table([np.array(names, object)])])
