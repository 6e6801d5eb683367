"""`tf.keras.datasets.boston_housing`: 13 figures for each of 506 districts, and the median price of its houses."""

from __future__ import annotations

import os
from typing import BinaryIO

import numpy as np

from graphjit.library.keras.datasets import download, npz
from graphjit.library.keras.datasets.idx import Split

_URL = f"{download.ORIGIN}boston_housing.npz"


def _parse(file: BinaryIO) -> Split:
    x, y = npz.read(file, ("x", "y"))
    npz.check_pairs(x, y)
    return x, y


def load_data(
    path: str | os.PathLike[str] = "boston_housing.npz", test_split: float = 0.2, seed: int | None = 113
) -> tuple[Split, Split]:
    """As in TensorFlow, this seeds NumPy's global generator."""
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split must be at least 0 and below 1, not {test_split}")
    x, y = download.load(download.keras_folder() / path, _URL, _parse)
    np.random.seed(seed)
    train, test = np.split(np.random.permutation(len(x)), [int(len(x) * (1 - test_split))])
    return (x[train], y[train]), (x[test], y[test])
