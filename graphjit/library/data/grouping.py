"""The transformations that group elements by a key: windows, reducers, and buckets of sequences of like length."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphjit.graph import SCALAR, Tensor, TensorShape, constant, control_dependencies, int32, int64, name_scope
from graphjit.library.data import tracing
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.experimental import Transformation
from graphjit.library.data.nest import flatten_like, pack
from graphjit.library.data.structure import TensorStructure
from graphjit.ops import array, math
from graphjit.ops.control import assert_less

_KEY = TensorStructure(int64, SCALAR)


class Reducer(NamedTuple):
    """`init_func(key)` gives a state, `reduce_func(state, element)` the next, and `finalize_func(state)` the result."""

    init_func: Callable[..., Any]
    reduce_func: Callable[..., Any]
    finalize_func: Callable[..., Any]


def _grouped(dataset: Dataset, op_type: str, specs: Any, **functions: tracing.Traced) -> Dataset:
    attrs = {name: traced.function for name, traced in functions.items()}
    return dataset._then(op_type, *[traced.captured for traced in functions.values()], specs=specs, **attrs)


def group_by_reducer(key_func: Callable[..., Any], reducer: Reducer) -> Transformation:
    """One element for each int64 key, in the order of the keys, once the whole input has been read."""

    def apply(dataset: Dataset) -> Dataset:
        name, graph = "group_by_reducer", dataset._graph
        key = dataset._trace(key_func, name, tracing.as_scalar(int64, "key_func"))
        start = tracing.trace(reducer.init_func, name, _KEY, graph, tracing.as_element)
        step, state = tracing.trace_with_state(reducer.reduce_func, name, start.specs, dataset._structure, graph)
        end = tracing.trace(reducer.finalize_func, name, state, graph, tracing.as_element)
        functions = {"key_func": key, "init_func": start, "reduce_func": step, "finalize_func": end}
        return _grouped(dataset, "ExperimentalGroupByReducerDataset", end.specs, **functions)

    return apply


def group_by_window(
    key_func: Callable[..., Any],
    reduce_func: Callable[[Tensor, Dataset], Dataset],
    window_size: Any = None,
    window_size_func: Callable[[Tensor], Any] | None = None,
) -> Transformation:
    """Collects elements by their int64 key. `reduce_func(key, window)` gives the dataset that each window becomes."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Must pass either window_size or window_size_func.")

    def apply(dataset: Dataset) -> Dataset:
        name, graph = "group_by_window", dataset._graph
        key = dataset._trace(key_func, name, tracing.as_scalar(int64, "key_func", converts=True))
        finish: tracing.Finish = functools.partial(tracing.as_dataset, role="reduce_func")
        reduce = tracing.trace(reduce_func, name, (_KEY, dataset._spec()), graph, finish)
        finish = tracing.as_scalar(int64, "window_size_func", converts=True)
        size = tracing.trace(window_size_func or (lambda key: window_size), name, _KEY, graph, finish)
        functions = {"key_func": key, "reduce_func": reduce, "window_size_func": size}
        return _grouped(dataset, "ExperimentalGroupByWindowDataset", reduce.specs, **functions)

    return apply


def bucket_by_sequence_length(
    element_length_func: Callable[..., Any],
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: Any = False,
) -> Transformation:
    """Padded batches of elements whose lengths lie between the same two boundaries. A boundary starts its bucket."""
    boundaries = list(bucket_boundaries)
    if len(bucket_batch_sizes) != len(boundaries) + 1:
        raise ValueError("len(bucket_batch_sizes) must equal len(bucket_boundaries) + 1")
    with name_scope("bucket_by_seq_length"):
        batch_sizes = constant(bucket_batch_sizes, int64)

    def bucket_of(*element: Any) -> Tensor:
        """The first bucket whose upper boundary is above the length."""
        length = math.reduce_max(element_length_func(*element))
        fits = math.less(length, constant([*boundaries, int32.max], length.dtype))
        return math.argmax(math.cast(fits, int32), 0)

    def size_of(bucket: Tensor) -> Tensor:
        return array.gather(batch_sizes, bucket)

    def batch(bucket: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(size_of(bucket), drop_remainder)
        longest = None
        if pad_to_bucket_boundary:
            cause = "When pad_to_bucket_boundary=True, elements must have length < max(bucket_boundaries)."
            with control_dependencies([assert_less(bucket, constant(len(boundaries), int64), message=cause)]):
                longest = array.gather(constant(boundaries, int64), bucket) - 1
        given = flatten_like(window._structure, window.output_shapes if padded_shapes is None else padded_shapes)
        shapes = [[longest if size is None else size for size in TensorShape(x).as_list()] for x in given]
        return window.padded_batch(size_of(bucket), pack(window._structure, shapes), padding_values, drop_remainder)

    return group_by_window(bucket_of, batch, window_size_func=size_of)
