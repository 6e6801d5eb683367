"""`tf.contrib.legacy_seq2seq`: sequence-to-sequence models that are unrolled over Python lists of steps."""
