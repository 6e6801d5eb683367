"""The datasets, parsers and decoders of TensorFlow 1.15 and 2, in ops that 1.14 has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphjit.graph import DType, Tensor, TensorShape, build, constant, dtypes, int32
from graphjit.library.graph_files.rewrites import rebuild, rewrite
from graphjit.library.graph_files.rewriting.diagonals import known
from graphjit.library.image import codecs
from graphjit.ops import array, math

_SEQUENCE_KEYS = [
    f"{part}_{kind}_keys" for part in ("context", "feature_list") for kind in ("sparse", "dense", "ragged")
]

# These stand for the state that TensorFlow 2 keeps between iterations. The ops that take them are imported without.
rewrite("DummyMemoryCache DummySeedGenerator")(lambda: constant(0))


@rewrite("OptionsDataset FinalizeDataset AssertNextDataset AssertPrevDataset AssertCardinalityDataset")
@rewrite("ThreadPoolDataset ChooseFastestDataset ExperimentalThreadPoolDataset ExperimentalChooseFastestDataset")
@rewrite("ExperimentalAssertNextDataset ExperimentalBytesProducedStatsDataset ExperimentalLatencyStatsDataset")
def unchanged(dataset: Tensor, *settings: Tensor, **options: Any) -> Tensor:
    """These tune, measure or check TensorFlow's own machinery, and hand on the elements that they get."""
    return dataset


@rewrite("ExperimentalRebatchDataset ExperimentalAutoShardDataset RebatchDataset AutoShardDataset")
def for_one_worker(dataset: Tensor, num_workers: Tensor, *index: Tensor, **options: Any) -> Tensor:
    if known(num_workers, "num_workers") != 1:
        raise ValueError("it divides a dataset among several workers, and graphjit's strategies have only one")
    return dataset


@rewrite("ExperimentalIteratorGetDevice IteratorGetDevice")
def iterator_device(iterator: Tensor) -> Tensor:
    return constant("/job:localhost/replica:0/task:0/device:CPU:0")


@rewrite("ThreadPoolHandle ExperimentalThreadPoolHandle")
def thread_pool(**settings: Any) -> Tensor:
    return constant(0)


@rewrite("ParallelMapDatasetV2")
def parallel_map(*inputs: Tensor, **attrs: Any) -> Any:
    return rebuild("ParallelMapDataset", [*inputs[:-1], math.cast(inputs[-1], int32)], attrs)


@rewrite("LegacyParallelInterleaveDatasetV2")
def parallel_interleave(*inputs: Tensor, **attrs: Any) -> Any:
    return rebuild("ExperimentalParallelInterleaveDataset", [*inputs[:-2], constant(False), *inputs[-2:]], attrs)


@rewrite("TFRecordDatasetV2")
def records(filenames: Tensor, compression: Tensor, buffer_size: Tensor, offsets: Tensor) -> Tensor:
    if any(known(array.reshape(offsets, [-1]), "byte_offsets")):
        raise ValueError("graphjit reads records only from the start of a file")
    return build("TFRecordDataset", filenames, compression, buffer_size)


@rewrite("CSVDatasetV2")
def table(*inputs: Tensor, **attrs: Any) -> Any:
    if known(inputs[-1], "exclude_cols"):
        raise ValueError("exclude_cols is newer than TensorFlow 1.14, and must be empty")
    return rebuild("ExperimentalCSVDataset", inputs[:-1], attrs)


@rewrite("GeneratorDataset", lambda attrs: "init_func" in attrs)
def generated(*inputs: Tensor, output_types: Any, output_shapes: Any, **functions: Any) -> Tensor:
    """The generator was Python's, so the dataset can be imported, and its tensors fed, but it cannot be read."""
    elements = {"output_types": output_types, "output_shapes": output_shapes}
    return build("GeneratorDataset", [], generator=None, flatten=None, **elements)


