"""`tf.data.Dataset`. Each method adds TensorFlow's op to the graph, and works out the static structure of the result.

The ops and their constants are made in TensorFlow's order and number, since graph-seeded random ops depend on that.
"""

from __future__ import annotations

import builtins
import functools
import os
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from graphjit.graph import (
    SCALAR,
    Graph,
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
    string,
)
from graphjit.library.data import structure, tracing
from graphjit.library.data.arguments import (
    as_count,
    as_flag,
    as_padded_shape,
    as_padding,
    as_seeds,
    batch_size_if_fixed,
)
from graphjit.library.data.file_names import as_file_names
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.nest import flatten, flatten_like, pack
from graphjit.library.data.options import DEFAULT_OPTIMIZATIONS, Options
from graphjit.library.data.statistics import set_stats_aggregator
from graphjit.library.data.structure import Container, ContainerSpec, HasElements, Structure, TensorStructure
from graphjit.ops.data.functions import Function
from graphjit.ops.parsing import SparseTensor


def _components(output_types: Any, item: Any) -> list[Any]:
    try:
        return flatten_like(output_types, item)
    except (TypeError, ValueError):
        raise TypeError(f"The expected structure was {output_types}, but the element is {reprlib.repr(item)}") from None


class Dataset(HasElements, Container):
    """A sequence of elements of one structure. Start from a static method or a reader; methods give new datasets."""

    def __init__(self, variant_tensor: Tensor, element_structure: Any, sources: Sequence[Dataset] = ()) -> None:
        """It has the options of all the `sources`, from which it is made."""
        self._variant_tensor, self._structure, self._sources = variant_tensor, element_structure, sources
        given = [source._options for source in sources if source._options is not None]
        self._options: Options | None = functools.reduce(Options.merge, given) if given else None

    def _inputs(self) -> list[Dataset]:
        return list(self._sources)

    @property
    def _graph(self) -> Graph:
        return graph_of([self._variant_tensor])

    def _spec(self) -> DatasetStructure:
        return DatasetStructure(self._element_structure)

    def _become(self, other: Dataset) -> None:
        """For the `__init__` of a subclass."""
        Dataset.__init__(self, other._variant_tensor, other._structure, other._sources)
        self._options = other._options

    @staticmethod
    def _make(
        op_type: str, inputs: Sequence[Any], specs: Any, sources: Sequence[Dataset] = (), **attrs: Any
    ) -> Dataset:
        return Dataset(build(op_type, *inputs, **structure.attrs_of(specs), **attrs), specs, sources)

    def _then(self, op_type: str, *inputs: Any, specs: Any = None, **attrs: Any) -> Dataset:
        specs = self._structure if specs is None else specs
        return Dataset._make(op_type, [self._variant_tensor, *inputs], specs, [self], **attrs)

    def options(self) -> Options:
        return Options().merge(self._options or Options())

    def with_options(self, options: Options) -> Dataset:
        dataset = Dataset(self._variant_tensor, self._structure, [self])
        dataset._options = self.options().merge(options)
        return dataset

    def _apply_options(self) -> Dataset:
        names = constant(self.options()._static_optimizations(), string, name="optimizations")
        tuned, stats = self._then("OptimizeDataset", names)._then("ModelDataset"), self.options().experimental_stats
        if stats.aggregator is None:
            return tuned
        return tuned.apply(set_stats_aggregator(stats.aggregator, stats.prefix, stats.counter_prefix))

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
            "TensorSliceDataset", structure.unbatched(specs), structure.boxed(leaves, "SerializeManySparse")
        )

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: SparseTensor) -> Dataset:
        """The indices, the values and the dense shape of each row."""
        if not isinstance(sparse_tensor, SparseTensor):
            raise TypeError(f"sparse_tensor must be a SparseTensor, not {sparse_tensor!r}")
        rank = sparse_tensor.indices.shape[1].merge_with(sparse_tensor.dense_shape.shape[0]) - 1
        specs = map(TensorStructure, (int64, sparse_tensor.dtype, int64), ([None, rank], [None], [rank]))
        return Dataset(build("SparseTensorSliceDataset", *sparse_tensor._components()), tuple(specs))

    @staticmethod
    def range(*args: Any) -> Dataset:
        """The int64 numbers of Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes one, two or three arguments, not {len(args)}")
        bounds = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        inputs = [as_count(value, name) for value, name in builtins.zip(bounds, ("start", "stop", "step"))]
        return Dataset._make("RangeDataset", inputs, TensorStructure(int64, SCALAR))

    @staticmethod
    def from_generator(
        generator: Callable[..., Any], output_types: Any, output_shapes: Any = None, args: Any = None
    ) -> Dataset:
        """The items of `generator(*args)`, which is called anew for each pass, with NumPy values for `args`."""
        if not callable(generator):
            raise TypeError(f"generator must be callable, not {type(generator).__name__}; pass the function, uncalled")
        specs = structure.declared(output_types, output_shapes)
        inputs = [convert_to_tensor(value, name=f"args_{number}") for number, value in enumerate(args or ())]
        attrs: dict[str, Any] = {"generator": generator, "flatten": functools.partial(_components, output_types)}
        return Dataset.from_tensors(0).flat_map(lambda _: Dataset._make("GeneratorDataset", [inputs], specs, **attrs))

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        """Elements in the structure of `datasets`, until the shortest ends."""
        parts = flatten(datasets)
        if not parts or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError("Dataset.zip takes a tuple or a dictionary of Datasets; a list does not do")
        specs = pack(datasets, [part._structure for part in parts])
        return Dataset._make("ZipDataset", [[part._variant_tensor for part in parts]], specs, parts)

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: Any = None) -> Dataset:
        """The names of the files that match a pattern, or any of several. They are shuffled unless told otherwise."""
        with name_scope("list_files"):
            handle = build("ExperimentalMatchingFilesDataset", as_file_names(file_pattern, "file_pattern"))
            dataset = Dataset(handle, TensorStructure(string, SCALAR))
            return dataset.shuffle(int32.max, seed) if shuffle in (None, True) else dataset

    # Choosing and ordering

    def repeat(self, count: Any = None) -> Dataset:
        """All the elements `count` times; by default, or with -1, for ever."""
        return self._then("RepeatDataset", as_count(-1 if count is None else count, "count"))

    def take(self, count: Any) -> Dataset:
        return self._then("TakeDataset", as_count(count, "count"))

    def skip(self, count: Any) -> Dataset:
        return self._then("SkipDataset", as_count(count, "count"))

    def shard(self, num_shards: Any, index: Any) -> Dataset:
        """Every `num_shards`-th element, from the one at `index` on."""
        return self._then("ShardDataset", as_count(num_shards, "num_shards"), as_count(index, "index"))

    def shuffle(self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool | None = None) -> Dataset:
        """Draws each element at random from the first `buffer_size` that are left."""
        inputs = as_count(buffer_size, "buffer_size"), *as_seeds(seed)
        return self._then("ShuffleDataset", *inputs, reshuffle_each_iteration=reshuffle_each_iteration)

    def concatenate(self, dataset: Dataset) -> Dataset:
        if not isinstance(dataset, Dataset):
            raise TypeError(f"Expected a Dataset to concatenate, but got {type(dataset).__name__}")
        try:
            self._paired_with(dataset)
        except (TypeError, ValueError) as error:
            raise TypeError(f"Two datasets to concatenate have different types. {error}") from None
        specs, inputs = (
            structure.covering(self._structure, dataset._structure),
            [self._variant_tensor, dataset._variant_tensor],
        )
        return Dataset._make("ConcatenateDataset", inputs, specs, [self, dataset])

    def enumerate(self, start: Any = 0) -> Dataset:
        return Dataset.zip((Dataset.range(start, int64.max), self))

    def cache(self, filename: Any = "") -> Dataset:
        """Keeps the elements in memory, or in files of that prefix, so that they are computed only once."""
        name = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        return self._then("CacheDataset", convert_to_tensor(name, string, "filename"))

    def prefetch(self, buffer_size: Any) -> Dataset:
        """Keeps up to `buffer_size` elements ready, on another thread."""
        return self._then("PrefetchDataset", as_count(-1 if buffer_size is None else buffer_size, "buffer_size"))

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        dataset = transformation_func(self)
        if not isinstance(dataset, Dataset):
            raise TypeError(f"transformation_func must return a Dataset, not {type(dataset).__name__}")
        return dataset

    # Batches

    def batch(self, batch_size: Any, drop_remainder: Any = False) -> Dataset:
        """Stacks consecutive elements. The last batch may be short, unless it is dropped."""
        size, drop = as_count(batch_size, "batch_size"), as_flag(drop_remainder, "drop_remainder")
        return self._then(
            "BatchDatasetV2", size, drop, specs=structure.batched(self._structure, batch_size_if_fixed(size, drop))
        )

    def padded_batch(
        self, batch_size: Any, padded_shapes: Any, padding_values: Any = None, drop_remainder: Any = False
    ) -> Dataset:
        """Like `batch`, but pads each component to its padded shape, where None or -1 means the batch's largest."""
        specs, size = flatten(self._structure), as_count(batch_size, "batch_size")
        if not all(isinstance(spec, TensorStructure) for spec in specs):
            raise TypeError("padded_batch cannot pad a SparseTensor; `batch` takes those of any shape")
        shapes = list(map(as_padded_shape, flatten_like(self._structure, padded_shapes), specs))
        zeros = [b"" if spec.dtype is string else np.zeros((), spec.dtype.numpy) for spec in specs]
        values = zeros if padding_values is None else flatten_like(self._structure, padding_values)
        paddings = list(map(as_padding, values, specs))
        drop = as_flag(drop_remainder, "drop_remainder")
        first = TensorShape([batch_size_if_fixed(size, drop)])
        results = [first.concatenate(constant_value_as_shape(shape)) for shape in shapes]
        handle = build(
            "PaddedBatchDatasetV2", self._variant_tensor, size, shapes, paddings, drop, output_shapes=results
        )
        return Dataset(handle, pack(self._structure, map(TensorStructure.with_shape, specs, results)), [self])

    def window(self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False) -> Dataset:
        """For each component, a dataset of `size` elements that lie `stride` apart. Windows start `shift` apart."""
        counts = map(as_count, (size, size if shift is None else shift, stride), ("size", "shift", "stride"))
        specs = structure.map_leaves(DatasetStructure, self._structure)
        return self._then("WindowDataset", *counts, as_flag(drop_remainder, "drop_remainder"), specs=specs)

    # Functions

    def _trace(self, func: Any, name: str, finish: tracing.Finish) -> tracing.Traced:
        return tracing.trace(func, name, self._structure, self._graph, finish)

    def _map(self, map_func: Callable[..., Any], num_parallel_calls: Any, **attrs: bool) -> Dataset:
        function, captured, specs = self._trace(map_func, "map", tracing.as_element)
        if num_parallel_calls is None:
            return self._then("MapDataset", captured, f=function, specs=specs, **attrs)
        calls = convert_to_tensor(num_parallel_calls, int32, "num_parallel_calls")
        return self._then("ParallelMapDataset", captured, calls, f=function, specs=specs, **attrs)

    def map(self, map_func: Callable[..., Any], num_parallel_calls: Any = None) -> Dataset:
        """Applies a function of tensors to each element. A tuple's items are its arguments. The order stays."""
        return self._map(map_func, num_parallel_calls)

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """The elements for which a function of tensors gives true."""
        function, captured, _ = self._trace(predicate, "filter", tracing.as_scalar(dtypes.bool, "predicate"))
        return self._then("FilterDataset", captured, predicate=function)

    map_with_legacy_function, filter_with_legacy_function = map, filter

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any]) -> Any:
        """The tensors of the last state. `reduce_func(state, element)` gives each state from the one before."""
        with name_scope("initial_state"):
            state, leaves = structure.convert(initial_state)
        (function, captured, _), state = tracing.trace_with_state(
            reduce_func, "reduce", state, self._structure, self._graph
        )
        inputs = self._variant_tensor, structure.boxed(leaves), captured
        return structure.element_of(state, build("ReduceDataset", *inputs, f=function, **structure.attrs_of(state)))

    def flat_map(self, map_func: Callable[..., Dataset]) -> Dataset:
        """The elements of the datasets that a function gives for the elements, one dataset after another."""
        function, captured, specs = self._trace(map_func, "flat_map", tracing.as_dataset)
        return self._then("FlatMapDataset", captured, f=function, specs=specs)

    def interleave(
        self, map_func: Callable[..., Dataset], cycle_length: Any, block_length: Any = 1, num_parallel_calls: Any = None
    ) -> Dataset:
        """Like `flat_map`, but `cycle_length` datasets are open at a time, and give `block_length` elements in turn."""
        function, captured, specs = self._trace(map_func, "interleave", tracing.as_dataset)
        inputs = [captured, as_count(cycle_length, "cycle_length"), as_count(block_length, "block_length")]
        if num_parallel_calls is None:
            return self._then("InterleaveDataset", *inputs, f=function, specs=specs)
        inputs.append(as_count(num_parallel_calls, "num_parallel_calls"))
        return self._then("ParallelInterleaveDatasetV2", *inputs, f=function, specs=specs)

    # Iterators

    def make_one_shot_iterator(self) -> Iterator:
        """An iterator that makes one pass, with no initializer. The dataset cannot use placeholders or variables."""
        with self._graph.as_default():
            options = self.options()
            is_usual = (
                options._static_optimizations() == DEFAULT_OPTIMIZATIONS and not options.experimental_stats.aggregator
            )
            factory = Function("Dataset_factory", (), (self if is_usual else self._apply_options())._variant_tensor)
        unfit = [op for op in factory.ops if op.definition.stateful or op.type == "Placeholder"]
        unfit += [op for x in factory.with_nested() for op in x.ops if op.type in ("VariableV2", "VarHandleOp")]
        if unfit:
            raise ValueError(
                f"A one-shot iterator cannot capture '{unfit[0].name}', of type {unfit[0].type}, whose value "
                "belongs to a run; use make_initializable_iterator()"
            )
        with self._graph.as_default():
            handle = build("OneShotIterator", dataset_factory=factory, **structure.attrs_of(self._structure))
        return Iterator(handle, None, self.output_types, self.output_shapes, self.output_classes)

    def make_initializable_iterator(self, shared_name: str | None = None) -> Iterator:
        """An iterator whose `initializer` starts a pass, with the values that it is fed."""
        with self._graph.as_default():
            tuned = self._apply_options()
            handle = build("IteratorV2", shared_name=shared_name, **structure.attrs_of(self._structure))
        initializer = build("MakeIterator", tuned._variant_tensor, handle)
        return Iterator(handle, initializer, self.output_types, self.output_shapes, self.output_classes)


class DatasetStructure(ContainerSpec):
    """For an element that is itself a dataset, as a window is."""

    def __init__(self, element_structure: Structure) -> None:
        super().__init__(element_structure)

    _element_structure = property(lambda self: self.inner)

    def value_of(self, tensor: Tensor) -> Dataset:
        return Dataset(tensor, self.inner._nest)


def to_variant(dataset: Dataset) -> Tensor:
    return dataset._variant_tensor


def from_variant(variant: Tensor, structure: Structure) -> Dataset:
    return Dataset(variant, structure._nest)


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    return dataset.make_one_shot_iterator()


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    return dataset.make_initializable_iterator(shared_name)
