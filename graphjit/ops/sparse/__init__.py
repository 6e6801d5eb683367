"""Ops on sparse tensors. Their cost follows the number of entries, and all but sets and edit distances are compiled."""

from graphjit.ops.parsing.sparse import (
    SparseTensor,
    SparseTensorValue,
    sparse_placeholder,
    sparse_tensor_to_dense,
    sparse_to_dense,
)
from graphjit.ops.sparse.arithmetic import (
    sparse_add,
    sparse_dense_cwise_add,
    sparse_maximum,
    sparse_minimum,
    sparse_tensor_dense_matmul,
)
from graphjit.ops.sparse.building import (
    convert_to_tensor_or_sparse_tensor,
    dense_to_sparse,
    sparse_eye,
    sparse_mask,
    sparse_merge,
    sparse_to_indicator,
)
from graphjit.ops.sparse.embedding import embedding_lookup_sparse, safe_embedding_lookup_sparse
from graphjit.ops.sparse.reductions import (
    sparse_reduce_max,
    sparse_reduce_max_sparse,
    sparse_reduce_sum,
    sparse_reduce_sum_sparse,
    sparse_softmax,
)
from graphjit.ops.sparse.selecting import sparse_fill_empty_rows, sparse_retain, sparse_slice, sparse_split
from graphjit.ops.sparse.sequences import edit_distance, set_difference, set_intersection, set_size, set_union
from graphjit.ops.sparse.shaping import (
    sparse_concat,
    sparse_expand_dims,
    sparse_reorder,
    sparse_reset_shape,
    sparse_reshape,
    sparse_transpose,
)
