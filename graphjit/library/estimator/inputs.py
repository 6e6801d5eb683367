"""`tf.estimator.inputs`: input functions over arrays. Batches run on from one epoch into the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import as_dtype, string
from graphjit.library.data.dataset import Dataset


def _check_shuffle(shuffle: Any) -> None:
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be given as True or False, not {shuffle!r}")


def _batches(columns: list[Any], batch_size: int, epochs: int | None, shuffle: bool, readers: int) -> list[Any]:
    """The next batch of each column. Each of TensorFlow's readers goes through all the epochs."""
    arrays = tuple(map(np.asarray, columns))
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) != 1:
        raise ValueError(f"All arrays in x and y must have the same length, but have the lengths {lengths}")

    def rows(*tensors: Any) -> Dataset:
        epoch = Dataset.from_tensor_slices(tensors)
        epoch = epoch.shuffle(max(lengths[0], 1)) if shuffle else epoch
        return epoch.repeat(None if epochs is None else epochs * readers).batch(
            batch_size, drop_remainder=epochs is None
        )

    # The arrays are handed over once, at run time. As constants they would be in every graph file that is written.
    dtypes = tuple(string if array.dtype.kind in "OSU" else as_dtype(array.dtype) for array in arrays)
    whole = Dataset.from_generator(lambda: iter([arrays]), dtypes, tuple(array.shape for array in arrays))
    return list(whole.flat_map(rows).make_one_shot_iterator().get_next())


def _next_batch(parts: list[Any], batch_size: int, epochs: int | None, shuffle: bool, readers: int) -> Any:
    """Features, or features and labels. Each part is an array or a dict of them."""
    columns = [array for part in parts for array in (part.values() if isinstance(part, dict) else [part])]
    batches = iter(_batches(columns, batch_size, epochs, shuffle, readers))
    packed = [{key: next(batches) for key in part} if isinstance(part, dict) else next(batches) for part in parts]
    return tuple(packed) if packed[1:] else packed[0]


def numpy_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, shuffle: bool | None = None,
    queue_capacity: int = 1000, num_threads: int = 1,
) -> Callable[[], Any]:  # fmt: skip
    """`x` and `y` are each an array or a dict of arrays. With `num_epochs=None` the batches never end.

    A dict's keys come back sorted. There are `num_epochs` for each of `num_threads`.
    """
    _check_shuffle(shuffle)

    def input_fn() -> Any:
        if not isinstance(x, dict | np.ndarray):
            raise TypeError(f"x must be a dict or an array, not {type(x).__name__}")
        if isinstance(x, np.ndarray) and not x.size:
            raise ValueError("x cannot be an empty array")
        given = [x] if y is None else [x, y]
        parts = [{key: part[key] for key in sorted(part)} if isinstance(part, dict) else part for part in given]
        if any(isinstance(part, dict) and not part for part in parts):
            raise ValueError("Neither x nor y can be an empty dict")
        if isinstance(x, dict) and isinstance(y, dict) and x.keys() & y.keys():
            raise ValueError(f"x and y have the same keys {sorted(x.keys() & y.keys())}")
        return _next_batch(parts, batch_size, num_epochs, bool(shuffle), num_threads)

    return input_fn


def pandas_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, shuffle: bool | None = None,
    queue_capacity: int = 1000, num_threads: int = 1, target_column: str = "target",
) -> Callable[[], Any]:  # fmt: skip
    """`x` is a DataFrame, and `y` a Series or a DataFrame. A DataFrame's batches are dicts of its columns."""
    _check_shuffle(shuffle)
    if y is not None and target_column in x:
        raise ValueError(f"x has a column named '{target_column}' already; choose another target_column")
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("x and y must have the same index")
    tables = [
        {name: np.array(part[name]) for name in part.columns} if hasattr(part, "columns") else np.array(part)
        for part in ([x] if y is None else [x, y])
    ]
    return lambda: _next_batch(tables, batch_size, num_epochs, bool(shuffle), num_threads)
