"""`tf.data.Dataset`. Each method adds TensorFlow's op to the graph, and works out the static structure of the result.

The ops and their constants are made in TensorFlow's order and number, since graph-seeded random ops depend on that.
"""

from __future__ import annotations

import builtins
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from graphjit.graph import (
    SCALAR,
    Tensor,
    TensorShape,
    build,
    constant,
    constant_value_as_shape,
    convert_to_tensor,
    dtypes,
    graph_of,
    int32,
    int64,
    name_scope,
    static_value,
    string,
)
from graphjit.library.data import structure
from graphjit.library.data.file_names import as_file_names
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.structure import HasElements, Spec, flatten, flatten_like, pack
from graphjit.ops import array, math, random
from graphjit.ops.data.functions import Function, FunctionGraph

_LARGEST_SEED = 2**31 - 1
# What TensorFlow 1.14 applies by default. The first two decide which elements an error costs, and a shuffle's order.
_OPTIMIZATIONS = ["map_and_batch_fusion", "shuffle_and_repeat_fusion", "noop_elimination"]


def _count(value: Any, name: str) -> Tensor:
    return convert_to_tensor(value, int64, name)


def _seeds(seed: Any) -> tuple[Tensor, Tensor]:
    if isinstance(seed, Tensor):
        first, second = random.get_seed(0)[0], seed % _LARGEST_SEED
    else:
        first, second = random.get_seed(seed)  # type: ignore[assignment]
    if first is None:
        return _count(0, "seed"), _count(0, "seed2")
    head = _count(first, "seed")
    with name_scope("seed2") as scope:  # two zeros would ask for a random order
        tail = convert_to_tensor(second, int64)
        unseeded = math.logical_and(math.equal(head, 0), math.equal(tail, 0))
        return head, array.where(unseeded, constant(_LARGEST_SEED, int64), tail, scope)


def _as_padded_shape(shape: Any, spec: Spec) -> Tensor:
    if isinstance(shape, Tensor):
        sizes = math.cast(shape, int64) if shape.dtype is int32 else convert_to_tensor(shape, int64)
    elif isinstance(shape, list | tuple) and any(isinstance(size, Tensor) for size in shape):
        sizes = array.stack([math.cast(-1 if size is None else size, int64) for size in shape])
    else:
        known = shape if isinstance(shape, TensorShape) else np.ravel(np.array(shape, object))
        if shape is None or isinstance(known, TensorShape) and known.rank is None:
            raise ValueError("A padded shape needs a known rank; use None for a size that is not known")
        listed = known.as_list() if isinstance(known, TensorShape) else [getattr(x, "value", x) for x in known]
        sizes = constant([-1 if size is None else size for size in listed], int64)
    wanted, given = constant_value_as_shape(sizes), spec.shape
    if None not in (wanted.rank, given.rank):
        pairs = builtins.zip(wanted.as_list(), given.as_list())
        if wanted.rank != given.rank or any(None not in pair and pair[0] < pair[1] for pair in pairs):
            raise ValueError(f"A component of shape {given} cannot be padded to shape {wanted}")
    return sizes


def _as_padding(value: Any, spec: Spec) -> Tensor:
    padding = convert_to_tensor(value, name="padding_value")
    if not padding.shape.is_compatible_with(SCALAR):
        raise ValueError(f"A padding value must be a scalar, but has shape {padding.shape}")
    if padding.dtype.base_dtype is not spec.dtype:
        raise TypeError(f"A padding value is {padding.dtype.name}, but its component is {spec.dtype.name}")
    return padding


def _batch_size_if_fixed(batch_size: Tensor, drop_remainder: Tensor) -> list[int | None]:
    size = static_value(batch_size) if static_value(drop_remainder) else None
    return [int(size) if size is not None and size.ndim == 0 and size > 0 else None]


