"""Makes an input function of the `x` and `y` that `fit`, `evaluate` and `predict` are given."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphjit.graph import Graph, TensorShape, as_dtype, is_tensor, string
from graphjit.library.contrib.layers.feature_column_ops import infer_real_valued_columns
from graphjit.library.data.dataset import Dataset
from graphjit.library.estimator import inputs
from graphjit.util import nest

_SEED = 42  # TensorFlow's, which makes the batches the same


def _arrays(data: Any, is_label: bool) -> Any:
    """Features have at least two axes. Labels lose a second axis of size 1."""
    if isinstance(data, dict):
        return {key: _arrays(value, is_label) for key, value in data.items()}
    if is_tensor(data) or isinstance(data, Iterator):
        raise ValueError(f"x and y must be arrays, not {type(data).__name__}; give an input_fn")
    array = np.asarray(data)
    if is_label:
        return array[:, 0] if array.shape[1:2] == (1,) else array
    return array[:, None] if array.ndim == 1 else array


def input_fn_for(x: Any, y: Any, batch_size: int | None, training: bool) -> Callable[[], Any]:
    """One pass in order, or for training endless shuffled ones. Without a `batch_size`, a batch is all the data."""
    data = _arrays(x, False) if y is None else (_arrays(x, False), _arrays(y, True))
    if len(counts := {len(array) for array in nest.flatten(data)}) != 1 or not (count := min(counts)):
        raise ValueError(f"x and y must have one length, which is not 0, but have {sorted(counts)}")
    if batch_size is not None and batch_size <= 0:
        raise ValueError(f"batch_size must be positive or None, not {batch_size}")

    def batches() -> Iterator[Any]:
        random, size = np.random.RandomState(_SEED), batch_size or count
        for order in (random.permutation(count) for _ in itertools.count()) if training else [np.arange(count)]:
            for start in range(0, count, size):
                yield nest.map_structure(lambda array, rows=order[start : start + size]: array[rows], data)

    dtypes = nest.map_structure(lambda array: string if array.dtype.kind in "OSU" else as_dtype(array.dtype), data)
    shapes = nest.map_structure(lambda array: TensorShape([None, *array.shape[1:]]), data)
    return lambda: Dataset.from_generator(batches, dtypes, shapes).make_one_shot_iterator().get_next()


def numpy_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, shuffle: bool = True,
    queue_capacity: int = 1000, num_threads: int = 1,
) -> Callable[[], Any]:  # fmt: skip
    """That of `tf.estimator.inputs`, but it shuffles by default."""
    return inputs.numpy_input_fn(x, y, batch_size, num_epochs, shuffle, queue_capacity, num_threads)


def pandas_input_fn(
    x: Any, y: Any = None, batch_size: int = 128, num_epochs: int | None = 1, shuffle: bool = True,
    queue_capacity: int = 1000, num_threads: int = 1, target_column: str = "target",
) -> Callable[[], Any]:  # fmt: skip
    """That of `tf.estimator.inputs`, but it shuffles by default."""
    return inputs.pandas_input_fn(x, y, batch_size, num_epochs, shuffle, queue_capacity, num_threads, target_column)


def infer_real_valued_columns_from_input_fn(input_fn: Callable[[], Any]) -> list[Any]:
    with Graph().as_default():
        return infer_real_valued_columns(input_fn()[0])


def infer_real_valued_columns_from_input(x: Any) -> list[Any]:
    with Graph().as_default():
        return infer_real_valued_columns(input_fn_for(x, None, None, False)())
