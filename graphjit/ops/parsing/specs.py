"""The descriptions of features that the parsers take, and their sorting into dense and sparse ones."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphjit.graph import DType, Tensor, TensorShape, as_dtype, constant, convert_to_tensor, int64, string
from graphjit.ops import array


class VarLenFeature(NamedTuple):
    """Any number of values, which are parsed into a SparseTensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A SparseTensor of `size`, whose coordinates and values are separate features."""

    index_key: Any
    value_key: Any
    dtype: Any
    size: Any
    already_sorted: bool = False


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


IN_EXAMPLES = VarLenFeature, SparseFeature, FixedLenFeature, FixedLenSequenceFeature


def _checked_shape(key: str, feature: FixedLenFeature | FixedLenSequenceFeature) -> TensorShape:
    if feature.shape is None:
        raise ValueError(f"Missing shape for feature {key}.")
    shape = TensorShape(feature.shape)
    if isinstance(feature, FixedLenFeature) and shape.rank and shape[0].value is None:
        raise ValueError(f"First dimension of shape for feature {key} unknown. Consider using FixedLenSequenceFeature.")
    if not shape.is_fully_defined():
        raise ValueError(f"All dimensions of shape for feature {key} need to be known but received {feature.shape}.")
    return shape


class Wanted:
    """The keys to read from a message: `sparse` has the dtype of each sparse one, and `dense` the other features."""

    def __init__(self, features: Mapping[str, Any] | None, kinds: tuple[type, ...]) -> None:
        self.features = dict(sorted((features or {}).items()))
        self.sparse: dict[str, DType] = {}
        self.dense: dict[str, Any] = {}
        self.shapes: list[TensorShape] = []
        for key, feature in self.features.items():
            if not isinstance(feature, kinds):
                names = " or ".join(kind.__name__ for kind in kinds)
                raise ValueError(f"Invalid feature {key}:{feature}; here it must be a {names}")
            self._add(key, feature)
        if shared := self.sparse.keys() & self.dense.keys():
            raise ValueError(f"Dense and sparse keys must not intersect, but both have {sorted(shared)}")

    def _add(self, key: str, feature: Any) -> None:
        if feature.dtype is None:
            raise ValueError(f"Missing type for feature {key}.")
        if isinstance(feature, VarLenFeature):
            self._add_sparse(key, feature.dtype)
        elif isinstance(feature, SparseFeature):
            for field in (x for x in ("index_key", "value_key") if not getattr(feature, x)):
                raise ValueError(f"Missing {field} for SparseFeature {feature}.")
            for name in [feature.index_key] if isinstance(feature.index_key, str) else sorted(feature.index_key):
                self._add_sparse(name, int64)
            self._add_sparse(feature.value_key, feature.dtype)
        else:
            self.dense[key] = feature
            self.shapes.append(_checked_shape(key, feature))

    def _add_sparse(self, key: str, dtype: Any) -> None:
        if (first := self.sparse.setdefault(key, as_dtype(dtype))) != dtype:
            raise ValueError(f"Conflicting type {first!r} vs {dtype!r} for feature {key}.")

    @classmethod
    def in_examples(cls, features: Mapping[str, Any] | None) -> Wanted:
        """There, a sequence is a dense feature whose first size is not known."""
        if not features:
            raise ValueError(f"Missing: features was {features}")
        wanted = cls(features, IN_EXAMPLES)
        for number, (key, feature) in enumerate(wanted.dense.items()):
            if isinstance(feature, FixedLenSequenceFeature):
                if not feature.allow_missing:
                    cause = "FixedLenSequenceFeature requires allow_missing to be True."
                    raise ValueError(f"Unsupported: {cause} In an Example, {key} needs allow_missing=True")
                wanted.shapes[number] = TensorShape([None]).concatenate(wanted.shapes[number])
        return wanted

    def defaults(self) -> list[Tensor]:
        """For each dense key. An empty one says that the feature is required."""
        return list(map(_default, self.dense, self.dense.values(), self.shapes))

    def assemble(self, parsed: Mapping[str, Any]) -> dict[str, Any]:
        """The features, from the tensors of all the keys."""
        # The sparse ops are written in terms of this package's SparseTensor.
        from graphjit.ops.sparse import sparse_merge

        found = {key: value for key, value in parsed.items() if key in self.features}
        for key, feature in self.features.items():
            if isinstance(feature, SparseFeature):
                keys = feature.index_key
                ids = parsed[keys] if isinstance(keys, str) else [parsed[name] for name in keys]
                values = parsed[feature.value_key]
                found[key] = sparse_merge(ids, values, feature.size, already_sorted=feature.already_sorted)
        return found


def _default(key: str, feature: Any, shape: TensorShape) -> Tensor:
    dtype, value, is_sequence = as_dtype(feature.dtype), feature.default_value, not shape.is_fully_defined()
    if value is None:
        return constant((b"" if dtype is string else 0) if is_sequence else [], dtype)
    if isinstance(value, Tensor):
        return convert_to_tensor(value, dtype)
    value = convert_to_tensor(value, dtype, "key_" + re.sub(r"[^A-Za-z0-9_.\-/]", "_", key))
    return array.reshape(value, [] if is_sequence else shape.as_list())
