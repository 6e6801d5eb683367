"""The ops that give each string a bucket by its hash."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Operation, Tensor, attr, build, op
from graphjit.ops.array.operands import either
from graphjit.ops.resources import invalid
from graphjit.ops.strings import hashes
from graphjit.ops.strings.elementwise import EachElement

_BUCKETS = attr.Int(minimum=1)


@op("StringToHashBucket", "string_tensor: string", "output: int64", num_buckets=_BUCKETS)
@op("StringToHashBucketFast", "input: string", "output: int64", num_buckets=_BUCKETS)
@op("StringToHashBucketStrong", "input: string", "output: int64", num_buckets=_BUCKETS, key=attr.Ints())
class HashBucket(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], int]:
        count, key = op.attrs["num_buckets"], op.attrs.get("key")
        digest: Callable[[bytes], int] = hashes.fingerprint if self.name.endswith("Fast") else hashes.murmur
        if key is not None:
            if len(key) != 2:
                raise invalid(f"Key must have 2 elements, but has {len(key)}")
            digest = hashes.keyed_siphash(key)
        return lambda text: digest(text) % count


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
