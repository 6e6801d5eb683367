"""Parses serialized `tf.train.Example` messages into dense and sparse tensors, a batch of them in one host call."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.formats import protos
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    constant,
    convert_to_tensor,
    float32,
    int64,
    name_scope,
    op,
    string,
)
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.parsing.sparse import SparseTensor

_TYPES = (float32, int64, string)
_LISTS = {"f": "float_list", "i": "int64_list", "O": "bytes_list"}


class VarLenFeature(NamedTuple):
    """Any number of values, which are parsed into a SparseTensor."""

    dtype: Any


class FixedLenFeature(NamedTuple):
    """As many values as `shape` holds. Without a default, every Example must have them."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of items of `shape`. In a batch, the shorter lists are padded with the default."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class _Batch:
    """Some Examples, from which one feature at a time can be taken."""

    def __init__(self, serialized: np.ndarray, names: Sequence[bytes] = ()) -> None:
        from google.protobuf.message import DecodeError

        self._names, self._features = names, []
        for record in serialized.flat:
            try:
                self._features.append(protos.Example.FromString(record).features.feature)
            except DecodeError:
                cause = f"Could not parse example input, value: {record[:40]!r}"
                raise errors.at_op(errors.InvalidArgumentError, None, cause) from None

    def _invalid(self, key: str, number: int, cause: str) -> Exception:
        where = repr(self._names[number].decode(errors="replace")) if len(self._names) else number
        return errors.at_op(errors.InvalidArgumentError, None, f"Feature: {key} {cause}, in Example {where}")

    def _lists(self, key: str, dtype: np.dtype) -> list[Any]:
        """The values that each Example has, or None."""
        wanted, lists = _LISTS[dtype.kind], []
        for number, features in enumerate(self._features):
            feature = features.get(key)
            kind = None if feature is None else feature.WhichOneof("kind")
            if kind not in (None, wanted):
                raise self._invalid(key, number, f"has the wrong data type: it is a {kind}, and not a {wanted}")
            lists.append(kind and getattr(feature, kind).value)
        return lists

    @staticmethod
    def _joined(lists: Sequence[Any], dtype: np.dtype) -> np.ndarray:
        return np.fromiter(itertools.chain.from_iterable(x for x in lists if x is not None), dtype)

    def sparse(self, key: str, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lists = self._lists(key, dtype)
        counts = np.array([len(values or ()) for values in lists], np.int64)
        longest = counts.max(initial=0)
        return (
            np.argwhere(np.arange(longest) < counts[:, None]),
            self._joined(lists, dtype),
            np.array([len(lists), longest]),
        )

    def dense(self, key: str, sizes: tuple[Any, ...], default: np.ndarray) -> np.ndarray:
        lists = self._lists(key, default.dtype)
        if sizes and sizes[0] is None:
            return self._padded(key, lists, sizes[1:], default)
        if default.size and default.shape != sizes:
            raise self._invalid(key, 0, f"has shape {list(sizes)}, but a default of shape {list(default.shape)}")
        count = math.prod(sizes)
        for number, values in enumerate(lists):
            if values is None and not default.size:
                raise self._invalid(
                    key, number, f"(data type: {as_dtype(default.dtype).name}) is required but could not be found"
                )
            if values is None:
                lists[number] = default.reshape(-1)
            elif len(values) != count:
                raise self._invalid(key, number, f"has {len(values)} values, which do not fit shape {list(sizes)}")
        return self._joined(lists, default.dtype).reshape(len(lists), *sizes)

    def _padded(self, key: str, lists: list[Any], sizes: tuple[int, ...], padding: np.ndarray) -> np.ndarray:
        if padding.size != 1:
            raise self._invalid(key, 0, f"is padded with one value, but its default has {padding.size}")
        counts, width = np.array([len(values or ()) for values in lists], np.int64), max(math.prod(sizes), 1)
        for number in np.flatnonzero(counts % width if all(sizes) else counts).tolist():
            raise self._invalid(
                key, number, f"has {counts[number]} values, which do not fit items of shape {list(sizes)}"
            )
        longest = counts.max(initial=0)
        result = np.full((len(lists), longest), padding.reshape(()), padding.dtype)
        result[np.arange(longest) < counts[:, None]] = self._joined(lists, padding.dtype)
        return result.reshape(len(lists), longest // width, *sizes)


class Parse(OpDef):
    """What the two ops share. They differ in where they keep the keys, and in the batch's axis."""

    differentiable = False

    def result_shapes(self, op: Operation, batch: Sequence[Any]) -> list[list[Any]]:
        count, rank, dense = len(op.attrs["sparse_types"]), len(batch) + 1, op.attrs["dense_shapes"]
        if len(op.outputs) != 3 * count + len(dense) or len(dense) != len(op.attrs["Tdense"]):
            raise ValueError("The numbers of keys, types and shapes differ")
        for shape in dense:
            if shape.rank is None or not shape[1:].is_fully_defined():
                raise ValueError(f"Only the first size of a feature's shape can be unknown, but it is {shape}")
        return [[None, rank]] * count + [[None]] * count + [[rank]] * count + [[*batch, *x.sizes] for x in dense]

    def results(self, ctx: Lowering, batch: Sequence[Dim]) -> list[tuple[np.dtype, list[Any]]]:
        return [(x.dtype.numpy, shape) for x, shape in zip(ctx.op.outputs, self.result_shapes(ctx.op, batch))]

    def parse(
        self, op: Operation, batch: _Batch, sparse: Sequence[str], dense: Sequence[str], defaults: Sequence[np.ndarray]
    ) -> tuple[list[np.ndarray], ...]:
        """The indices, the values and the shapes of the sparse features, and the dense features."""
        found = [batch.sparse(key, dtype.numpy) for key, dtype in zip(sparse, op.attrs["sparse_types"])]
        rest = [
            batch.dense(key, x.sizes, default) for key, x, default in zip(dense, op.attrs["dense_shapes"], defaults)
        ]
        return *([parts[k] for parts in found] for k in range(3)), rest


_ATTRS = {"sparse_types": attr.Types(_TYPES), "Tdense": attr.Types(_TYPES), "dense_shapes": attr.Shapes()}
_OUTPUTS = "sparse_indices: {0}*int64, sparse_values: sparse_types, sparse_shapes: {0}*int64, dense_values: Tdense"


@op("ParseExample", "serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: Ndense*string, "
    "dense_defaults: Tdense", _OUTPUTS.format("Nsparse"),
    Nsparse=attr.Int(minimum=0), Ndense=attr.Int(minimum=0), **_ATTRS)  # fmt: skip
class ParseExample(Parse):
    def shape(self, op: Operation) -> list[TensorShape]:
        return list(map(TensorShape, self.result_shapes(op, op.inputs[0].shape.with_rank(1).as_list())))

    def lower(
        self, ctx: Lowering, serialized: Node, names: Node, sparse: list[Node], dense: list[Node], defaults: list[Node]
    ) -> list[Node]:
        ctx.require(serialized.rank == 1, "serialized must be a vector, but has shape {}", serialized.shape)
        ctx.require(not any(key.rank for key in sparse + dense), "each key must be a scalar")
        op, count, key_count = ctx.op, len(sparse), len(sparse + dense)

        def parse(records: np.ndarray, labels: np.ndarray, *rest: np.ndarray) -> list[np.ndarray]:
            if labels.size and labels.shape != records.shape:
                raise errors.at_op(
                    errors.InvalidArgumentError, None, "there must be one name for each Example, or none"
                )
            keys = [key.item().decode(errors="replace") for key in rest[:key_count]]
            parts = self.parse(op, _Batch(records, list(labels.flat)), keys[:count], keys[count:], rest[key_count:])
            return list(itertools.chain(*parts))

        inputs = [serialized, names, *sparse, *dense, *defaults]
        return prim.host(ctx.program, parse, inputs, self.results(ctx, serialized.shape))


@op("ParseSingleExample", "serialized: string, dense_defaults: Tdense", _OUTPUTS.format("num_sparse"),
    num_sparse=attr.Int(minimum=0), sparse_keys=attr.Strings(), dense_keys=attr.Strings(), **_ATTRS)  # fmt: skip
class ParseSingleExample(Parse):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_has_rank(0)
        if [len(op.attrs[name]) for name in ("sparse_keys", "dense_keys")] != [
            op.attrs["num_sparse"],
            len(op.attrs["Tdense"]),
        ]:
            raise ValueError("The numbers of keys and types differ")
        return list(map(TensorShape, self.result_shapes(op, [])))

    def lower(self, ctx: Lowering, serialized: Node, defaults: list[Node]) -> list[Node]:
        ctx.require(serialized.rank == 0, "serialized must be a scalar, but has shape {}", serialized.shape)
        op = ctx.op
        keys = [[key.decode(errors="replace") for key in op.get_attr(name)] for name in ("sparse_keys", "dense_keys")]

        def parse(record: np.ndarray, *fallbacks: np.ndarray) -> list[np.ndarray]:
            indices, values, shapes, dense = self.parse(op, _Batch(record), keys[0], keys[1], fallbacks)
            dense = [x.reshape(record.shape + x.shape[1:]) for x in dense]
            return [*[x[:, 1:] for x in indices], *values, *[x[1:] for x in shapes], *dense]

        is_fixed = all(tensor.shape.is_fully_defined() for tensor in op.outputs)
        function = takes_batches(parse) if is_fixed else parse
        return prim.host(ctx.program, function, [serialized, *defaults], self.results(ctx, []))


def _default(key: str, feature: Any, shape: TensorShape) -> Tensor:
    dtype, value, is_sequence = as_dtype(feature.dtype), feature.default_value, not shape.is_fully_defined()
    if value is None:
        return constant((b"" if dtype is string else 0) if is_sequence else [], dtype)
    if isinstance(value, Tensor):
        return convert_to_tensor(value, dtype)
    value = convert_to_tensor(value, dtype, "key_" + re.sub(r"[^A-Za-z0-9_.\-/]", "_", key))
    return array.reshape(value, [] if is_sequence else shape.as_list())


def _dense_shape(key: str, feature: Any) -> TensorShape:
    if not isinstance(feature, FixedLenFeature | FixedLenSequenceFeature):
        raise ValueError(
            f"Feature {key} must be a FixedLenFeature, FixedLenSequenceFeature or VarLenFeature: {feature}"
        )
    shape = TensorShape(feature.shape)
    if not shape.is_fully_defined():
        raise ValueError(f"The shape of feature {key} must be known in full, but is {feature.shape}")
    if isinstance(feature, FixedLenFeature):
        return shape
    if not feature.allow_missing:
        raise ValueError(f"Feature {key} is a FixedLenSequenceFeature, so in an Example it needs allow_missing=True")
    return TensorShape([None]).concatenate(shape)


def _parse(op_type: str, serialized: Any, features: Mapping[str, Any], name: str | None, names: Any) -> dict[str, Any]:
    if not features:
        raise ValueError(f"There are no features to parse: {features}")
    sparse = sorted(key for key in features if isinstance(features[key], VarLenFeature))
    dense = sorted(features.keys() - set(sparse))
    for key, feature in features.items():
        if getattr(feature, "dtype", True) is None:
            raise ValueError(f"Feature {key} has no dtype")
    shapes = [_dense_shape(key, features[key]) for key in dense]
    attrs: dict[str, Any] = {"sparse_types": [features[key].dtype for key in sparse], "dense_shapes": shapes}
    with name_scope(name, op_type, [serialized, names]):
        if op_type == "ParseSingleExample":
            serialized = convert_to_tensor(serialized, name="serialized")
            attrs |= {"num_sparse": len(sparse), "sparse_keys": sparse, "dense_keys": dense}
        keys = () if op_type == "ParseSingleExample" else ([] if names is None else names, sparse, dense)
        defaults = [_default(key, features[key], shape) for key, shape in zip(dense, shapes)]
        *parts, values = build(op_type, serialized, *keys, defaults, name=name, **attrs)
    return dict(zip(sparse + dense, [*map(SparseTensor, *parts), *values]))


def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """From a vector of serialized Examples, a tensor for each key of `features`, whose first axis is the Example."""
    return _parse("ParseExample", serialized, features, name, example_names)


def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """Like `parse_example`, for one Example and without the first axis."""
    return _parse("ParseSingleExample", serialized, features, name, example_names)
