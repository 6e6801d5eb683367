"""The tutorials' MNIST loader. Given the same seeds, it yields the batches that TensorFlow's does.

That takes the same use of NumPy's global generator: making a DataSet reseeds it, and each epoch draws one permutation.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from graphjit.graph import dtypes
from graphjit.library.keras.datasets import idx
from graphjit.ops.random.seeds import get_seed

DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


class DataSet:
    """Images and labels, served in batches. As float32, pixels are scaled from 0..255 to 0..1."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        from_graph, from_argument = get_seed(seed)
        np.random.seed(from_graph if seed is None else from_argument)
        dtype = dtypes.as_dtype(dtype).base_dtype
        if dtype not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"MNIST images come as uint8 or float32, not as {dtype.name}")
        if not fake_data:
            # TensorFlow's loader raises AssertionError for both.
            if len(images) != len(labels):
                raise AssertionError(f"There are {len(images)} images, but {len(labels)} labels")
            if reshape:
                if images.shape[3:] != (1,):
                    raise AssertionError(f"reshape=True needs the shape [count, rows, columns, 1], not {images.shape}")
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if dtype == dtypes.float32:
                images = images.astype(np.float32)
                images *= np.float32(1 / 255)
        self.one_hot = one_hot
        # Programs reach for these private names, for instance to cut the set down.
        self._images, self._labels = images, labels
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    @property
    def images(self) -> Any:
        return self._images

    @property
    def labels(self) -> Any:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self.images[order], self.labels[order]

    def _take(self, count: int) -> tuple[Any, Any]:
        """The next `count` examples, or as many as this epoch has left."""
        rows = slice(self._index_in_epoch, min(self._index_in_epoch + count, self._num_examples))
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next (images, labels). A batch that reaches the end of an epoch is filled from the next one."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and self._epochs_completed == self._index_in_epoch == 0:
            self._shuffle()
        images, labels = self._take(batch_size)
        shortfall = self._index_in_epoch - self._num_examples
        if shortfall <= 0:
            return images, labels
        self._epochs_completed, self._index_in_epoch = self._epochs_completed + 1, 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(shortfall)
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])


class Datasets(NamedTuple):
    train: DataSet
    validation: DataSet
    test: DataSet


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    """A float64 row for each label."""
    labels = labels_dense.ravel()
    if labels.size and not 0 <= labels.min() <= labels.max() < num_classes:
        raise ValueError(f"The labels span {labels.min()}..{labels.max()}, but there are {num_classes} classes")
    rows = np.zeros((len(labels), num_classes))
    rows[np.arange(len(labels)), labels] = 1
    return rows


def _announce(path: object) -> None:
    print("Extracting", path)


def _extract(file: BinaryIO, parse: Callable[[BinaryIO], np.ndarray]) -> np.ndarray:
    name = getattr(file, "name", file)
    _announce(name)
    try:
        return parse(file)
    except ValueError as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def extract_images(f: BinaryIO) -> np.ndarray:
    """The images of an open file, as uint8 of shape [count, rows, columns, 1]."""
    return _extract(f, idx.parse_images)[..., None]


def extract_labels(f: BinaryIO, one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    labels = _extract(f, idx.parse_labels)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = dtypes.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> Datasets:
    """Loads the four files in `train_dir`, downloading those it lacks. Validation takes the first training rows."""
    if fake_data:
        return Datasets(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in Datasets._fields))

    def announce(path: Path) -> None:
        _announce(os.path.join(train_dir, path.name))  # as the caller spelled it

    (images, labels), test = idx.load_splits(Path(train_dir), source_url or DEFAULT_SOURCE_URL, announce)
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be in 0..{len(images)}, not {validation_size}")

    def data_set(images: np.ndarray, labels: np.ndarray) -> DataSet:
        labels = dense_to_one_hot(labels, 10) if one_hot else labels
        return DataSet(images[..., None], labels, False, one_hot, dtype, reshape, seed)

    train, validation = slice(validation_size, None), slice(validation_size)
    return Datasets(
        data_set(images[train], labels[train]), data_set(images[validation], labels[validation]), data_set(*test)
    )


def load_mnist(train_dir: str = "MNIST-data") -> Datasets:
    return read_data_sets(train_dir)
