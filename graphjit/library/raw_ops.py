"""A Python function for each registered op type, as in `tf.raw_ops` and TensorFlow's `gen_*_ops` modules.

The parameters are the op's inputs, then its required attrs, then those with defaults, then `name`. Attrs that the
inputs imply are not parameters.
"""

from __future__ import annotations

import functools
import inspect
import keyword
import re
from collections.abc import Callable
from typing import Any

from graphjit.graph import OpDef, TensorShape, attr, build, registry
from graphjit.ops.index import MODULES

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")
_CONVOLUTION = "use_cudnn_on_gpu explicit_paddings data_format dilations"
_DECODING = "errors replacement_char replace_control_characters"
_SEQUENCE_TYPES = "feature_list_dense_types context_dense_shapes feature_list_sparse_types"
# The first attrs of the types whose declarations here list them in another order than TensorFlow's functions do.
_ORDERS = {
    "ConditionalAccumulator": "container shared_name",
    "Conv2D": _CONVOLUTION,
    "Conv2DBackpropFilter": _CONVOLUTION,
    "Conv2DBackpropInput": _CONVOLUTION,
    "CudnnRNNParamsSize": "T S",
    "CudnnRNNV3": "rnn_mode input_mode direction dropout seed seed2 is_training time_major",
    "EncodeProto": "field_names message_type",
    "ExtractImagePatches": "ksizes strides rates",
    "FixedLengthRecordReaderV2": "header_bytes footer_bytes hop_bytes container shared_name encoding",
    "FixedUnigramCandidateSampler": "vocab_file distortion num_reserved_ids num_shards shard unigrams seed seed2",
    "OneShotIterator": "container shared_name",
    "ParallelMapDataset": "use_inter_op_parallelism sloppy",
    "ParseSequenceExample": (
        "Ncontext_sparse Ncontext_dense Nfeature_list_sparse Nfeature_list_dense context_sparse_types"
        f" {_SEQUENCE_TYPES}"
    ),
    "ParseSingleSequenceExample": f"context_sparse_types {_SEQUENCE_TYPES}",
    "SampleDistortedBoundingBox": "seed seed2",
    "SparseConditionalAccumulator": "container shared_name",
    "SummaryWriter": "shared_name container",
    "TFRecordReaderV2": "container shared_name",
    "UnicodeDecode": _DECODING,
    "UnicodeDecodeWithOffsets": _DECODING,
    "UnicodeTranscode": f"input_encoding output_encoding {_DECODING}",
    "VarHandleOp": "dtype shape",
}
# The inputs and attrs that go by another name in Python.
_RENAMED = {
    **{name: {"reduction_indices": "axis"} for name in ("All", "Any", "EuclideanNorm", "Max", "Mean", "Min", "Prod")},
    "ExpandDims": {"dim": "axis"},
    "Select": {"t": "x", "e": "y"},
    "Split": {"split_dim": "axis"},
    "SplitV": {"split_dim": "axis"},
    "Squeeze": {"squeeze_dims": "axis"},
    "Sum": {"reduction_indices": "axis"},
    "Where": {"input": "condition"},
}


def snake_name(op_type: str) -> str:
    """`conv2d_backprop_input` for `Conv2DBackpropInput`."""
    return _WORD_START.sub("_", op_type).lower()


def _stated_attrs(definition: OpDef) -> list[str]:
    """The attrs that a caller gives, in the order of the parameters."""
    implied = {name for x in definition.input_args for name in (x.type_attr, x.types_attr, x.length_attr)}
    names = dict.fromkeys([*_ORDERS.get(definition.name, "").split(), *definition.attr_kinds])
    stated = [name for name in names if name not in implied]
    return sorted(stated, key=lambda name: definition.attr_kinds[name].default is not attr.REQUIRED)


def _default(kind: attr.Attr) -> Any:
    if kind.default is attr.REQUIRED:
        return inspect.Parameter.empty
    if isinstance(kind.default, TensorShape):
        return None if kind.default.rank is None else kind.default.as_list()
    return list(kind.default) if isinstance(kind.default, tuple) else kind.default


def _wrapper(definition: OpDef, label: str, keywords_only: bool) -> Callable[..., Any]:
    renamed = _RENAMED.get(definition.name, {})

    def spelling(name: str) -> str:
        return renamed.get(name, name + "_" * (keyword.iskeyword(name) or name == "name"))

    inputs = [spelling(argument.name) for argument in definition.input_args]
    attrs = {spelling(name): name for name in _stated_attrs(definition)}
    defaults: dict[str, Any] = dict.fromkeys(inputs, inspect.Parameter.empty)
    defaults |= {name: _default(definition.attr_kinds[own]) for name, own in attrs.items()} | {"name": None}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(name, kind, default=value) for name, value in defaults.items()])

    def function(*args: Any, **kwargs: Any) -> Any:
        if args and keywords_only:
            raise TypeError(f"{label} only takes keyword args (possible keys: {list(defaults)})")
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{label}(): {error}") from None
        stated = {own: given[name] for name, own in attrs.items() if name in given}
        return build(definition.name, *[given[name] for name in inputs], name=given.get("name"), **stated)

    function.__name__ = function.__qualname__ = label
    function.__doc__ = f"Adds an op of type {definition.name}."
    vars(function)["__signature__"] = signature
    return function


@functools.cache
def _function(definition: OpDef, is_raw: bool) -> Callable[..., Any]:
    return _wrapper(definition, definition.name if is_raw else snake_name(definition.name), is_raw)


def function_for(op_type: str) -> Callable[..., Any] | None:
    """The function of `tf.raw_ops`, which takes keywords only. None if there is no such op type."""
    definition = registry.find(op_type)
    return None if definition is None else _function(definition, True)


@functools.cache
def op_types_by_function() -> dict[str, str]:
    return {snake_name(op_type): op_type for op_type in (*MODULES, "Const")}


def function_named(name: str) -> Callable[..., Any] | None:
    """The function of a `gen_*_ops` module, or None. An underscore may lead, as it did in earlier releases."""
    op_type = op_types_by_function().get(name.removeprefix("_"))
    return None if op_type is None else _function(registry.lookup(op_type), False)
