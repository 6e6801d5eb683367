"""The readers that a Session holds, and their ops. A reader takes a file name from a queue whenever it needs one."""

from __future__ import annotations

import itertools
import random
import struct
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats import gfile, records
from graphjit.formats.files import file_errors
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, attr, op, register, string
from graphjit.ops.array.operands import require_rank
from graphjit.ops.queues.requests import declared
from graphjit.ops.queues.storage import Queue
from graphjit.ops.resources import NAME_ATTRS, Resource, ResourceOp, call, invalid
from graphjit.ops.strings.files import contents_of, lines_of

Record = tuple[bytes, bytes]  # a key that says where it is from, and its data
_COUNTS = struct.Struct("<2q")
_LARGEST_READ = 1 << 24


class Reader(Resource):
    """Each name is its own record."""

    kind = "reader"
    one_per_file = True

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._lock = threading.Lock()
        self._current: Iterator[Record] | None = None
        self.produced = self.completed = 0

    def records(self, name: bytes) -> Iterator[Record]:
        yield name, name

    def _compression(self, attr_name: str) -> str:
        kind = self.op.attrs[attr_name]
        if kind not in ("", "GZIP", "ZLIB"):
            raise invalid(f"{attr_name} must be '', 'GZIP' or 'ZLIB', not {kind!r}")
        return kind

    def _open_next(self, queue: Queue) -> Iterator[Record] | None:
        queue.check_types((string,))
        if (element := queue.dequeue_if_ready()) is None:
            return None
        name = np.asarray(element[0], object)
        if name.size != 1:
            raise invalid(f"an element of the {queue} must be one file name, but has shape {list(name.shape)}")
        return self.records(name.item())

    def read(self, queue: Queue, most: int) -> list[Record]:
        """At least one record, and all from one file. After an error it goes on with the next file."""
        while (found := self._read_if_ready(queue, most)) is None:
            queue.wait_until_ready()  # with the reader unlocked, since the op may be suspended here
        return found

    def _read_if_ready(self, queue: Queue, most: int) -> list[Record] | None:
        found: list[Record] = []
        with self._lock:
            while not found and most > 0:
                current, self._current = self._current or self._open_next(queue), None
                if current is None:
                    return None
                found = list(itertools.islice(current, most))
                if len(found) < most or self.one_per_file:
                    self.completed += 1
                else:
                    self._current = current
            self.produced += len(found)
        return found

    def reset(self, produced: int = 0, completed: int = 0) -> None:
        with self._lock:
            self._current, self.produced, self.completed = None, produced, completed

    def _check_restorable(self) -> None:
        if not self.one_per_file:
            raise errors.UnimplementedError(None, None, f"the {self} cannot save and restore its place in a file")

    def state(self) -> bytes:
        self._check_restorable()
        return _COUNTS.pack(self.produced, self.completed)

    def restore(self, state: np.ndarray) -> None:
        self._check_restorable()
        if state.ndim or len(state.item()) != _COUNTS.size:
            raise invalid("the state is not one that serialize_state gave")
        self.reset(*_COUNTS.unpack(state.item()))

    def close(self) -> None:
        self._current = None


class _WholeFiles(Reader):
    def records(self, name: bytes) -> Iterator[Record]:
        yield name, contents_of(name)


class _Lines(Reader):
    one_per_file = False

    def records(self, name: bytes) -> Iterator[Record]:
        for number, line in enumerate(lines_of(name), 1):
            if number > self.op.attrs["skip_header_lines"]:
                yield b"%s:%d" % (name, number), line


class _TFRecords(Reader):
    one_per_file = False

    def records(self, name: bytes) -> Iterator[Record]:
        offset, framing = 0, len(records.frame(b""))
        for data in records.read_records(name, self._compression("compression_type")):
            yield b"%s:%d" % (name, offset), data
            offset += framing + len(data)


class _FixedLengths(Reader):
    one_per_file = False

    def records(self, name: bytes) -> Iterator[Record]:
        sizes = [self.op.attrs[f"{part}_bytes"] for part in ("header", "record", "footer", "hop")]
        start, length, footer, hop = sizes
        if min(sizes) < 0 or length == 0:
            raise invalid(f"the sizes of header, record, footer and hop cannot be {sizes}")
        window = bytearray()
        with file_errors(name) as path, records.open_for_reading(name, self._compression("encoding")) as file:
            for number in itertools.count():
                while (missing := start + length + footer - len(window)) > 0:
                    try:
                        more = file.read(min(missing, _LARGEST_READ))
                    except zlib.error as error:
                        raise errors.DataLossError(None, None, f"{path} is damaged: {error}") from None
                    if not more:
                        return
                    window += more
                yield b"%s:%d" % (name, number), bytes(window[start : start + length])
                del window[:start]
                start = hop or length


