"""`tf.sparse`: tensors that store only some of their elements."""

from graphjit.library.train.accumulators import SparseConditionalAccumulator
from graphjit.ops.math import sparse_segment_mean as segment_mean
from graphjit.ops.math import sparse_segment_sqrt_n as segment_sqrt_n
from graphjit.ops.math import sparse_segment_sum as segment_sum
from graphjit.ops.parsing import SparseTensor
from graphjit.ops.parsing import sparse_placeholder as placeholder
from graphjit.ops.parsing import sparse_tensor_to_dense as to_dense
from graphjit.ops.sparse import sparse_add as add
from graphjit.ops.sparse import sparse_concat as concat
from graphjit.ops.sparse import sparse_expand_dims as expand_dims
from graphjit.ops.sparse import sparse_eye as eye
from graphjit.ops.sparse import sparse_fill_empty_rows as fill_empty_rows
from graphjit.ops.sparse import sparse_mask as mask
from graphjit.ops.sparse import sparse_maximum as maximum
from graphjit.ops.sparse import sparse_merge as merge
from graphjit.ops.sparse import sparse_minimum as minimum
from graphjit.ops.sparse import sparse_reduce_max as reduce_max
from graphjit.ops.sparse import sparse_reduce_max_sparse as reduce_max_sparse
from graphjit.ops.sparse import sparse_reduce_sum as reduce_sum
from graphjit.ops.sparse import sparse_reduce_sum_sparse as reduce_sum_sparse
from graphjit.ops.sparse import sparse_reorder as reorder
from graphjit.ops.sparse import sparse_reset_shape as reset_shape
from graphjit.ops.sparse import sparse_reshape as reshape
from graphjit.ops.sparse import sparse_retain as retain
from graphjit.ops.sparse import sparse_slice as slice
from graphjit.ops.sparse import sparse_softmax as softmax
from graphjit.ops.sparse import sparse_split as split
from graphjit.ops.sparse import sparse_tensor_dense_matmul as matmul
from graphjit.ops.sparse import sparse_tensor_dense_matmul as sparse_dense_matmul
from graphjit.ops.sparse import sparse_to_indicator as to_indicator
from graphjit.ops.sparse import sparse_transpose as transpose
from graphjit.ops.strings import sparse_cross as cross
from graphjit.ops.strings import sparse_cross_hashed as cross_hashed
from graphjit.tf._namespace import publish

__all__ = [
    "SparseConditionalAccumulator", "SparseTensor", "add", "concat", "cross", "cross_hashed", "expand_dims", "eye",
    "fill_empty_rows", "mask", "matmul", "maximum", "merge", "minimum", "placeholder", "reduce_max",
    "reduce_max_sparse", "reduce_sum", "reduce_sum_sparse", "reorder", "reset_shape", "reshape", "retain",
    "segment_mean", "segment_sqrt_n", "segment_sum", "slice", "softmax", "sparse_dense_matmul", "split", "to_dense",
    "to_indicator", "transpose",
]  # fmt: skip

publish(__name__)
