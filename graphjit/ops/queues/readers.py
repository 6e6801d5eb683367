"""The reader classes, which build the ops of one reader."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats.tf_record import TFRecordOptions
from graphjit.graph import Operation, Tensor, build, name_scope
from graphjit.ops import array
from graphjit.ops.queues import reading  # noqa: F401


class ReaderBase:
    """Gives the records of the files whose names are in a queue, each with a key that says where it is from."""

    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        self.reader_ref, self.supports_serialize = reader_ref, supports_serialize

    def read(self, queue: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
        return build("ReaderReadV2", self.reader_ref, getattr(queue, "queue_ref", queue), name=name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
        """Vectors of keys and records, which are shorter where a file ends."""
        return build("ReaderReadUpToV2", self.reader_ref, getattr(queue, "queue_ref", queue), num_records, name=name)

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return build("ReaderNumRecordsProducedV2", self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return build("ReaderNumWorkUnitsCompletedV2", self.reader_ref, name=name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        return build("ReaderSerializeStateV2", self.reader_ref, name=name)

    def restore_state(self, state: Any, name: str | None = None) -> Operation:
        return build("ReaderRestoreStateV2", self.reader_ref, state, name=name)

    def reset(self, name: str | None = None) -> Operation:
        return build("ReaderResetV2", self.reader_ref, name=name)


class IdentityReader(ReaderBase):
    """Each string of the queue is both key and record."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(build("IdentityReaderV2", name=name), supports_serialize=True)


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(build("WholeFileReaderV2", name=name), supports_serialize=True)


class TextLineReader(ReaderBase):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(build("TextLineReaderV2", skip_header_lines=skip_header_lines, name=name))


class TFRecordReader(ReaderBase):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(build("TFRecordReaderV2", compression_type=compression, name=name))


class FixedLengthRecordReader(ReaderBase):
    """Records start `hop_bytes` apart, by default end to end. A last one that is not whole is left out."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = {"header_bytes": header_bytes, "footer_bytes": footer_bytes, "hop_bytes": hop_bytes}
        super().__init__(
            build("FixedLengthRecordReaderV2", record_bytes=record_bytes, encoding=encoding, name=name, **sizes)
        )


class RecordInput:
    """Shuffled batches of the records of TFRecord files, for ever. Each epoch has each record once."""

    def __init__(
        self, file_pattern: str, batch_size: int = 1, buffer_size: int = 1, parallelism: int = 1,
        shift_ratio: float = 0, seed: int = 0, name: str | None = None, batches: int | None = None,
        compression_type: Any = None,
    ) -> None:  # fmt: skip
        self._batches, self._name = batches, name
        self._attrs = {
            "file_pattern": os.fspath(file_pattern),
            "batch_size": batch_size * (batches or 1),
            "file_buffer_size": buffer_size,
            "file_parallelism": parallelism,
            "file_shuffle_shift_ratio": shift_ratio,
            "file_random_seed": seed,
            "compression_type": TFRecordOptions.get_compression_type_string(compression_type),
        }

    def get_yield_op(self) -> Tensor | list[list[Tensor]]:
        """A vector of records or, with `batches`, that many lists of scalars."""
        records = build("RecordInput", name=self._name, **self._attrs)
        if self._batches is None:
            return records
        with name_scope(self._name):
            each = array.unstack(records)
        return [each[first :: self._batches] for first in range(self._batches)]
