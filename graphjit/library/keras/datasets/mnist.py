"""`tf.keras.datasets.mnist`: 70,000 handwritten digits, as uint8 arrays of 28 by 28."""

from __future__ import annotations

import math
import os
import tokenize
import zipfile
import zlib
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from graphjit.formats.limits import check_shape, most_inflated
from graphjit.library.keras.datasets import download
from graphjit.library.keras.datasets.idx import Split

_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, KeyError, OSError, OverflowError, RuntimeError,
    SyntaxError, TypeError, ValueError,
)  # fmt: skip


def _array(archive: zipfile.ZipFile, name: str, most: int) -> np.ndarray:
    """Not np.load, which takes whatever is not a zip file for a pickle, and allocates whatever a header claims."""
    member = archive.getinfo(f"{name}.npy")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others inflate without a bound
        raise ValueError(f"{name} is compressed in a way that NumPy does not use")
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
        check_shape(shape)
        if math.prod(shape) * dtype.itemsize > min(member.file_size, most):
            raise ValueError(f"{name} has the shape {shape}, which is more than it holds or the limit of {most} bytes")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _parse(file: BinaryIO) -> tuple[Split, Split]:
    try:
        most = most_inflated(file.seek(0, os.SEEK_END))
        with zipfile.ZipFile(file) as archive:
            arrays = [_array(archive, name, most) for name in ("x_train", "y_train", "x_test", "y_test")]
        return (arrays[0], arrays[1]), (arrays[2], arrays[3])
    except _DAMAGE as error:
        raise ValueError(f"it is not a whole .npz file of x_train, y_train, x_test and y_test ({error})") from None


def load_data(path: str | os.PathLike[str] = "mnist.npz") -> tuple[Split, Split]:
    """A relative `path` is inside Keras' datasets folder."""
    return download.load(download.keras_folder() / path, _URL, _parse)
