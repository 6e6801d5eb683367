"""`tf.strings`."""

from graphjit.ops.parsing import string_to_number as to_number
from graphjit.ops.persistence import string_join as join
from graphjit.ops.strings import (
    as_string,
    bytes_split,
    reduce_join,
    regex_full_match,
    regex_replace,
    substr,
    unicode_decode,
    unicode_decode_with_offsets,
    unicode_encode,
    unicode_split,
    unicode_split_with_offsets,
    unicode_transcode,
)
from graphjit.ops.strings import string_format as format
from graphjit.ops.strings import string_length as length
from graphjit.ops.strings import string_lower as lower
from graphjit.ops.strings import string_split_v2 as split
from graphjit.ops.strings import string_strip as strip
from graphjit.ops.strings import string_to_hash_bucket as to_hash_bucket
from graphjit.ops.strings import string_to_hash_bucket_fast as to_hash_bucket_fast
from graphjit.ops.strings import string_to_hash_bucket_strong as to_hash_bucket_strong
from graphjit.ops.strings import string_upper as upper
from graphjit.ops.strings.scripts import unicode_script
from graphjit.tf._namespace import publish

__all__ = [
    "as_string", "bytes_split", "format", "join", "length", "lower", "reduce_join", "regex_full_match", "regex_replace",
    "split", "strip", "substr", "to_hash_bucket", "to_hash_bucket_fast", "to_hash_bucket_strong", "to_number",
    "unicode_decode", "unicode_decode_with_offsets", "unicode_encode", "unicode_script", "unicode_split",
    "unicode_split_with_offsets", "unicode_transcode", "upper",
]  # fmt: skip

publish(__name__)
