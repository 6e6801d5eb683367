"""Finds a data file on disk, or downloads it. A file appears under its name only once it is whole and readable."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

from graphjit.library.keras.backend.state import keras_home

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
TIMEOUT_SECONDS = 30  # of silence, not of the whole download
_Content = TypeVar("_Content")


def keras_folder() -> Path:
    return keras_home() / "datasets"


def _download(url: str, file: BinaryIO, title: str) -> None:
    from urllib.request import urlopen

    from rich import progress
    from rich.console import Console

    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
        with progress.Progress(
            progress.TextColumn("Downloading {task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            console=Console(stderr=True),
        ) as bar:
            task = bar.add_task(title, total=size)
            while chunk := response.read(1 << 16):
                bar.advance(task, file.write(chunk))
    if size is not None and file.tell() != size:
        raise ConnectionError(f"the connection closed after {file.tell()} of {size} bytes")
    file.flush()
    os.fsync(file.fileno())


def load(path: Path, url: str, parse: Callable[[BinaryIO], _Content]) -> _Content:
    """What `parse` reads from the file, which comes from `url` if it is absent. `parse` rejects with ValueError."""
    if path.exists():
        with open(path, "rb") as file:
            try:
                return parse(file)
            except ValueError as error:
                raise ValueError(f"{path} is damaged: {error}. Replace it, or delete it to download it again") from None
    return fetch(path, url, parse)


def fetch(path: Path, url: str, parse: Callable[[BinaryIO], _Content]) -> _Content:
    """Downloads the file, and puts it at `path` if `parse` accepts it."""
    from http.client import HTTPException

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.urandom(6).hex()}.part")
    try:
        with open(partial, "x+b") as new_file:
            _download(url, new_file, path.name)
            new_file.seek(0)
            content = parse(new_file)  # so that a proxy's login page, say, is never kept
        os.replace(partial, path)
    except (OSError, HTTPException, ValueError) as error:
        raise OSError(
            f"Could not download {url}: {error}\nFetch that file some other way, and save it as {path.absolute()}"
        ) from None
    finally:
        partial.unlink(missing_ok=True)
    return content