class Dataset(HasElements):
    """A sequence of elements of one structure. Start from a static method or a reader; methods give new datasets."""

    def __init__(self, variant_tensor: Tensor, element_structure: Any) -> None:
        self._variant_tensor, self._structure = variant_tensor, element_structure

    @staticmethod
    def _make(op_type: str, inputs: Sequence[Any], specs: Any, **attrs: Any) -> Dataset:
        return Dataset(build(op_type, *inputs, **structure.attrs_of(specs), **attrs), specs)

    def _then(self, op_type: str, *inputs: Any, specs: Any = None, **attrs: Any) -> Dataset:
        specs = self._structure if specs is None else specs
        return Dataset._make(op_type, [self._variant_tensor, *inputs], specs, **attrs)

    def __repr__(self) -> str:
        shapes = str(structure.map_leaves(str, self.output_shapes)).replace("'", "")
        types = str(structure.map_leaves(repr, self.output_types)).replace("'", "")
        return (
            f"<{'DatasetV1Adapter' if type(self) is Dataset else type(self).__name__} shapes: {shapes}, types: {types}>"
        )

    def __iter__(self) -> NoReturn:
        raise RuntimeError("A Dataset cannot be iterated over in Python; run the `get_next()` of one of its iterators")

    # Sources

    @staticmethod
    def _of_arrays(op_type: str, specs: Any, tensors: list[Tensor]) -> Dataset:
        return Dataset(build(op_type, tensors, output_shapes=structure.attrs_of(specs)["output_shapes"]), specs)

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        """One element."""
        specs, leaves = structure.convert(tensors)
        return Dataset._of_arrays("TensorDataset", specs, structure.boxed(leaves))

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        """An element for each position along the first axis, which must be of one size in all components."""
        with name_scope("tensors"):
            specs, leaves = structure.convert(tensors)
        return Dataset._of_arrays(
            "TensorSliceDataset", _unbatched(specs), structure.boxed(leaves, "SerializeManySparse")
        )

    @staticmethod
    def range(*args: Any) -> Dataset:
        """The int64 numbers of Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes one, two or three arguments, not {len(args)}")
        bounds = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        inputs = [_count(value, name) for value, name in builtins.zip(bounds, ("start", "stop", "step"))]
        return Dataset._make("RangeDataset", inputs, Spec(int64, SCALAR))

    @staticmethod
    def from_generator(
        generator: Callable[..., Any], output_types: Any, output_shapes: Any = None, args: Any = None
    ) -> Dataset:
        """The items of `generator(*args)`, which is called anew for each pass, with NumPy values for `args`."""
        if not callable(generator):
            raise TypeError(f"generator must be callable, not {type(generator).__name__}; pass the function, uncalled")
        specs = structure.declared(output_types, output_shapes)
        inputs = [convert_to_tensor(value, name=f"args_{number}") for number, value in enumerate(args or ())]
        attrs = {"generator": generator, "flatten": functools.partial(flatten_like, specs)}
        return Dataset.from_tensors(0).flat_map(lambda _: Dataset._make("GeneratorDataset", [inputs], specs, **attrs))

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        """Elements in the structure of `datasets`, until the shortest ends."""
        parts = flatten(datasets)
        if not parts or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError("Dataset.zip takes a tuple or a dictionary of Datasets; a list does not do")
        specs = pack(datasets, [part._structure for part in parts])
        return Dataset._make("ZipDataset", [[part._variant_tensor for part in parts]], specs)

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: Any = None) -> Dataset:
        """The names of the files that match a pattern, or any of several. They are shuffled unless told otherwise."""
        with name_scope("list_files"):
            handle = build("ExperimentalMatchingFilesDataset", as_file_names(file_pattern, "file_pattern"))
            dataset = Dataset(handle, Spec(string, SCALAR))
            return dataset.shuffle(int32.max, seed) if shuffle in (None, True) else dataset

    # Choosing and ordering

    def repeat(self, count: Any = None) -> Dataset:
        """All the elements `count` times; by default, or with -1, for ever."""
        return self._then("RepeatDataset", _count(-1 if count is None else count, "count"))

    def take(self, count: Any) -> Dataset:
        return self._then("TakeDataset", _count(count, "count"))

    def skip(self, count: Any) -> Dataset:
        return self._then("SkipDataset", _count(count, "count"))

    def shard(self, num_shards: Any, index: Any) -> Dataset:
        """Every `num_shards`-th element, from the one at `index` on."""
        return self._then("ShardDataset", _count(num_shards, "num_shards"), _count(index, "index"))

    def shuffle(self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool | None = None) -> Dataset:
        """Draws each element at random from the first `buffer_size` that are left."""
        inputs = _count(buffer_size, "buffer_size"), *_seeds(seed)
        return self._then("ShuffleDataset", *inputs, reshuffle_each_iteration=reshuffle_each_iteration)

    def concatenate(self, dataset: Dataset) -> Dataset:
        if not isinstance(dataset, Dataset):
            raise TypeError(f"Expected a Dataset to concatenate, but got {type(dataset).__name__}")
        try:
            pairs = self._paired_with(dataset)
        except ValueError as error:
            raise TypeError(f"Cannot concatenate these datasets. {error}") from None
        specs = [a.with_shape(a.shape.most_specific_compatible_shape(b.shape)) for a, b in pairs]
        return self._then("ConcatenateDataset", dataset._variant_tensor, specs=pack(self._structure, specs))

    def enumerate(self, start: Any = 0) -> Dataset:
        return Dataset.zip((Dataset.range(start, int64.max), self))

    def cache(self, filename: Any = "") -> Dataset:
        """Keeps the elements in memory, so that a `repeat` after it does not compute them again."""
        name = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        return self._then("CacheDataset", convert_to_tensor(name, string, "filename"))

    def prefetch(self, buffer_size: Any) -> Dataset:
        """Keeps up to `buffer_size` elements ready, on another thread."""
        return self._then("PrefetchDataset", _count(-1 if buffer_size is None else buffer_size, "buffer_size"))

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        dataset = transformation_func(self)
        if not isinstance(dataset, Dataset):
            raise TypeError(f"transformation_func must return a Dataset, not {type(dataset).__name__}")
        return dataset

    # Batches

    def batch(self, batch_size: Any, drop_remainder: Any = False) -> Dataset:
        """Stacks consecutive elements. The last batch may be short, unless it is dropped."""
        size, drop = _count(batch_size, "batch_size"), convert_to_tensor(drop_remainder, dtypes.bool, "drop_remainder")
        return self._then("BatchDatasetV2", size, drop, specs=_batched(self._structure, size, drop))

    def padded_batch(
        self, batch_size: Any, padded_shapes: Any, padding_values: Any = None, drop_remainder: Any = False
    ) -> Dataset:
        """Like `batch`, but pads each component to its padded shape, where None or -1 means the batch's largest."""
        specs, size = flatten(self._structure), _count(batch_size, "batch_size")
        if any(spec.is_sparse for spec in specs):
            raise TypeError("padded_batch cannot pad a SparseTensor; `batch` takes those of any shape")
        shapes = list(map(_as_padded_shape, flatten_like(self._structure, padded_shapes), specs))
        zeros = [b"" if spec.dtype is string else np.zeros((), spec.dtype.numpy) for spec in specs]
        values = zeros if padding_values is None else flatten_like(self._structure, padding_values)
        paddings = list(map(_as_padding, values, specs))
        drop = convert_to_tensor(drop_remainder, dtypes.bool, "drop_remainder")
        first = TensorShape(_batch_size_if_fixed(size, drop))
        results = [first.concatenate(constant_value_as_shape(shape)) for shape in shapes]
        handle = build(
            "PaddedBatchDatasetV2", self._variant_tensor, size, shapes, paddings, drop, output_shapes=results
        )
        return Dataset(handle, pack(self._structure, map(Spec.with_shape, specs, results)))

    # Functions

    def _trace(
        self, func: Any, name: str, finish: Callable[[Any], tuple[Any, Any]]
    ) -> tuple[Function, list[Tensor], Any]:
        """The function, its captured tensors, and the structure that `finish` gives along with the results."""
        if not callable(func):
            raise TypeError(f"Dataset.{name} needs a function, not {type(func).__name__}")
        graph, flat = (
            FunctionGraph(graph_of([self._variant_tensor]), f"Dataset_{name}"),
            structure.attrs_of(self._structure),
        )
        with graph.as_default():
            pairs = enumerate(builtins.zip(flat["output_types"], flat["output_shapes"]))
            parameters = [graph.parameter(dtype, shape, f"args_{number}") for number, (dtype, shape) in pairs]
            element = structure.element_of(self._structure, parameters)
            specs, results = finish(func(*element) if type(element) is tuple else func(element))
            results = graph.capture(results) if isinstance(results, Tensor) else list(map(graph.capture, results))
        return Function(graph.name, [*parameters, *graph.captures.values()], results), list(graph.captures), specs

    def map(self, map_func: Callable[..., Any], num_parallel_calls: Any = None) -> Dataset:
        """Applies a function of tensors to each element. A tuple's items are its arguments. The order stays."""
        function, captured, specs = self._trace(map_func, "map", _as_element)
        if num_parallel_calls is None:
            return self._then("MapDataset", captured, f=function, specs=specs)
        calls = convert_to_tensor(num_parallel_calls, int32, "num_parallel_calls")
        return self._then("ParallelMapDataset", captured, calls, f=function, specs=specs)

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """The elements for which a function of tensors gives true."""

        def finish(result: Any) -> tuple[None, list[Tensor]]:
            spec, leaves = structure.convert(result)
            if not isinstance(spec, Spec) or spec.dtype is not dtypes.bool or not spec.shape.is_compatible_with(SCALAR):
                raise ValueError(f"The predicate of Dataset.filter must return a boolean scalar, not {result!r}")
            return None, leaves

        function, captured, _ = self._trace(predicate, "filter", finish)
        return self._then("FilterDataset", captured, predicate=function)

    def flat_map(self, map_func: Callable[..., Dataset]) -> Dataset:
        """The elements of the datasets that a function gives for the elements, one dataset after another."""
        function, captured, specs = self._trace(map_func, "flat_map", _as_dataset)
        return self._then("FlatMapDataset", captured, f=function, specs=specs)

    def interleave(
        self, map_func: Callable[..., Dataset], cycle_length: Any, block_length: Any = 1, num_parallel_calls: Any = None
    ) -> Dataset:
        """Like `flat_map`, but `cycle_length` datasets are open at a time, and give `block_length` elements in turn."""
        function, captured, specs = self._trace(map_func, "interleave", _as_dataset)
        inputs = [captured, _count(cycle_length, "cycle_length"), _count(block_length, "block_length")]
        if num_parallel_calls is None:
            return self._then("InterleaveDataset", *inputs, f=function, specs=specs)
        inputs.append(_count(num_parallel_calls, "num_parallel_calls"))
        return self._then("ParallelInterleaveDatasetV2", *inputs, f=function, specs=specs)

    # Iterators

    def make_one_shot_iterator(self) -> Iterator:
        """An iterator that makes one pass, with no initializer. The dataset cannot use placeholders or variables."""
        factory = Function("Dataset_factory", (), self._variant_tensor)
        unfit = [op for op in factory.ops if op.definition.stateful or op.type == "Placeholder"]
        unfit += [op for x in factory.with_nested() for op in x.ops if op.type in ("VariableV2", "VarHandleOp")]
        if unfit:
            raise ValueError(
                f"A one-shot iterator cannot capture '{unfit[0].name}', of type {unfit[0].type}, whose value "
                "belongs to a run; use make_initializable_iterator()"
            )
        with graph_of([self._variant_tensor]).as_default():
            handle = build("OneShotIterator", dataset_factory=factory, **structure.attrs_of(self._structure))
        return Iterator(handle, None, self.output_types, self.output_shapes, self.output_classes)

    def make_initializable_iterator(self, shared_name: str | None = None) -> Iterator:
        """An iterator whose `initializer` starts a pass, with the values that it is fed."""
        with graph_of([self._variant_tensor]).as_default():
            tuned = self._then("OptimizeDataset", constant(_OPTIMIZATIONS, name="optimizations"))._then("ModelDataset")
            handle = build("IteratorV2", shared_name=shared_name, **structure.attrs_of(self._structure))
        initializer = build("MakeIterator", tuned._variant_tensor, handle)
        return Iterator(handle, initializer, self.output_types, self.output_shapes, self.output_classes)


