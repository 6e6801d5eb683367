"""Sparse tensors made from dense tensors and from lists of ids."""

from __future__ import annotations

from typing import Any

from graphjit.graph import IndexedSlices, Tensor, as_dtype, convert_to_tensor, float32, int64, name_scope
from graphjit.ops import array, math
from graphjit.ops.parsing.sparse import SparseTensor, SparseTensorValue, sparse_tensor_to_dense
from graphjit.ops.sparse.entries import as_sparse
from graphjit.ops.sparse.shaping import sparse_reorder


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    if not isinstance(value, SparseTensor | SparseTensorValue):
        return convert_to_tensor(value, dtype, name)
    value = as_sparse(value)
    if dtype is not None and not as_dtype(dtype).is_compatible_with(value.dtype):
        raise RuntimeError(f"Asked for dtype {as_dtype(dtype).name}, but the SparseTensor has {value.dtype.name}")
    return value


def dense_to_sparse(tensor: Any, absent: Any = 0) -> SparseTensor:
    """The elements that differ from `absent`."""
    tensor = convert_to_tensor(tensor)
    indices = array.where(math.not_equal(tensor, absent))
    return SparseTensor(indices, array.gather_nd(tensor, indices), array.shape(tensor, out_type=int64))


def _as_int64(x: Any) -> Tensor:
    return math.cast(convert_to_tensor(x, preferred_dtype=int64), int64)


def sparse_eye(num_rows: Any, num_columns: Any = None, dtype: Any = float32, name: str | None = None) -> SparseTensor:
    with name_scope(name, "eye", [num_rows, num_columns]):
        rows = _as_int64(num_rows)
        columns = rows if num_columns is None else _as_int64(num_columns)
        diagonal = math.range(math.minimum(rows, columns), dtype=int64)
        return SparseTensor(array.stack([diagonal, diagonal], 1), array.ones_like(diagonal, dtype), [rows, columns])


def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    """Puts each value where its id says: the id takes the place of the last coordinate. Several ids give more axes."""
    several = isinstance(sp_ids, list | tuple) and not isinstance(sp_ids, SparseTensorValue)
    ids, sizes = (sp_ids, vocab_size) if several else ([sp_ids], [vocab_size])
    if isinstance(vocab_size, list | tuple) != several:
        raise TypeError("sp_ids and vocab_size must both be lists, or neither")
    if len(ids) != len(sizes):
        raise ValueError(f"There are {len(ids)} tensors of ids, but {len(sizes)} vocabulary sizes")
    ids, values = list(map(as_sparse, ids)), as_sparse(sp_values).values
    with name_scope(name, "SparseMerge", [*ids, values]):
        columns = [array.expand_dims(math.cast(x.values, int64), 1) for x in ids]
        shape = array.concat([ids[0].dense_shape[:-1], list(map(_as_int64, sizes))], 0)
        result = SparseTensor(array.concat([ids[0].indices[:, :-1], *columns], 1), values, shape)
        return result if already_sorted else sparse_reorder(result)


def sparse_to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """For each innermost row of ids, `vocab_size` booleans that say which it holds."""
    ids = as_sparse(sp_input)
    with name_scope(name, "SparseToIndicator", [ids]) as scope:
        marks = SparseTensor(ids.indices, array.fill(array.shape(ids.values), True), ids.dense_shape)
        return sparse_tensor_to_dense(sparse_merge(ids, marks, vocab_size, already_sorted=True), False, False, scope)


def sparse_mask(a: IndexedSlices, mask_indices: Any, name: str | None = None) -> IndexedSlices:
    """`a` without the slices at `mask_indices`."""
    with name_scope(name, "sparse_mask", [a, mask_indices]) as scope:
        indices, kept = array.setdiff1d(a.indices, mask_indices)
        return IndexedSlices(array.gather(a.values, kept, name=scope), indices, a.dense_shape)
