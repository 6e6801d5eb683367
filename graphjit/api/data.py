"""Top-level names: the `data` namespace, parsing, and sparse tensors."""

from graphjit.library import data
from graphjit.ops.parsing import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    SparseTensor,
    SparseTensorValue,
    VarLenFeature,
    decode_csv,
    decode_raw,
    parse_example,
    parse_single_example,
    sparse_placeholder,
    sparse_tensor_to_dense,
    sparse_to_dense,
    string_to_number,
)
from graphjit.runtime import fetches as _fetches

_fetches.COMPOSITES.append((SparseTensor, SparseTensor._components, SparseTensorValue))
