"""Parses `tf.train.SequenceExample` messages: a context of features, and lists with a feature for each step."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, TensorShape, attr, build, name_scope, op
from graphjit.ops.host_forms import Joined, with_joined_form
from graphjit.ops.parsing.examples import FEATURE_TYPES
from graphjit.ops.parsing.features import FeatureLists, Features, Sparse, without_batch
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.parsing.specs import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, Wanted

_GROUPS = "context_sparse", "context_dense", "feature_list_sparse", "feature_list_dense"
_TYPE_ATTRS = "context_sparse_types", "Tcontext_dense", "feature_list_sparse_types", "feature_list_dense_types"
_OPTIONAL = "feature_list_dense_missing_assumed_empty"
_ATTRS: dict[str, Any] = {
    **{f"N{group}": attr.Int(0, minimum=0) for group in _GROUPS},
    **{name: attr.Types(FEATURE_TYPES, default=()) for name in _TYPE_ATTRS},
    **{f"{group}_shapes": attr.Shapes(default=()) for group in _GROUPS[1::2]},
}
_OUTPUTS = ", ".join(
    f"{part}_sparse_indices: N{part}_sparse*int64, {part}_sparse_values: {part}_sparse_types, "
    f"{part}_sparse_shapes: N{part}_sparse*int64, {part}_dense_values: {dense_types}"
    for part, dense_types in zip(("context", "feature_list"), _TYPE_ATTRS[1::2])
)


class _ParseSequences(OpDef):
    """What the two ops share. They differ in where they keep the keys, and in the batch's axis."""

    differentiable = False

    def result_shapes(self, op: Operation, batch: Sequence[Any]) -> list[list[Any]]:
        attrs, shapes = op.attrs, list[list[Any]]()
        for group, types in zip(_GROUPS, _TYPE_ATTRS):
            count, steps = attrs[f"N{group}"], [None] * group.startswith("feature_list")
            listed = [attrs[name] for name in (types, f"{group}_shapes", f"{group}_keys") if name in attrs]
            if any(len(items) != count for items in listed):
                raise ValueError(f"The numbers of keys, types and shapes of {group} differ")
            if group.endswith("sparse"):
                rank = len(batch) + len(steps) + 1
                shapes += [[None, rank]] * count + [[None]] * count + [[rank]] * count
            elif all(shape.is_fully_defined() for shape in attrs[f"{group}_shapes"]):
                shapes += [[*batch, *steps, *shape.sizes] for shape in attrs[f"{group}_shapes"]]
            else:
                raise ValueError(f"The shapes of {group} must be known in full")
        return shapes + [list(batch)] * (len(op.outputs) - len(shapes))

    def parse(
        self, op: Operation, records: np.ndarray, names: np.ndarray, keys: Sequence[Sequence[bytes]],
        optional: Collection[bytes], defaults: Sequence[np.ndarray],
    ) -> list[np.ndarray]:  # fmt: skip
        """The op's outputs. `keys` has those of each of the four groups."""
        attrs, context = op.attrs, Features(records, [*keys[0], *keys[1]], names)
        lists = FeatureLists(records, [*keys[2], *keys[3]], names)

        def sparse(source: Features | FeatureLists, group: int) -> list[np.ndarray]:
            found: list[Sparse] = [source.sparse(x, y.numpy) for x, y in zip(keys[group], attrs[_TYPE_ATTRS[group]])]
            return [part for column in zip(*(found if records.ndim else map(without_batch, found))) for part in column]

        def dense(batch: np.ndarray) -> np.ndarray:
            return batch if records.ndim else batch[0, ...]

        fixed = zip(keys[1], attrs["context_dense_shapes"], defaults)
        outputs = sparse(context, 0) + [dense(context.dense(key, x.sizes, default)) for key, x, default in fixed]
        steps = zip(keys[3], attrs["feature_list_dense_shapes"], attrs["feature_list_dense_types"])
        padded = [lists.dense(key, shape.sizes, dtype.numpy, key in optional) for key, shape, dtype in steps]
        outputs += sparse(lists, 2) + [dense(values) for values, _ in padded]
        return outputs + [lengths for _, lengths in padded if records.ndim]

    def results(self, ctx: Lowering, batch: Sequence[Any]) -> list[tuple[np.dtype, list[Any]]]:
        return [(x.dtype.numpy, shape) for x, shape in zip(ctx.op.outputs, self.result_shapes(ctx.op, batch))]


@op("ParseSequenceExample", "serialized: string, debug_name: string, context_dense_defaults: Tcontext_dense",
    f"{_OUTPUTS}, feature_list_dense_lengths: Nfeature_list_dense*int64",
    **{name: attr.Strings() for name in (_OPTIONAL, *[f"{group}_keys" for group in _GROUPS])}, **_ATTRS)  # fmt: skip
class ParseSequenceExample(_ParseSequences):
    def shape(self, op: Operation) -> list[TensorShape]:
        return list(map(TensorShape, self.result_shapes(op, op.inputs[0].shape.with_rank(1).as_list())))

    def lower(self, ctx: Lowering, serialized: Node, names: Node, defaults: list[Node]) -> list[Node]:
        ctx.require(serialized.rank == 1, "serialized must be a vector, but has shape {}", serialized.shape)
        op = ctx.op
        keys, optional = [op.get_attr(f"{group}_keys") for group in _GROUPS], op.get_attr(_OPTIONAL)

        def parse(records: np.ndarray, labels: np.ndarray, *fallbacks: np.ndarray) -> list[np.ndarray]:
            return self.parse(op, records, labels, keys, optional, fallbacks)

        return prim.host(ctx.program, parse, [serialized, names, *defaults], self.results(ctx, serialized.shape))