def _as_element(result: Any) -> tuple[Any, list[Tensor]]:
    result = tuple(result) if isinstance(result, list) else result
    try:
        specs, leaves = structure.convert(result)
    except (TypeError, ValueError) as error:
        raise TypeError(f"The function of Dataset.map must return tensors, not {result!r}: {error}") from None
    return specs, structure.boxed(leaves)


def _as_dataset(result: Any) -> tuple[Any, Tensor]:
    if not isinstance(result, Dataset):
        raise TypeError(f"map_func must return a Dataset, not {result!r}")
    return result._structure, result._variant_tensor


def _batched(specs: Any, batch_size: Tensor, drop_remainder: Tensor) -> Any:
    first = TensorShape(_batch_size_if_fixed(batch_size, drop_remainder))
    return structure.map_leaves(lambda spec: spec.with_shape(first.concatenate(spec.shape)), specs)


def _unbatched(specs: Any) -> Any:
    shapes = [spec.shape for spec in flatten(specs)]
    if any(shape.rank == 0 for shape in shapes):
        raise ValueError("A scalar cannot be sliced: every component needs a rank of at least 1")
    if len({shape[0].value for shape in shapes} - {None}) > 1:
        raise ValueError(
            f"The components must agree in their first size, but have shapes {', '.join(map(str, shapes))}"
        )
    return structure.map_leaves(lambda spec: spec.with_shape(spec.shape[1:]), specs)


