"""Data sets as NumPy arrays, from CSV files and downloads."""

from __future__ import annotations

import csv
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphjit.examples.tutorials.mnist.input_data import Datasets, load_mnist
from graphjit.formats.text import decode_text
from graphjit.keras.datasets import download


class Dataset(NamedTuple):
    data: Any
    target: Any


def _rows(filename: Any) -> list[list[str]]:
    try:
        text = decode_text(Path(os.fsdecode(filename)).read_bytes())
        return [row for row in csv.reader(io.StringIO(text, newline="")) if row]
    except (csv.Error, UnicodeError) as error:
        raise ValueError(f"{filename} cannot be read as CSV: {error}") from None


def _split(rows: list[list[str]], target_dtype: Any, features_dtype: Any, target_column: int) -> Dataset:
    targets = [row.pop(target_column) for row in rows]
    return Dataset(np.array(rows, features_dtype), np.array(targets, target_dtype))


def load_csv_without_header(filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    return _split(_rows(filename), target_dtype, features_dtype, target_column)


def load_csv_with_header(filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1) -> Dataset:
    """The header starts with the numbers of rows and of features."""
    header, *rows = _rows(filename) or [[]]
    found, promised = _split(rows, target_dtype, features_dtype, target_column), tuple(map(int, header[:2]))
    if found.data.shape != promised:
        raise ValueError(f"The header of {filename} gives the shape {promised}, but the data has {found.data.shape}")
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
