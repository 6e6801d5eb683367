"""The datasets that read files. Each record is a string scalar. `compression_type` is "", "GZIP" or "ZLIB"."""

from __future__ import annotations

from typing import Any

from graphjit.graph import SCALAR, build, string
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.file_names import as_file_names
from graphjit.library.data.structure import Spec
from graphjit.ops import array


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


class _Records(Dataset):
    """The records of one file after another, or with `num_parallel_reads` of that many files in turn."""

    def __init__(self, op_type: str, filenames: Any, num_parallel_reads: Any, *settings: Any) -> None:
        def read(name: Any) -> Dataset:
            return Dataset(build(op_type, name, *settings), Spec(string, SCALAR))

        if not isinstance(filenames, Dataset):
            filenames = Dataset.from_tensor_slices(array.reshape(as_file_names(filenames), [-1], "flat_filenames"))
        elif filenames.output_types is not string:
            raise TypeError(f"A dataset of file names must hold strings, not {filenames.output_types!r}")
        elif not filenames.output_shapes.is_compatible_with(SCALAR):
            raise ValueError(f"A dataset of file names must hold scalars, not shape {filenames.output_shapes}")
        if num_parallel_reads is None:
            records = filenames.flat_map(read)
        else:  # the parallel order, but no threads: they would only take turns in Python
            records = filenames.interleave(read, num_parallel_reads, num_parallel_calls=1)
        super().__init__(records._variant_tensor, records._structure)


class TextLineDataset(_Records):
    """The lines of text files, without their endings."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        settings = _given(compression_type, ""), _given(buffer_size, 0)
        super().__init__("TextLineDataset", filenames, num_parallel_reads, *settings)


class TFRecordDataset(_Records):
    """The records of TFRecord files. A damaged one raises DataLossError when its turn comes."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        settings = _given(compression_type, ""), _given(buffer_size, 0)
        super().__init__("TFRecordDataset", filenames, num_parallel_reads, *settings)


class FixedLengthRecordDataset(_Records):
    """What lies between each file's header and footer, in pieces of `record_bytes`."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        sizes = _given(header_bytes, 0), record_bytes, _given(footer_bytes, 0), _given(buffer_size, 0)
        super().__init__(
            "FixedLengthRecordDatasetV2", filenames, num_parallel_reads, *sizes, _given(compression_type, "")
        )
