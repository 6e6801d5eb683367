"""`tf.keras.utils`: helpers for arrays and downloads."""

from __future__ import annotations

import hashlib
import tarfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphjit.library.keras.datasets import download
from graphjit.library.keras.engine.nodes import get_source_inputs as get_source_inputs
from graphjit.util import nest


def to_categorical(y: Any, num_classes: int | None = None, dtype: Any = "float32") -> np.ndarray:
    """One-hot rows for integer labels. A last axis of size 1 is replaced by that of the classes."""
    labels = np.array(y, int)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    rows = np.zeros((*labels.shape, num_classes or labels.max() + 1), dtype)
    np.put_along_axis(rows, labels[..., None], 1, -1)
    return rows


def normalize(x: Any, axis: int = -1, order: Any = 2) -> np.ndarray:
    """Scales to a norm of 1 along `axis`, and leaves zeros alone."""
    norms = np.atleast_1d(np.linalg.norm(x, order, axis))
    return x / np.expand_dims(np.where(norms == 0, 1, norms), axis)


def get_file(
    fname: str, origin: str, untar: bool = False, md5_hash: str | None = None, file_hash: str | None = None,
    cache_subdir: str = "datasets", hash_algorithm: str = "auto", extract: bool = False,
    archive_format: Any = "auto", cache_dir: str | None = None,
) -> str:  # fmt: skip
    """The path of a file in the cache, which is downloaded from `origin` unless it is there with the right hash.

    With `untar`, the file is `fname.tar.gz`, and the result is the folder `fname` that it holds.
    """
    folder = (download.keras_folder().parent if cache_dir is None else Path(cache_dir).expanduser()) / cache_subdir
    path = folder / (f"{fname}.tar.gz" if untar else fname)
    expected, algorithm = (md5_hash, "md5") if file_hash is None else (file_hash, hash_algorithm)

    def verify(file: BinaryIO) -> None:
        if expected is not None:
            name = "sha256" if algorithm == "sha256" or (algorithm == "auto" and len(expected) == 64) else "md5"
            if (found := hashlib.file_digest(file, name).hexdigest()) != expected:  # type: ignore[call-overload]
                raise ValueError(f"its {name} hash is {found}, not {expected}")

    try:
        with open(path, "rb") as file:
            verify(file)
    except (FileNotFoundError, ValueError):
        download.fetch(path, origin, verify)
    if untar and not (folder / fname).exists():
        _extract(path, folder, ["tar"])
    elif extract and not untar and archive_format:
        _extract(path, folder, ["tar", "zip"] if archive_format == "auto" else nest.flatten(archive_format))
    return str(folder / fname)


def _extract(path: Path, folder: Path, formats: list[str]) -> None:
    """Nothing is written outside the folder. A file that is no archive is left alone."""
    if "tar" in formats and tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    elif "zip" in formats and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            zipped.extractall(folder)
