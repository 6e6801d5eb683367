"""`tf.data.experimental`. Most of its functions give a transformation for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.library.data import dataset as _dataset
from graphjit.library.data.dataset import Dataset
from graphjit.ops.data.background import AUTOTUNE as AUTOTUNE

_Transformation = Callable[[Dataset], Dataset]


def unbatch() -> _Transformation:
    """Splits each element along its first axis."""
    return _dataset.unbatch


def ignore_errors() -> _Transformation:
    """Leaves out the elements that fail."""
    return lambda dataset: dataset._then("ExperimentalIgnoreErrorsDataset")


def enumerate_dataset(start: Any = 0) -> _Transformation:
    return lambda dataset: dataset.enumerate(start)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> _Transformation:
    return lambda dataset: _dataset.shuffle_and_repeat(dataset, buffer_size, count, seed)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> _Transformation:
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError("Give num_parallel_batches or num_parallel_calls, and not both")
    calls = AUTOTUNE if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: _dataset.map_and_batch(dataset, map_func, batch_size, calls, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> _Transformation:
    """`interleave` on threads, with other turns for the last datasets. `sloppy` allows any order, and so this one."""
    settings = cycle_length, block_length, sloppy, buffer_output_elements, prefetch_input_elements
    return lambda dataset: _dataset.parallel_interleave(dataset, map_func, *settings)
