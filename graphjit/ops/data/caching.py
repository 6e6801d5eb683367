"""`cache`, which keeps the elements from the first time that they have been read to their end.

A cache file is TensorFlow's: a checkpoint with a tensor for each component of each element. It appears only when it is
whole, so a pass that stops early leaves nothing behind.
"""

from __future__ import annotations

import itertools
import os
import tempfile
from collections.abc import Iterator

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.formats import records
from graphjit.formats.checkpoint import reader, writer
from graphjit.formats.checkpoint.index import folder_of, index_path
from graphjit.formats.files import file_errors
from graphjit.graph import Operation, op, variant
from graphjit.ops.data.blocks import Block, Table
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Pipeline,
    Scope,
    Stream,
    blamed,
    invalid,
    pieces,
    scalar,
    single,
)
from graphjit.ops.data.siblings import evenly
from graphjit.ops.parsing.messages import tensor_bytes, tensor_from_bytes


def _computed(scope: Scope, source: Pipeline) -> Stream:
    for item in source.open_uneven(scope, scope.grain):
        if isinstance(item, OpError | Table):
            yield item
        else:
            yield from (Table(scope.values(x)) for x in pieces(item))


def _in_memory(source: Pipeline) -> Pipeline:
    cached: list[list[Block]] = []

    def fill(scope: Scope) -> Stream:
        blocks: list[Block] = []
        for item in _computed(scope, source):
            if not isinstance(item, OpError):
                blocks.append(item)
            yield item
        whole = scope.join(blocks, copy_runs=False) if blocks else None
        cached.append(blocks if whole is None else [whole])

    return Pipeline(lambda scope: iter(cached[0]) if cached else fill(scope), source, uneven=source.uneven)


def _key(element: int, component: int, components: int) -> bytes:
    return b"%7d_%*d" % (element, len(str(components - 1)), component)


def _writing(scope: Scope, source: Pipeline, prefix: str, components: int) -> Stream:
    """The elements wait in a file of records, since they may not fit in memory."""

    def spooled(path: str) -> Iterator[tuple[bytes, None, np.ndarray]]:
        for number, data in enumerate(records.read_records(path)):
            yield _key(*divmod(number, components), components), None, tensor_from_bytes(data, "an element")

    writer.make_folder_for(prefix)
    with file_errors(prefix), tempfile.TemporaryDirectory(dir=folder_of(prefix)) as folder:
        with records.RecordWriter(path := os.path.join(folder, "elements")) as spool:
            for item in evenly(_computed(scope, source)):
                for element in () if isinstance(item, OpError) else scope.elements(iter([item])):
                    for component in element:  # type: ignore[union-attr]
                        spool.write(tensor_bytes(component))
                yield item
        writer.write(prefix, spooled(path))


def _reading(op: Operation, prefix: str) -> Stream:
    checkpoint, dtypes, shapes = reader.open_checkpoint(prefix), op.attrs["output_types"], op.attrs["output_shapes"]
    names = set(checkpoint.names)
    for number in itertools.count():
        keys = [_key(number, k, len(dtypes)) for k in range(len(dtypes))]
        if names.isdisjoint(keys):
            break
        element = checkpoint.read([(key, None) for key in keys])
        if not all(x.dtype == y.numpy and z.is_compatible_with(x.shape) for x, y, z in zip(element, dtypes, shapes)):
            break
        yield single(element)
    if number * len(dtypes) != len(names):
        yield invalid(op, f"{prefix} is not a cache of elements of these types and shapes; remove its files")


@op("CacheDataset", "input_dataset: variant, filename: string", "handle: variant", **ELEMENT_ATTRS)
class Cache(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, filename: np.ndarray) -> Pipeline:
        prefix, dtypes = os.fsdecode(scalar(op, filename, "filename")), op.attrs["output_types"]
        if not prefix:
            return _in_memory(source)
        if variant in dtypes:
            cause = "a cache file holds only dense tensors; call cache() without a file name"
            raise errors.at_op(errors.UnimplementedError, op, cause)

        def stream(scope: Scope) -> Stream:
            is_whole = os.path.exists(index_path(prefix))
            try:
                yield from _reading(op, prefix) if is_whole else _writing(scope, source, prefix, len(dtypes))
            except OpError as error:
                yield blamed(error, op)

        return Pipeline(stream, source, in_memory=False)
