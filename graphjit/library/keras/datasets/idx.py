"""MNIST's own format: gzipped arrays of bytes, after a header of big-endian sizes. Bad content raises ValueError."""

from __future__ import annotations

import gzip
import io
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from graphjit.formats.limits import most_inflated
from graphjit.library.keras.datasets import download

_PIECE = 1 << 20  # bytes

Split = tuple[np.ndarray, np.ndarray]


def _parse(file: BinaryIO, rank: int, what: str) -> np.ndarray:
    packed = file.read()
    most, data = most_inflated(len(packed)), bytearray()
    try:
        with gzip.open(io.BytesIO(packed)) as inflated:
            while len(data) <= most and (piece := inflated.read(_PIECE)):
                data += piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"it is not a whole gzip file ({error})") from None
    if len(data) > most:
        raise ValueError(f"it inflates to more than the limit of {most} bytes")
    start = 4 + 4 * rank
    if len(data) < start or data[:4] != bytes([0, 0, 8, rank]):  # 8 stands for uint8
        raise ValueError(f"it is not an MNIST {what} file")
    shape = np.frombuffer(data, ">u4", rank, offset=4).tolist()
    if len(data) - start != math.prod(shape):
        raise ValueError(f"its header gives the shape {shape}, but {len(data) - start} bytes follow")
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8, offset=start).reshape(shape)


def parse_images(file: BinaryIO) -> np.ndarray:
    return _parse(file, 3, "image")


def parse_labels(file: BinaryIO) -> np.ndarray:
    return _parse(file, 1, "label")


def load_splits(folder: Path, base_url: str, announce: Callable[[Path], None] | None = None) -> tuple[Split, Split]:
    """The training and test (images, labels) from the four usual files."""

    def load(path: Path, parse: Callable[[BinaryIO], np.ndarray]) -> np.ndarray:
        array = download.load(path, base_url + path.name, parse)
        if announce is not None:
            announce(path)
        return array

    def split(prefix: str) -> Split:
        image_path, label_path = folder / f"{prefix}-images-idx3-ubyte.gz", folder / f"{prefix}-labels-idx1-ubyte.gz"
        images, labels = load(image_path, parse_images), load(label_path, parse_labels)
        if len(images) != len(labels):
            raise ValueError(f"{image_path} holds {len(images)} images, but {label_path} holds {len(labels)} labels")
        return images, labels

    return split("train"), split("t10k")
