"""`tf.keras.utils.HDF5Matrix`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.library.keras import extra


class HDF5Matrix:
    """The rows from `start` to `end` of a dataset in an HDF5 file, read as they are asked for."""

    def __init__(
        self, datapath: Any, dataset: str, start: int = 0, end: int | None = None,
        normalizer: Callable[[Any], Any] | None = None,
    ) -> None:  # fmt: skip
        self.data = extra.required("h5py", "HDF5Matrix").File(datapath, "r")[dataset]
        self.start, self.end, self.normalizer = start, len(self.data) if end is None else end, normalizer

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, key: Any) -> Any:
        last = (key.start or 0) - 1 if isinstance(key, slice) else np.max(key, initial=-1)
        if last >= len(self):
            raise IndexError(f"Row {last} is beyond the {len(self)} rows of {self.data.name}")
        if isinstance(key, slice):
            first, stop, step = key.indices(len(self))
            rows = self.data[self.start + first : self.start + stop : step]
        elif np.ndim(key) == 0:
            rows = self.data[range(self.start, self.end)[key]]
        else:  # HDF5 reads rows only in increasing order
            wanted, order = np.unique(np.where(np.less(key, 0), self.end, self.start) + key, return_inverse=True)
            rows = self.data[wanted.tolist()][order]
        return rows if self.normalizer is None else self.normalizer(rows)

    shape = property(lambda self: (len(self), *self.data.shape[1:]))
    dtype = property(lambda self: self.data.dtype)
    ndim = property(lambda self: self.data.ndim)
    size = property(lambda self: math.prod(self.shape))