def unbatch(dataset: Dataset) -> Dataset:
    def split_sparse(*element: Any) -> Any:
        return tuple(structure.boxed(flatten(element), "SerializeManySparse"))

    specs = _unbatched(dataset._structure)
    return dataset.map(split_sparse)._then("ExperimentalUnbatchDataset", specs=specs)


def shuffle_and_repeat(dataset: Dataset, buffer_size: Any, count: Any, seed: Any) -> Dataset:
    size, times = _count(buffer_size, "buffer_size"), _count(-1 if count is None else count, "count")
    return dataset._then("ShuffleAndRepeatDataset", size, *_seeds(seed), times)


def map_and_batch(
    dataset: Dataset, map_func: Callable[..., Any], batch_size: Any, num_parallel_calls: Any, drop_remainder: Any
) -> Dataset:
    function, captured, specs = dataset._trace(map_func, "map", _as_element)
    if isinstance(num_parallel_calls, Tensor):
        num_parallel_calls = math.cast(num_parallel_calls, int64)
    size, calls = _count(batch_size, "batch_size"), _count(num_parallel_calls, "num_parallel_calls")
    drop = convert_to_tensor(drop_remainder, dtypes.bool, "drop_remainder")
    inputs = captured, size, calls, drop
    return dataset._then("ExperimentalMapAndBatchDataset", *inputs, f=function, specs=_batched(specs, size, drop))


def parallel_interleave(
    dataset: Dataset, map_func: Callable[..., Dataset], cycle_length: Any, block_length: Any, sloppy: Any,
    buffer_output_elements: Any, prefetch_input_elements: Any,
) -> Dataset:  # fmt: skip
    function, captured, specs = dataset._trace(map_func, "interleave", _as_dataset)
    lengths = _count(cycle_length, "cycle_length"), _count(block_length, "block_length")
    outputs = 2 * block_length if buffer_output_elements is None else buffer_output_elements
    sources = 2 * cycle_length if prefetch_input_elements is None else prefetch_input_elements
    inputs = [captured, *lengths, convert_to_tensor(sloppy, dtypes.bool, "sloppy")]
    inputs += [_count(outputs, "buffer_output_elements"), _count(sources, "prefetch_input_elements")]
    return dataset._then("ExperimentalParallelInterleaveDataset", *inputs, f=function, specs=specs)


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    return dataset.make_one_shot_iterator()


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    return dataset.make_initializable_iterator(shared_name)