def _refuse_ragged(*types: Sequence[DType]) -> None:
    if any(types):
        raise ValueError("it parses ragged features, and graphjit has no ragged tensors")


def _unbatched(groups: Mapping[str, Sequence[Tensor]], extra: Tensor) -> dict[str, list[Tensor]]:
    """A parser's results without the batch's axis if `extra` is 1, and as they are if it is 0."""

    def part(name: str, x: Tensor) -> Tensor:
        if "sparse" not in name:
            return array.reshape(x, array.shape(x)[extra:])
        return x[:, extra:] if name.endswith("indices") else x[extra:] if name.endswith("shapes") else x

    return {name: [part(name, x) for x in group] for name, group in groups.items()}


@rewrite("ParseExampleV2")
def parse_example(
    serialized: Tensor, names: Tensor, sparse_keys: Tensor, dense_keys: Tensor, ragged_keys: Tensor, *defaults: Tensor,
    num_sparse: int, sparse_types: Sequence[DType], dense_shapes: Sequence[TensorShape],
    ragged_value_types: Sequence[DType] = (),
) -> Any:  # fmt: skip
    """It takes a vector of examples or a single one."""
    _refuse_ragged(ragged_value_types)
    keys = known(sparse_keys, "sparse_keys"), known(dense_keys, "dense_keys")
    attrs: dict[str, Any] = {"sparse_types": sparse_types, "dense_shapes": dense_shapes}
    if serialized.shape.rank is not None and serialized.shape.rank:
        return build("ParseExample", serialized, names, *keys, list(defaults), **attrs)
    if serialized.shape.rank == 0:
        attrs |= {"num_sparse": num_sparse, "sparse_keys": keys[0], "dense_keys": keys[1]}
        return build("ParseSingleExample", serialized, list(defaults), **attrs)
    batch = [array.reshape(x, [-1]) for x in (serialized, names)]
    return _unbatched(
        build("ParseExample", *batch, *keys, list(defaults), **attrs)._asdict(), 1 - array.rank(serialized)
    )


@rewrite("ParseSequenceExampleV2")
def parse_sequence_example(serialized: Tensor, names: Tensor, *rest: Tensor, **attrs: Any) -> dict[str, Any]:
    """It takes a vector of examples or a single one."""
    _refuse_ragged(*[attrs.pop(name) for name in list(attrs) if "ragged" in name])
    for name, keys in zip(_SEQUENCE_KEYS, rest):
        if "ragged" not in name:
            attrs[name] = known(keys, name)
    optional = zip(attrs["feature_list_dense_keys"], known(rest[6], "feature_list_dense_missing_assumed_empty"))
    attrs["feature_list_dense_missing_assumed_empty"] = [key for key, may_be_missing in optional if may_be_missing]
    attrs["Ncontext_dense"] = len(rest[7:])
    batch = [array.reshape(x, [-1]) for x in (serialized, names)]
    groups = rebuild("ParseSequenceExample", [*batch, *rest[7:]], attrs)
    return groups if serialized.shape.rank else _unbatched(groups, 1 - array.rank(serialized))


@rewrite("ImageProjectiveTransformV3")
def projective_transform(images: Tensor, transforms: Tensor, size: Tensor, filler: Tensor, **attrs: Any) -> Any:
    if known(filler, "fill_value"):
        raise ValueError("fill_value is newer than TensorFlow 1.14, and must be zero")
    return rebuild("ImageProjectiveTransformV2", [images, transforms, size], attrs)


@rewrite("DecodeImage")
def decode_image(
    contents: Tensor, *, channels: int = 0, dtype: DType = dtypes.uint8, expand_animations: bool = True
) -> Tensor:
    image = codecs.decode_image(contents, channels or None, dtype)
    if expand_animations:
        return image
    first = array.reshape(image, array.concat([[-1], array.shape(image)[-3:]], 0))[0]
    first.set_shape([None, None, channels or None])
    return first
