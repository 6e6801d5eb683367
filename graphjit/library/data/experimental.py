"""`tf.data.experimental` and `tf.contrib.data`. Most of their functions give a transformation for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import (
    Tensor,
    TensorShape,
    build,
    constant,
    constant_value_as_shape,
    convert_to_tensor,
    dtypes,
    int32,
    int64,
    name_scope,
    string,
)
from graphjit.library.data import structure, tracing
from graphjit.library.data.arguments import as_count, as_flag, as_seeds, as_sizes, batch_size_if_fixed
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.nest import flatten, flatten_like, pack
from graphjit.library.data.structure import SparseTensorStructure, TensorStructure
from graphjit.ops import array, math
from graphjit.ops.data.background import AUTOTUNE as AUTOTUNE

Transformation = Callable[[Dataset], Dataset]
INFINITE_CARDINALITY, UNKNOWN_CARDINALITY = -1, -2


def cardinality(dataset: Dataset) -> Tensor:
    """The number of elements, or one of the two constants above. No element is computed."""
    return build("ExperimentalDatasetCardinality", dataset._variant_tensor)


def get_single_element(dataset: Dataset) -> Any:
    """The tensors of the dataset's only element, with no iterator. It is computed anew in each run."""
    if not isinstance(dataset, Dataset):
        raise TypeError(f"`dataset` must be a `tf.data.Dataset` object, not {type(dataset).__name__}")
    tensors = build("DatasetToSingleElement", dataset._variant_tensor, **structure.flat_structure(dataset))
    return structure.element_of(dataset._structure, tensors)


def reduce_dataset(dataset: Dataset, reducer: Any) -> Any:
    """The last state of a Reducer over all elements. As in TensorFlow, its `finalize_func` is not applied."""
    if not isinstance(dataset, Dataset):
        raise TypeError(f"`dataset` must be a `tf.data.Dataset` object, not {type(dataset).__name__}")
    return dataset.reduce(reducer.init_func(constant(0, int64)), reducer.reduce_func)


def Counter(start: Any = 0, step: Any = 1, dtype: Any = int64) -> Dataset:
    """`start`, `start + step` and so on, without end."""
    with name_scope("counter"):
        first, stride = convert_to_tensor(start, dtype, "start"), convert_to_tensor(step, dtype, "step")
        return Dataset.from_tensors(0).repeat().apply(scan(first, lambda state, _: (state + stride, state)))


def scan(initial_state: Any, scan_func: Callable[[Any, Any], tuple[Any, Any]]) -> Transformation:
    """`scan_func(state, element)` gives the next state, and the element to put out."""

    def next_state(specs: Any) -> Any:
        if not isinstance(specs, tuple) or len(specs) != 2:
            raise TypeError("The scan function must return a pair comprising the new state and the output value.")
        return specs[0]

    def apply(dataset: Dataset) -> Dataset:
        with name_scope("initial_state"):
            state, leaves = structure.convert(initial_state)
        traced, _ = tracing.trace_with_state(scan_func, "scan", state, dataset._structure, dataset._graph, next_state)
        inputs = structure.boxed(leaves), traced.captured
        attrs = {"f": traced.function, "preserve_cardinality": True}
        return dataset._then("ExperimentalScanDataset", *inputs, specs=traced.specs[1], **attrs)

    return apply


def take_while(predicate: Callable[..., Any]) -> Transformation:
    """Ends before the first element for which the function gives false."""

    def apply(dataset: Dataset) -> Dataset:
        function, captured, _ = dataset._trace(predicate, "take_while", tracing.as_scalar(dtypes.bool, "predicate"))
        return dataset._then("ExperimentalTakeWhileDataset", captured, predicate=function)

    return apply


def unique() -> Transformation:
    """Leaves out each element that has come before."""

    def apply(dataset: Dataset) -> Dataset:
        if not isinstance(spec := dataset._structure, TensorStructure) or spec.dtype not in (int32, int64, string):
            raise TypeError(f"unique() takes elements of a single int32, int64 or string component, unlike {dataset!r}")
        return dataset._then("ExperimentalUniqueDataset")

    return apply


def sleep(sleep_microseconds: Any) -> Transformation:
    """Pauses before each element."""
    return lambda dataset: dataset._then("ExperimentalSleepDataset", sleep_microseconds)


def ignore_errors() -> Transformation:
    """Leaves out the elements that fail."""
    return lambda dataset: dataset._then("ExperimentalIgnoreErrorsDataset")


def enumerate_dataset(start: Any = 0) -> Transformation:
    return lambda dataset: dataset.enumerate(start)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    def apply(dataset: Dataset) -> Dataset:
        size, times = as_count(buffer_size, "buffer_size"), as_count(-1 if count is None else count, "count")
        return dataset._then("ShuffleAndRepeatDataset", size, *as_seeds(seed), times)

    return apply


