"""The ops that give each string a bucket by its hash."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels.cpu import routines
from graphjit.ops.array.operands import either
from graphjit.ops.host_forms import elementwise

_BUCKETS = attr.Int(minimum=1)


@op("StringToHashBucket", "string_tensor: string", "output: int64", num_buckets=_BUCKETS)
@op("StringToHashBucketFast", "input: string", "output: int64", num_buckets=_BUCKETS)
@op("StringToHashBucketStrong", "input: string", "output: int64", num_buckets=_BUCKETS, key=attr.Ints())
class HashBucket(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, strings: Node) -> list[Node]:
        settings = [ctx.attr("num_buckets"), *ctx.op.attrs.get("key", ())]
        routine = routines.hashes.farm_buckets if self.name.endswith("Fast") else routines.hashes.murmur_buckets
        if self.name.endswith("Strong"):
            ctx.require(len(settings) == 3, "Key must have 2 elements, but has {}", len(settings) - 1)
            routine = routines.hashes.sip_buckets

        def buckets(texts: np.ndarray) -> list[np.ndarray]:
            results = np.empty(texts.size, np.int64)
            routine(routines.strings.spans_of(texts), results, *map(int, settings))
            return [results.reshape(texts.shape)]

        return prim.host(ctx.program, takes_batches(elementwise(buckets)), [strings], [(np.int64, strings.shape)])


def string_to_hash_bucket(
    string_tensor: Any = None, num_buckets: int | None = None, name: str | None = None, input: Any = None
) -> Tensor:
    texts = either("input", input, "string_tensor", string_tensor)
    return build("StringToHashBucket", texts, num_buckets=num_buckets, name=name)


def string_to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    return build("StringToHashBucketFast", input, num_buckets=num_buckets, name=name)


def string_to_hash_bucket_strong(input: Any, num_buckets: int, key: Sequence[int], name: str | None = None) -> Tensor:
    """Buckets that cannot be foreseen without `key`, which is two integers."""
    return build("StringToHashBucketStrong", input, num_buckets=num_buckets, key=key, name=name)
