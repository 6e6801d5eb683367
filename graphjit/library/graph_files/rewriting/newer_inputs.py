"""The datasets, parsers and decoders of TensorFlow 1.15 and 2, in ops that 1.14 has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import DType, Tensor, TensorShape, build, constant, dtypes, int32
from graphjit.library.graph_files.rewrites import rebuild, rewrite
from graphjit.library.graph_files.rewriting.diagonals import known
from graphjit.library.image import codecs
from graphjit.ops import array, math

# These stand for the state that TensorFlow 2 keeps between iterations. The ops that take them are imported without.
rewrite("DummyMemoryCache DummySeedGenerator")(lambda: constant(0))


@rewrite("OptionsDataset FinalizeDataset")
def with_options(dataset: Tensor, **options: Any) -> Tensor:
    return dataset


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
    indices, values, shapes, dense = build(
        "ParseExample", array.reshape(serialized, [-1]), array.reshape(names, [-1]), *keys, list(defaults), **attrs
    )
    extra = 1 - array.rank(serialized)  # the batch's axis, if there is no batch
    return {
        "sparse_indices": [x[:, extra:] for x in indices],
        "sparse_values": values,
        "sparse_shapes": [x[extra:] for x in shapes],
        "dense_values": [array.reshape(x, array.shape(x)[extra:]) for x in dense],
    }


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
