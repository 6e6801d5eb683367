"""Ops on strings and on whole files. All are host calls."""

from graphjit.ops.persistence.filenames import string_join
from graphjit.ops.strings.conversions import as_string, decode_base64, encode_base64
from graphjit.ops.strings.crosses import sparse_cross, sparse_cross_hashed
from graphjit.ops.strings.editing import string_length, string_lower, string_strip, string_upper, substr
from graphjit.ops.strings.files import matching_files, read_file, write_file
from graphjit.ops.strings.hashing import (
    string_to_hash_bucket,
    string_to_hash_bucket_fast,
    string_to_hash_bucket_strong,
)
from graphjit.ops.strings.patterns import regex_full_match, regex_replace
from graphjit.ops.strings.pieces import reduce_join, string_format, string_split, string_split_v2
from graphjit.ops.strings.unicode import (
    bytes_split,
    unicode_decode,
    unicode_decode_with_offsets,
    unicode_encode,
    unicode_split,
    unicode_split_with_offsets,
    unicode_transcode,
)
