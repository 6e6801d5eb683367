"""`tf.keras.utils`: helpers for arrays, downloads and training loops."""

from __future__ import annotations

import hashlib
import sys
import tarfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphjit.library.keras.datasets import download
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


class Sequence:
    """The base of a program's sequences of batches. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def on_epoch_end(self) -> None:
        """A subclass may shuffle here."""


class Progbar:
    """Prints the progress of a loop, and the means of its figures. Those in `stateful_metrics` are not averaged."""

    def __init__(
        self, target: int | None, width: int = 30, verbose: int = 1, interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None, unit_name: str = "step",
    ) -> None:  # fmt: skip
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics, self.unit_name = set(stateful_metrics or ()), unit_name
        self._sums: dict[str, tuple[Any, int]] = {}
        self._seen_so_far, self._start, self._shown = 0, time.monotonic(), -float("inf")

    def update(self, current: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        steps, self._seen_so_far = current - self._seen_so_far, current
        for name, value in values or ():
            total, count = self._sums.get(name, (0, 0))
            self._sums[name] = (value, 1) if name in self.stateful_metrics else (total + value * steps, count + steps)
        now, is_done = time.monotonic(), self.target is not None and current >= self.target
        if not self.verbose or not (is_done or (self.verbose == 1 and now - self._shown >= self.interval)):
            return
        self._shown = now
        parts = [f"{current}/{'Unknown' if self.target is None else self.target}"]
        if self.target and self.verbose == 1:
            parts[0] += f" [{'=' * (self.width * min(current, self.target) // self.target):.<{self.width}}]"
        parts.append(f"{now - self._start:.0f}s {1e3 * (now - self._start) / max(current, 1):.0f}ms/{self.unit_name}")
        parts += [f"{name}: {np.mean(total) / max(count, 1):.4f}" for name, (total, count) in self._sums.items()]
        print(" - ".join(parts), end="\r" if sys.stdout.isatty() and not is_done else "\n", flush=True)

    def add(self, n: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        self.update(self._seen_so_far + n, values)
