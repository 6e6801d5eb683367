"""From strings to tensors: Example records, CSV, numbers and raw bytes. These ops run in Python."""

from graphjit.ops.parsing.examples import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    VarLenFeature,
    parse_example,
    parse_single_example,
)
from graphjit.ops.parsing.sparse import (
    SparseTensor,
    SparseTensorValue,
    sparse_placeholder,
    sparse_tensor_to_dense,
    sparse_to_dense,
)
from graphjit.ops.parsing.text import decode_csv, decode_raw, string_to_number
