"""Parses serialized `tf.train.Example` messages into dense and sparse tensors, a batch of them in one host call."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.graph import (
    OpDef,
    Operation,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    float32,
    int64,
    name_scope,
    op,
    string,
)
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.host_forms import Joined, with_joined_form
from graphjit.ops.parsing.features import Features
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.parsing.specs import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, Wanted

# Pickles name this module for the three classes.
__all__ = ["FixedLenFeature", "FixedLenSequenceFeature", "VarLenFeature", "parse_example", "parse_single_example"]

FEATURE_TYPES = (float32, int64, string)
FEATURE_ATTRS: dict[str, Any] = {
    "sparse_types": attr.Types(FEATURE_TYPES),
    "Tdense": attr.Types(FEATURE_TYPES),
    "dense_shapes": attr.Shapes(),
}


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
        self,
        op: Operation,
        batch: Features,
        sparse: Sequence[bytes],
        dense: Sequence[bytes],
        defaults: Sequence[np.ndarray],
    ) -> tuple[list[np.ndarray], ...]:
        """The indices, the values and the shapes of the sparse features, and the dense features."""
        found = [batch.sparse(key, dtype.numpy) for key, dtype in zip(sparse, op.attrs["sparse_types"])]
        rest = [
            batch.dense(key, x.sizes, default) for key, x, default in zip(dense, op.attrs["dense_shapes"], defaults)
        ]
        return *([parts[k] for parts in found] for k in range(3)), rest


_OUTPUTS = "sparse_indices: {0}*int64, sparse_values: sparse_types, sparse_shapes: {0}*int64, dense_values: Tdense"


@op("ParseExample", "serialized: string, names: string, sparse_keys: Nsparse*string, dense_keys: Ndense*string, "
    "dense_defaults: Tdense", _OUTPUTS.format("Nsparse"),
    Nsparse=attr.Int(minimum=0), Ndense=attr.Int(minimum=0), **FEATURE_ATTRS)  # fmt: skip
class ParseExample(Parse):
    def shape(self, op: Operation) -> list[TensorShape]:
        return list(map(TensorShape, self.result_shapes(op, op.inputs[0].shape.with_rank(1).as_list())))

    def lower(
        self, ctx: Lowering, serialized: Node, names: Node, sparse: list[Node], dense: list[Node], defaults: list[Node]
    ) -> list[Node]:
        ctx.require(serialized.rank == 1, "serialized must be a vector, but has shape {}", serialized.shape)
        ctx.require(not any(key.rank for key in sparse + dense), "each key must be a scalar")
        op, count, key_count = ctx.op, len(sparse), len(sparse + dense)
        settings = [*sparse, *dense, *defaults]
        # There may be hundreds, and each input of a host call has a cost. They are nearly always constants.
        known = [value for x in settings if (value := prim.constant_value(x)) is not None]

        def parse(records: np.ndarray, labels: np.ndarray, *given: np.ndarray) -> list[np.ndarray]:
            rest = given or known
            keys = [key.item() for key in rest[:key_count]]
            parts = self.parse(op, Features(records, keys, labels), keys[:count], keys[count:], rest[key_count:])
            return list(itertools.chain(*parts))

        inputs = [serialized, names, *(settings if len(known) < len(settings) else ())]
        return prim.host(ctx.program, parse, inputs, self.results(ctx, serialized.shape))


@op("ParseSingleExample", "serialized: string, dense_defaults: Tdense", _OUTPUTS.format("num_sparse"),
    num_sparse=attr.Int(minimum=0), sparse_keys=attr.Strings(), dense_keys=attr.Strings(),
    **FEATURE_ATTRS)  # fmt: skip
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
        sparse_keys, dense_keys = map(op.get_attr, ("sparse_keys", "dense_keys"))

        def parse(record: np.ndarray, *fallbacks: np.ndarray) -> list[np.ndarray]:
            batch = Features(record, sparse_keys + dense_keys)
            indices, values, shapes, dense = self.parse(op, batch, sparse_keys, dense_keys, fallbacks)
            dense = [x.reshape(record.shape + x.shape[1:]) for x in dense]
            return [*[x[:, 1:] for x in indices], *values, *[x[1:] for x in shapes], *dense]

        def parse_each(records: np.ndarray, _: np.ndarray, *fallbacks: np.ndarray) -> list[Joined]:
            batch = Features(records, sparse_keys + dense_keys)
            sparse = [batch.each_sparse(key, dtype.numpy) for key, dtype in zip(sparse_keys, op.attrs["sparse_types"])]
            dense = zip(dense_keys, [shape.sizes for shape in op.attrs["dense_shapes"]], fallbacks)
            return [*itertools.chain(*zip(*sparse)), *itertools.starmap(batch.each_dense, dense)]

        is_fixed = all(tensor.shape.is_fully_defined() for tensor in op.outputs)
        function = with_joined_form(takes_batches(parse) if is_fixed else parse, parse_each)
        return prim.host(ctx.program, function, [serialized, *defaults], self.results(ctx, []))


def _parse(op_type: str, serialized: Any, features: Mapping[str, Any], name: str | None, names: Any) -> dict[str, Any]:
    wanted = Wanted.in_examples(features)
    sparse, dense = list(wanted.sparse), list(wanted.dense)
    attrs: dict[str, Any] = {"sparse_types": wanted.sparse.values(), "dense_shapes": wanted.shapes}
    with name_scope(name, op_type, [serialized, names]):
        if op_type == "ParseSingleExample":
            serialized = convert_to_tensor(serialized, name="serialized")
            attrs |= {"num_sparse": len(sparse), "sparse_keys": sparse, "dense_keys": dense}
        keys = () if op_type == "ParseSingleExample" else ([] if names is None else names, sparse, dense)
        *parts, values = build(op_type, serialized, *keys, wanted.defaults(), name=name, **attrs)
    return wanted.assemble(dict(zip(sparse + dense, [*map(SparseTensor, *parts), *values])))


def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """From a vector of serialized Examples, a tensor for each key of `features`, whose first axis is the Example."""
    return _parse("ParseExample", serialized, features, name, example_names)


def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """Like `parse_example`, for one Example and without the first axis."""
    if example_names is None:
        return _parse("ParseSingleExample", serialized, features, name, None)
    with name_scope(name, "ParseSingleExample", [serialized, example_names]):
        record, label = (array.reshape(x, [1]) for x in (serialized, example_names))
        return {key: _only_row(x) for key, x in parse_example(record, features, name, label).items()}


def _only_row(batch: Any) -> Any:
    if isinstance(batch, SparseTensor):
        return SparseTensor(batch.indices[:, 1:], batch.values, batch.dense_shape[1:])
    return array.squeeze(batch, [0])
