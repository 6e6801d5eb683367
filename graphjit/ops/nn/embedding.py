"""Looking rows up in a table, which may be split into shards. Gradients name only the rows that were read."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape, build, convert_to_tensor, int32, is_tensor, name_scope
from graphjit.ops import array, math


def _clip_rows(rows: Tensor, ids: Tensor, max_norm: Any) -> Tensor:
    if max_norm is None:
        return rows
    if ids.shape.rank is None or rows.shape.rank is None:
        axes: Any = math.range(array.rank(ids), array.rank(rows))
    else:
        axes = list(range(ids.shape.rank, rows.shape.rank))
    return math.clip_by_norm(rows, max_norm, axes)


def _total_rows(shards: list[Any], ids: Tensor) -> Any:
    sizes = [shard.shape[0].value for shard in shards]
    if None not in sizes:
        return sum(sizes)
    return math.cast(math.add_n([array.shape(shard)[0] for shard in shards]), ids.dtype)


def _locate(shards: list[Any], ids: Tensor, strategy: str) -> tuple[Tensor, Tensor]:
    """The shard of each id, and its row there."""
    count = len(shards)
    if strategy == "mod":
        return ids % count, ids // count
    if strategy != "div":
        raise ValueError(f'partition_strategy must be "mod" or "div", not {strategy!r}')
    total = _total_rows(shards, ids)
    size, longer = total // count, total % count  # the first `longer` shards have one row more than `size`
    divisor = max(size, 1) if isinstance(size, int) else math.maximum(size, 1)
    shard = math.maximum(ids // (size + 1), (ids - longer) // divisor)
    return shard, ids - shard * size - math.minimum(shard, longer)


def _lookup_in_shards(shards: list[Any], ids: Tensor, strategy: str, scope: str) -> Tensor:
    flat = array.reshape(ids, [-1])
    place = math.range(array.size(flat))
    owner, row = _locate(shards, flat, strategy)
    owner = math.cast(owner, int32)
    rows, places = (array.dynamic_partition(x, owner, len(shards)) for x in (row, place))
    found = build("ParallelDynamicStitch", places, list(map(array.gather, shards, rows)), name=scope)
    row_shape = TensorShape(None)
    for shard in shards:
        row_shape = row_shape.merge_with(shard.shape[1:])
    row_sizes = row_shape.as_list() if row_shape.is_fully_defined() else array.shape(shards[0])[1:]
    result = array.reshape(found, array.concat([array.shape(ids), row_sizes], 0))
    result.set_shape(ids.shape.concatenate(row_shape))
    return result


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """The rows `ids` of a table, each scaled down to a length of at most `max_norm` if that is given.

    A list or a partitioned variable is the table in shards: "mod" deals its rows out in turn, and "div" gives each
    shard a run of them.
    """
    if params is None or isinstance(params, list | tuple) and not params:
        raise ValueError("embedding_lookup needs at least one table")
    if hasattr(params, "_get_variable_list"):  # a PartitionedVariable
        params = list(params)
    shards = params if isinstance(params, list) else [params]
    with name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        # A variable stays as it is, so that `gather` can read its rows alone.
        shards = [x if is_tensor(x) else convert_to_tensor(x, name=f"params_{k}") for k, x in enumerate(shards)]
        ids = convert_to_tensor(ids, name="ids")
        if len(shards) > 1:
            return _clip_rows(_lookup_in_shards(shards, ids, partition_strategy, scope), ids, max_norm)
        return array.identity(_clip_rows(array.gather(shards[0], ids, name=scope), ids, max_norm))
