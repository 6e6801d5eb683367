"""`tf.keras.datasets.cifar10` and `cifar100`: 60,000 colour images of 32 by 32, as uint8 arrays."""

from __future__ import annotations

import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from graphjit.formats import pickles
from graphjit.formats.limits import most_inflated
from graphjit.library.keras import backend
from graphjit.library.keras.datasets import download
from graphjit.library.keras.datasets.idx import Split

ORIGIN = "https://www.cs.toronto.edu/~kriz/"


def _parse_batch(data: bytes, label_key: str) -> Split:
    batch = pickles.read(data, "bytes")
    items = batch.items() if isinstance(batch, dict) else ()
    entries = {key if isinstance(key, str) else pickles.as_bytes(key).decode(): value for key, value in items}
    if not {"data", label_key} <= entries.keys():
        raise ValueError(f"it is not a pickled dict of data and {label_key}")
    images, labels = pickles.as_array(entries["data"]), entries[label_key]
    labels = np.array(labels) if isinstance(labels, list) else pickles.as_array(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or images.shape != (len(labels), 3072) or images.dtype != "u1":
        raise ValueError("it does not hold a label and 3,072 bytes for each image")
    return images.reshape(-1, 3, 32, 32), labels


def load_batch(fpath: Any, label_key: str = "labels") -> tuple[np.ndarray, list[int]]:
    try:
        images, labels = _parse_batch(Path(fpath).read_bytes(), label_key)
    except ValueError as error:
        raise ValueError(f"{fpath} is damaged: {error}") from None
    return images, labels.tolist()


def _batches(folder: str, archive: str, names: Sequence[str], label_key: str) -> list[Any]:
    """From the folder that TensorFlow unpacks, if that is there. Otherwise from the archive, which stays packed."""
    home = download.keras_folder()
    if all((home / folder / name).exists() for name in names):
        return [load_batch(home / folder / name, label_key) for name in names]

    def parse(file: BinaryIO) -> list[Split]:
        most, found = most_inflated(file.seek(0, 2)), {}
        file.seek(0)
        try:
            with tarfile.open(fileobj=file) as packed:
                for member in packed:
                    name = Path(member.name).name
                    if name in names and member.isfile() and (content := packed.extractfile(member)):
                        found[name] = _parse_batch(content.read(most), label_key)
            return [found[name] for name in names]
        except (tarfile.TarError, zlib.error, EOFError, KeyError, OSError) as error:
            raise ValueError(f"it is not a whole archive of {', '.join(names)} ({error})") from None

    return download.load(home / f"{folder}.tar.gz", ORIGIN + archive, parse)


def _as_split(batches: Sequence[Any], label_dtype: Any = np.int64) -> Split:
    images, labels = (np.concatenate(parts) for parts in zip(*batches))
    is_last = backend.image_data_format() == "channels_last"
    return np.ascontiguousarray(images.transpose(0, 2, 3, 1)) if is_last else images, labels.astype(label_dtype)[
        :, None
    ]


def load_cifar10() -> tuple[Split, Split]:
    """As in TensorFlow, the labels for training are uint8, and those for testing int64."""
    names = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    *train, test = _batches("cifar-10-batches-py", "cifar-10-python.tar.gz", names, "labels")
    return _as_split(train, np.uint8), _as_split([test])


def load_cifar100(label_mode: str = "fine") -> tuple[Split, Split]:
    """The labels are of 100 classes, or with "coarse" of 20."""
    if label_mode not in ("fine", "coarse"):
        raise ValueError(f"`label_mode` must be 'fine' or 'coarse', not {label_mode!r}")
    train, test = _batches("cifar-100-python", "cifar-100-python.tar.gz", ["train", "test"], f"{label_mode}_labels")
    return _as_split([train]), _as_split([test])
