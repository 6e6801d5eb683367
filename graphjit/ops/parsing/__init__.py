"""From strings to tensors: Example records, CSV, numbers, raw bytes and serialized tensors. These ops run in Python."""

from graphjit.ops.parsing.examples import parse_example, parse_single_example
from graphjit.ops.parsing.messages import decode_compressed, decode_json_example, parse_tensor, serialize_tensor
from graphjit.ops.parsing.sequences import parse_sequence_example, parse_single_sequence_example
from graphjit.ops.parsing.serialized import (
    deserialize_many_sparse,
    deserialize_sparse,
    serialize_many_sparse,
    serialize_sparse,
)
from graphjit.ops.parsing.sparse import (
    SparseTensor,
    SparseTensorValue,
    sparse_placeholder,
    sparse_tensor_to_dense,
    sparse_to_dense,
)
from graphjit.ops.parsing.specs import FixedLenFeature, FixedLenSequenceFeature, SparseFeature, VarLenFeature
from graphjit.ops.parsing.text import decode_csv, decode_raw, string_to_number
