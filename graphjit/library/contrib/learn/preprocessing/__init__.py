"""The implementation of `tf.contrib.learn.preprocessing`: from text to rows of ids."""
