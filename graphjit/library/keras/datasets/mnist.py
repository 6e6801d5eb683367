"""`tf.keras.datasets.mnist`: 70,000 handwritten digits, as uint8 arrays of 28 by 28."""

from __future__ import annotations

import os
from typing import BinaryIO

from graphjit.library.keras.datasets import download, npz
from graphjit.library.keras.datasets.idx import Split

_URL = f"{download.ORIGIN}mnist.npz"


def _parse(file: BinaryIO) -> tuple[Split, Split]:
    arrays = npz.read(file, ("x_train", "y_train", "x_test", "y_test"))
    return (arrays[0], arrays[1]), (arrays[2], arrays[3])


def load_data(path: str | os.PathLike[str] = "mnist.npz") -> tuple[Split, Split]:
    """A relative `path` is inside Keras' datasets folder."""
    return download.load(download.keras_folder() / path, _URL, _parse)
