"""TFRecord files from Python, outside any graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

from graphjit.formats.files import Path
from graphjit.formats.records import RecordWriter, read_records


class TFRecordCompressionType:
    NONE = 0
    ZLIB = 1
    GZIP = 2


@dataclasses.dataclass
class TFRecordOptions:
    """A compression type, by name or number, and zlib's settings. The flush mode and buffer sizes have no effect."""

    compression_type_map: ClassVar[dict[int, str]] = {0: "", 1: "ZLIB", 2: "GZIP"}

    compression_type: int | str | None = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None  # zlib has only one
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self.compression_type)

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        """The name of the compression, given options, a TFRecordCompressionType, a name or None."""
        kind = options.compression_type if isinstance(options, TFRecordOptions) else options
        for number, name in cls.compression_type_map.items():
            if (kind or 0) in (number, name):
                return name
        raise ValueError(f"The compression type must be '', 'ZLIB', 'GZIP' or a TFRecordCompressionType, not {kind!r}")


class TFRecordWriter(RecordWriter):
    def __init__(self, path: Path, options: Any = None) -> None:
        chosen = options if isinstance(options, TFRecordOptions) else TFRecordOptions(options)
        settings = {
            "level": chosen.compression_level,
            "window_bits": chosen.window_bits and chosen.window_bits % 16,  # the compression type picks the wrapper
            "memory_level": chosen.mem_level,
            "strategy": chosen.compression_strategy,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        super().__init__(path, TFRecordOptions.get_compression_type_string(chosen), **given)

    def write(self, record: bytes) -> None:
        if not isinstance(record, bytes):
            raise TypeError(f"A record must be bytes, not {type(record).__name__}")
        super().write(record)


def tf_record_iterator(path: Path, options: Any = None) -> Iterator[bytes]:
    """The records of a file. Raises DataLossError on reaching one that is damaged or cut short."""
    return read_records(path, TFRecordOptions.get_compression_type_string(options))
