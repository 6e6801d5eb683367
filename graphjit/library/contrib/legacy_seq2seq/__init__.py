"""`tf.contrib.legacy_seq2seq`: sequence-to-sequence models that are unrolled over Python lists of steps."""

# Programs import these private names from TensorFlow's files below `contrib.legacy_seq2seq.python.ops`.
from graphjit.library.contrib.legacy_seq2seq.decoders import _extract_argmax_and_embed
