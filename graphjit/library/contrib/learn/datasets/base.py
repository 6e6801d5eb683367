"""Data sets as NumPy arrays, from CSV files and downloads."""

from __future__ import annotations

import csv
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphjit.formats.text import decode_text
from graphjit.library.keras.datasets import download
from graphjit.library.mnist import Datasets, load_mnist


class Dataset(NamedTuple):
    data: Any
    target: Any


def _rows(filename: Any) -> dict[int, list[str]]:
    """The cells of each line that is not blank, by its number."""
    try:
        reader = csv.reader(io.StringIO(decode_text(Path(os.fsdecode(filename)).read_bytes()), newline=""))
        numbered = [(reader.line_num, row) for row in reader]
        return {line: row for line, row in numbered if len(row) > 1 or "".join(row).strip()}
    except (csv.Error, UnicodeError) as error:
        raise ValueError(f"{filename} cannot be read as CSV: {error}") from None


def _bad_line(filename: Any, line: int, cause: object) -> ValueError:
    return ValueError(f"Line {line} of {filename}: {cause}. The file must be in UTF-8, with commas between its cells")


def _split(
    filename: Any, rows: dict[int, list[str]], target_dtype: Any, features_dtype: Any, target_column: int
) -> Dataset:
    data: list[np.ndarray] = []
    targets = []
    for line, row in rows.items():
        if data and len(row) != len(data[0]) + 1:
            raise _bad_line(filename, line, f"it has {len(row)} cells, but those before it have {len(data[0]) + 1}")
        try:
            targets.append(np.array(row.pop(target_column), target_dtype))
            data.append(np.array(row, features_dtype))
        except (IndexError, OverflowError, ValueError) as error:
            raise _bad_line(filename, line, error) from None
    return Dataset(np.array(data, features_dtype), np.array([target[()] for target in targets], target_dtype))


def load_csv_without_header(filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    return _split(filename, _rows(filename), target_dtype, features_dtype, target_column)


def load_csv_with_header(filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    """The header starts with the numbers of rows and of features."""
    rows = _rows(filename)
    first = min(rows, default=1)
    header = rows.pop(first, [])
    try:
        count, width = map(int, header[:2])
    except ValueError:
        cause = f"it must start with the numbers of rows and of features, not {','.join(header)[:80]!r}"
        raise _bad_line(filename, first, cause) from None
    found = _split(filename, rows, target_dtype, features_dtype, target_column)
    if found.data.shape != (count, width):
        shapes = f"the shape {(count, width)}, but the data has {found.data.shape}"
        raise ValueError(f"The header of {filename} gives {shapes}")
    return found


def maybe_download(filename: str, work_directory: Any, source_url: str) -> str:
    """The path of the file in the directory. If it is not there, it is downloaded first."""
    path = os.path.join(work_directory, filename)
    download.load(Path(path), source_url, lambda file: None)
    return path


def load_dataset(name: str, size: str = "small", test_with_fake_data: bool = False) -> Datasets:
    if name != "mnist":
        raise ValueError(f"The only data set that graphjit loads by name is 'mnist', not {name!r}")
    return load_mnist()
