"""`tf.estimator.inputs`: input functions over arrays. Batches run on from one epoch into the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.data import Dataset
from graphjit.graph import as_dtype, string


def _check_shuffle(shuffle: Any) -> None:
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be given as True or False, not {shuffle!r}")


def _batches(columns: list[Any], batch_size: int, epochs: int | None, shuffle: bool) -> list[Any]:
    """The next batch of each column."""
    arrays = tuple(map(np.asarray, columns))
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) != 1:
        raise ValueError(f"All arrays in x and y must have the same length, but have the lengths {lengths}")

    def rows(*tensors: Any) -> Dataset:
        epoch = Dataset.from_tensor_slices(tensors)
        epoch = epoch.shuffle(max(lengths[0], 1)) if shuffle else epoch
        return epoch.repeat(epochs).batch(batch_size, drop_remainder=epochs is None)

    # The arrays are handed over once, at run time. As constants they would be in every graph file that is written.
    dtypes = tuple(string if array.dtype.kind in "OSU" else as_dtype(array.dtype) for array in arrays)
    whole = Dataset.from_generator(lambda: iter([arrays]), dtypes, tuple(array.shape for array in arrays))
    return list(whole.flat_map(rows).make_one_shot_iterator().get_next())


def numpy_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, shuffle: bool | None = None,
    queue_capacity: int = 1000, num_threads: int = 1,
) -> Callable[[], Any]:  # fmt: skip
    """`x` and `y` are each an array or a dict of arrays. With `num_epochs=None` the batches never end."""
    _check_shuffle(shuffle)

    def input_fn() -> Any:
        if not isinstance(x, dict | np.ndarray):
            raise TypeError(f"x must be a dict or an array, not {type(x).__name__}")
        parts = [x] if y is None else [x, y]
        groups = [list(part.values()) if isinstance(part, dict) else [part] for part in parts]
        if not all(groups):
            raise ValueError("Neither x nor y can be an empty dict")
        if isinstance(x, dict) and isinstance(y, dict) and x.keys() & y.keys():
            raise ValueError(f"x and y have the same keys {sorted(x.keys() & y.keys())}")
        batches = iter(_batches([array for group in groups for array in group], batch_size, num_epochs, bool(shuffle)))
        packed = [{key: next(batches) for key in part} if isinstance(part, dict) else next(batches) for part in parts]
        return packed[0] if y is None else tuple(packed)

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
    if len(tables) == 2 and isinstance(tables[1], dict):  # its names may be those of x's columns
        labels = {("y", name): column for name, column in tables[1].items()}
        keyed = numpy_input_fn(tables[0], labels, batch_size, num_epochs, shuffle)

        def input_fn() -> Any:
            features, targets = keyed()
            return features, {name: batch for (_, name), batch in targets.items()}

        return input_fn
    return numpy_input_fn(tables[0], tables[1] if tables[1:] else None, batch_size, num_epochs, shuffle)
