"""`tf.keras.datasets.mnist`: 70,000 handwritten digits, as uint8 arrays of 28 by 28."""

from __future__ import annotations

import os
import zipfile
import zlib
from typing import BinaryIO

import numpy as np

from graphjit.keras.datasets import download
from graphjit.keras.datasets.idx import Split

_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"


def _parse(file: BinaryIO) -> tuple[Split, Split]:
    try:
        # Not np.load, which takes whatever is not a zip file for a pickle and advises loading it.
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return (archive["x_train"], archive["y_train"]), (archive["x_test"], archive["y_test"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, OSError, ValueError) as error:
        raise ValueError(f"it is not a whole .npz file of x_train, y_train, x_test and y_test ({error})") from None


def load_data(path: str | os.PathLike[str] = "mnist.npz") -> tuple[Split, Split]:
    """A relative `path` is inside Keras' datasets folder."""
    return download.load(download.keras_folder() / path, _URL, _parse)
