"""The crosses of `contrib.layers`, from before SparseCross. The first of the two has a weaker hash, and no key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, attr, build, int64, register, string
from graphjit.ops import math
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.strings.crosses import DEFAULT_KEY, Cross

SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY = DEFAULT_KEY
_SEED = np.int64(0x9E3779B97F4A7800 - 2**64)


class _KeylessCross(Cross):
    def mix(self, totals: np.ndarray, numbers: np.ndarray) -> None:
        totals ^= numbers + _SEED + (totals << 10) + (totals >> 4)  # the shift to the right keeps the sign


def _register() -> None:
    kinds = int64, string
    inputs = "indices: N*int64, values: sparse_types, shapes: N*int64, dense: dense_types"
    outputs = "output_indices: int64, output_values: out_type, output_shape: int64"
    attrs: dict[str, Any] = {
        "N": attr.Int(minimum=0), "hashed_output": attr.Bool(), "num_buckets": attr.Int(minimum=0),
        "sparse_types": attr.Types(kinds), "dense_types": attr.Types(kinds), "out_type": attr.Type(kinds),
        "internal_type": attr.Type(kinds),
    }  # fmt: skip
    register(_KeylessCross(), "SparseFeatureCross", inputs, outputs, **attrs)
    register(Cross(), "SparseFeatureCrossV2", inputs, outputs, **attrs, hash_key=attr.Int())


_register()


def sparse_feature_cross(
    inputs: Sequence[Any], hashed_output: bool = False, num_buckets: int = 0, name: str | None = None,
    hash_key: int | None = None,
) -> SparseTensor:  # fmt: skip
    """For each example, every way to take one value from each input: joined by "_X_", or hashed."""
    if not isinstance(inputs, list) or not all(isinstance(x, Tensor | SparseTensor) for x in inputs):
        raise TypeError(f"inputs must be a list of Tensors and SparseTensors, not {inputs!r}")
    features = [x if x.dtype.base_dtype is string else math.cast(x, int64) for x in inputs]
    sparse = [x for x in features if isinstance(x, SparseTensor)]
    parts = [[getattr(x, part) for x in sparse] for part in ("indices", "values", "dense_shape")]
    keyed: dict[str, Any] = {"hash_key": hash_key} if hash_key else {}
    result = build(
        "SparseFeatureCrossV2" if keyed else "SparseFeatureCross", *parts,
        [x for x in features if isinstance(x, Tensor)], hashed_output=hashed_output, num_buckets=num_buckets,
        out_type=int64 if hashed_output else string,
        internal_type=int64 if any(x.dtype is int64 for x in features) else string, name=name, **keyed,
    )  # fmt: skip
    return SparseTensor(*result)