class _ReaderOp(OpDef):
    stateful = calls_out = blocks = True
    differentiable = False

    def __init__(self, function: Callable[..., Any], shape: TensorShape = SCALAR) -> None:
        self._function, self._shape = function, shape

    def shape(self, op: Operation) -> TensorShape:
        return self._shape

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        if self._shape.rank:
            require_rank(ctx, inputs[-1], 0, "num_records")
        queue = Queue if ctx.op.type in ("ReaderReadV2", "ReaderReadUpToV2") else None
        return call(ctx, Reader, self._function, inputs, [self._shape.sizes] * len(ctx.op.outputs), queue)


def _read_one(reader: Reader, queue: Queue) -> Record:
    return reader.read(queue, 1)[0]


def _read_some(reader: Reader, queue: Queue, most: np.ndarray) -> list[list[bytes]]:
    found = reader.read(queue, int(most))
    return [[key for key, _ in found], [data for _, data in found]]


def _register() -> None:
    zero, text, handle = attr.Int(0), attr.String(default=""), "reader_handle: resource"
    lengths = {"header_bytes": zero, "record_bytes": attr.Int(), "footer_bytes": zero, "hop_bytes": zero}
    kinds: dict[str, tuple[type[Reader], dict[str, Any]]] = {
        "Identity": (Reader, {}),
        "WholeFile": (_WholeFiles, {}),
        "TextLine": (_Lines, {"skip_header_lines": zero}),
        "TFRecord": (_TFRecords, {"compression_type": text}),
        "FixedLengthRecord": (_FixedLengths, lengths | {"encoding": text}),
    }
    for kind, (reader, attrs) in kinds.items():
        register(ResourceOp(reader), f"{kind}ReaderV2", "", handle, **attrs, **NAME_ATTRS)
    queue, several = "queue_handle: resource", _ReaderOp(_read_some, TensorShape([None]))
    for action, definition, inputs, outputs in (
        ("Read", _ReaderOp(_read_one), queue, "key: string, value: string"),
        ("ReadUpTo", several, f"{queue}, num_records: int64", "keys: string, values: string"),
        ("NumRecordsProduced", _ReaderOp(lambda reader: [reader.produced]), "", "records_produced: int64"),
        ("NumWorkUnitsCompleted", _ReaderOp(lambda reader: [reader.completed]), "", "units_completed: int64"),
        ("SerializeState", _ReaderOp(lambda reader: [reader.state()]), "", "state: string"),
        ("RestoreState", _ReaderOp(Reader.restore), "state: string", ""),
        ("Reset", _ReaderOp(Reader.reset), "", ""),
    ):
        register(definition, f"Reader{action}V2", f"{handle}, {inputs}", outputs)


_register()


class _Shuffler(Resource):
    """Each epoch takes the files in a new order, and passes their records through a buffer."""

    kind = "record input"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._random = random.Random(op.attrs["file_random_seed"] or None)
        self._epoch: Iterator[bytes] = iter(())
        self._lock = threading.Lock()

    def _records(self) -> Iterator[bytes]:
        pattern, kind = self.op.attrs["file_pattern"], self.op.attrs["compression_type"]
        if kind not in ("", "GZIP", "ZLIB"):
            raise invalid(f"compression_type must be '', 'GZIP' or 'ZLIB', not {kind!r}")
        paths = sorted(gfile.glob(pattern.split(",")))
        if not paths:
            raise errors.NotFoundError(None, None, f"Found no files at {pattern}")
        self._random.shuffle(paths)
        shift = int(self.op.attrs["file_shuffle_shift_ratio"] % 1 * len(paths))
        buffer: list[bytes] = []
        for path in paths[shift:] + paths[:shift]:
            for record in records.read_records(path, kind):
                buffer.append(record)
                if len(buffer) >= self.op.attrs["file_buffer_size"]:
                    chosen = self._random.randrange(len(buffer))
                    buffer[chosen], buffer[-1] = buffer[-1], buffer[chosen]
                    yield buffer.pop()
        self._random.shuffle(buffer)
        yield from buffer

    def batch(self) -> list[list[bytes]]:
        size = self.op.attrs["batch_size"]
        with self._lock:
            found = list(itertools.islice(self._epoch, size))
            while (count := len(found)) < size:
                self._epoch = self._records()
                found += itertools.islice(self._epoch, size - count)
                if len(found) == count:
                    raise errors.OutOfRangeError(None, None, f"the files {self.op.attrs['file_pattern']} are empty")
        return [found]


@op("RecordInput", outputs="records: string", file_pattern=attr.String(), file_random_seed=attr.Int(301),
    file_shuffle_shift_ratio=attr.Float(0.0), file_buffer_size=attr.Int(10000), file_parallelism=attr.Int(16),
    batch_size=attr.Int(32, minimum=0), compression_type=attr.String(default=""))  # fmt: skip
class YieldRecords(OpDef):
    stateful = calls_out = True

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([op.attrs["batch_size"]])

    def lower(self, ctx: Lowering) -> list[Node]:
        return call(ctx, _Shuffler, _Shuffler.batch, [declared(ctx, _Shuffler, ctx.op.name)])