def _listed(groups: Sequence[Sequence[np.ndarray]]) -> list[list[bytes]]:
    return [[key.item() for key in group] for group in groups]


def _parse_each(
    attrs: Mapping[str, Any], records: np.ndarray, keys: Sequence[list[bytes]], optional: Collection[bytes],
    defaults: Sequence[np.ndarray],
) -> list[Joined]:  # fmt: skip
    """What ParseSingleSequenceExample gives for each of the records."""
    context, lists = Features(records, keys[0] + keys[1]), FeatureLists(records, keys[2] + keys[3])

    def sparse(source: Features | FeatureLists, group: int) -> list[Joined]:
        found = [source.each_sparse(key, dtype.numpy) for key, dtype in zip(keys[group], attrs[_TYPE_ATTRS[group]])]
        return [part for column in zip(*found) for part in column]

    fixed = zip(keys[1], attrs["context_dense_shapes"], defaults)
    outputs = sparse(context, 0) + [context.each_dense(key, x.sizes, default) for key, x, default in fixed]
    outputs += sparse(lists, 2)
    for key, shape, dtype in zip(keys[3], attrs["feature_list_dense_shapes"], attrs["feature_list_dense_types"]):
        values, counts = lists.items(key, shape.sizes, dtype.numpy, key in optional)
        outputs.append((values, [counts, *shape.sizes]))
    return outputs


_KEY_INPUTS = ", ".join(f"{group}_keys: N{group}*string" for group in _GROUPS)


@op("ParseSingleSequenceExample", f"serialized: string, {_OPTIONAL}: string, {_KEY_INPUTS}, "
    "context_dense_defaults: Tcontext_dense, debug_name: string", _OUTPUTS, **_ATTRS)  # fmt: skip
class ParseSingleSequenceExample(_ParseSequences):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_has_rank(0)
        return list(map(TensorShape, self.result_shapes(op, [])))

    def lower(self, ctx: Lowering, serialized: Node, optional: Node, *rest: Any) -> list[Node]:
        ctx.require(serialized.rank == 0, "serialized must be a scalar, but has shape {}", serialized.shape)
        ctx.require(not any(key.rank for group in rest[:4] for key in group), "each key must be a scalar")
        op = ctx.op

        def parse(*arrays: np.ndarray) -> list[np.ndarray]:
            record, may_lack, *groups, defaults, name = self.group(arrays, op.attrs)
            return self.parse(op, record, name, _listed(groups), list(may_lack.flat), defaults)

        def parse_each(records: np.ndarray, _: np.ndarray, *arrays: np.ndarray) -> list[Joined]:
            _, may_lack, *groups, defaults, _ = self.group([records, *arrays], op.attrs)
            return _parse_each(op.attrs, records, _listed(groups), list(may_lack.flat), defaults)

        inputs = [serialized, optional, *[x for group in rest[:5] for x in group], rest[5]]
        return prim.host(ctx.program, with_joined_form(parse, parse_each), inputs, self.results(ctx, []))


def _parse(
    op_type: str, serialized: Any, context_features: Mapping[str, Any] | None,
    sequence_features: Mapping[str, Any] | None, names: Any, name: str | None,
) -> tuple[dict[str, Any], ...]:  # fmt: skip
    if not (context_features or sequence_features):
        raise ValueError("Missing features: give context_features, sequence_features or both")
    context = Wanted(context_features, (VarLenFeature, FixedLenFeature))
    lists = Wanted(sequence_features, (VarLenFeature, FixedLenSequenceFeature))
    for key in (key for key, feature in lists.dense.items() if feature.default_value is not None):
        raise ValueError(f"The default_value of the feature list {key} must be None")
    keys = list(map(list, (context.sparse, context.dense, lists.sparse, lists.dense)))
    optional = [key for key, feature in lists.dense.items() if feature.allow_missing]
    attrs: dict[str, Any] = {
        "context_sparse_types": context.sparse.values(),
        "context_dense_shapes": context.shapes,
        "feature_list_sparse_types": lists.sparse.values(),
        "feature_list_dense_types": [feature.dtype for feature in lists.dense.values()],
        "feature_list_dense_shapes": lists.shapes,
    }
    with name_scope(name, op_type, [serialized]):
        if op_type == "ParseSequenceExample":
            inputs = [[] if names is None else names, context.defaults()]
            for group, listed in zip(_GROUPS, keys):
                attrs |= {f"N{group}": len(listed), f"{group}_keys": listed, _OPTIONAL: optional}
        else:
            inputs = [optional, *keys, context.defaults(), "" if names is None else names]
        outputs = build(op_type, serialized, *inputs, name=name, **attrs)
        parsed = [
            dict(zip([*wanted.sparse, *wanted.dense], [*map(SparseTensor, *parts[:3]), *parts[3]]))
            for wanted, parts in ((context, outputs[:4]), (lists, outputs[4:8]))
        ]
    return *parsed, *[dict(zip(lists.dense, lengths)) for lengths in outputs[8:]]


def parse_sequence_example(
    serialized: Any, context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None, example_names: Any = None, name: str | None = None,
) -> tuple[dict[str, Any], ...]:  # fmt: skip
    """From a vector of SequenceExamples: the context, the padded feature lists, and the lengths of the dense lists."""
    return _parse("ParseSequenceExample", serialized, context_features, sequence_features, example_names, name)


def parse_single_sequence_example(
    serialized: Any, context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None, example_name: Any = None, name: str | None = None,
) -> tuple[dict[str, Any], ...]:  # fmt: skip
    """From one SequenceExample: its context, and its feature lists, whose first axis is the step."""
    return _parse("ParseSingleSequenceExample", serialized, context_features, sequence_features, example_name, name)
