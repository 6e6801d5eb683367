"""`tf.contrib.layers`: layers as functions that `arg_scope` can give defaults to, initializers and regularizers."""