def assert_element_shape(expected_shapes: Any) -> Transformation:
    """Gives the elements these static shapes, and fails each element that does not have them."""

    def apply(dataset: Dataset) -> Dataset:
        specs = flatten(dataset._structure)
        shapes = list(map(TensorShape, flatten_like(dataset._structure, expected_shapes)))
        merged = [spec.with_shape(spec.shape.merge_with(shape)) for spec, shape in zip(specs, shapes)]

        def checked(*element: Any) -> Any:
            pairs = zip(flatten(element), shapes)
            return tuple(array.ensure_shape(x, shape) if isinstance(x, Tensor) else x for x, shape in pairs)

        result = dataset.map(checked)
        return Dataset(result._variant_tensor, pack(dataset._structure, merged), [result])

    return apply


# Batches


def unbatch() -> Transformation:
    """Splits each element along its first axis."""

    def split_sparse(*element: Any) -> Any:
        return tuple(structure.boxed(flatten(element), "SerializeManySparse"))

    def apply(dataset: Dataset) -> Dataset:
        specs = structure.unbatched(dataset._structure)
        return dataset.map(split_sparse)._then("ExperimentalUnbatchDataset", specs=specs)

    return apply


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError("Give num_parallel_batches or num_parallel_calls, and not both")

    def apply(dataset: Dataset) -> Dataset:
        function, captured, specs = dataset._trace(map_func, "map", tracing.as_element)
        calls = AUTOTUNE if num_parallel_calls is None else num_parallel_calls
        calls = math.cast(calls, int64) if isinstance(calls, Tensor) else calls
        size, calls = as_count(batch_size, "batch_size"), as_count(calls, "num_parallel_calls")
        drop = as_flag(drop_remainder, "drop_remainder")
        specs = structure.batched(specs, batch_size_if_fixed(size, drop))
        return dataset._then("ExperimentalMapAndBatchDataset", captured, size, calls, drop, f=function, specs=specs)

    return apply


def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(batch_size: Any, padded_shapes: Any, padding_values: Any = None) -> Transformation:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


def dense_to_sparse_batch(batch_size: Any, row_shape: Any) -> Transformation:
    """Batches tensors of different shapes into a SparseTensor. None or -1 in `row_shape` means the batch's largest."""

    def apply(dataset: Dataset) -> Dataset:
        if not isinstance(dataset._structure, TensorStructure):
            raise TypeError(f"dense_to_sparse_batch takes elements of a single component, unlike {dataset!r}")
        sizes = as_sizes(row_shape)
        spec = SparseTensorStructure(
            dataset._structure.dtype, TensorShape([None]).concatenate(constant_value_as_shape(sizes))
        )
        inputs = as_count(batch_size, "batch_size"), sizes
        return dataset._then("ExperimentalDenseToSparseBatchDataset", *inputs, specs=spec)

    return apply


def sliding_window_batch(
    window_size: Any, stride: Any = None, window_shift: Any = None, window_stride: Any = 1
) -> Transformation:
    """Whole windows as batches. `stride` is the older name of `window_shift`."""
    if stride is not None and window_shift is not None:
        raise ValueError("Cannot specify both `stride` and `window_shift`")
    shift = next((x for x in (stride, window_shift) if x is not None), 1)

    def apply(dataset: Dataset) -> Dataset:
        counts = map(as_count, (window_size, shift, window_stride), ("window_size", "window_shift", "window_stride"))
        specs = structure.batched(dataset._structure, None)
        return dataset._then("ExperimentalSlidingWindowDataset", *counts, specs=specs)

    return apply


# Threads and devices


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """`interleave` on threads, with other turns for the last datasets. `sloppy` allows any order, and so this one."""

    def apply(dataset: Dataset) -> Dataset:
        function, captured, specs = dataset._trace(map_func, "interleave", tracing.as_dataset)
        lengths = as_count(cycle_length, "cycle_length"), as_count(block_length, "block_length")
        outputs = 2 * block_length if buffer_output_elements is None else buffer_output_elements
        sources = 2 * cycle_length if prefetch_input_elements is None else prefetch_input_elements
        inputs = [captured, *lengths, as_flag(sloppy, "sloppy")]
        inputs += [as_count(outputs, "buffer_output_elements"), as_count(sources, "prefetch_input_elements")]
        return dataset._then("ExperimentalParallelInterleaveDataset", *inputs, f=function, specs=specs)

    return apply


def sloppy_interleave(map_func: Callable[..., Dataset], cycle_length: Any, block_length: Any = 1) -> Transformation:
    return parallel_interleave(map_func, cycle_length, block_length, sloppy=True)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """Leaves the dataset as it is: a step takes its elements to whichever device it runs on."""
    return lambda dataset: dataset


def prefetch_to_device(device: str, buffer_size: Any = None) -> Transformation:
    return lambda dataset: dataset.prefetch(buffer_size)


class PrivateThreadPool:
    """Has no effect: a pipeline starts the threads that it needs."""

    def __init__(self, num_threads: int, display_name: str | None = None, max_intra_op_parallelism: int = 1) -> None:
        self.num_threads = num_threads


def override_threadpool(dataset: Dataset, thread_pool: PrivateThreadPool) -> Dataset:
    return dataset._then("ExperimentalPrivateThreadPoolDataset", as_count(thread_pool.num_threads, "num_threads"))
