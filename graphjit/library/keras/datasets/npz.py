"""Reads NumPy's .npz files. Not with np.load, which runs pickles, and allocates whatever a header claims."""

from __future__ import annotations

import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from graphjit.formats import pickles
from graphjit.formats.limits import check_shape, most_inflated

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, KeyError, OSError, OverflowError, RuntimeError,
    SyntaxError, TypeError, ValueError,
)  # fmt: skip


def _array(archive: zipfile.ZipFile, name: str, most: int, may_hold_lists: bool) -> np.ndarray:
    member = archive.getinfo(f"{name}.npy")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others inflate without a bound
        raise ValueError(f"{name} is compressed in a way that NumPy does not use")
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
        check_shape(shape)
        if dtype.hasobject and may_hold_lists:
            return pickles.as_array(pickles.read(file.read(most), "bytes"))
        if math.prod(shape) * dtype.itemsize > min(member.file_size, most):
            raise ValueError(f"{name} has the shape {shape}, which is more than it holds or the limit of {most} bytes")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def read(file: BinaryIO, names: Sequence[str], may_hold_lists: bool = False) -> list[np.ndarray]:
    """The arrays of these names. Raises ValueError for damage."""
    try:
        most = most_inflated(file.seek(0, os.SEEK_END))
        with zipfile.ZipFile(file) as archive:
            return [_array(archive, name, most, may_hold_lists) for name in names]
    except _DAMAGE as error:
        wanted = f"{', '.join(names[:-1])} and {names[-1]}"
        raise ValueError(f"it is not a whole .npz file of {wanted} ({error})") from None


def check_pairs(examples: np.ndarray, labels: np.ndarray) -> None:
    if not examples.ndim or labels.shape != examples.shape[:1] or labels.dtype.kind not in "iuf":
        raise ValueError(f"its labels, {labels.dtype} of shape {labels.shape}, do not fit examples of {examples.shape}")
