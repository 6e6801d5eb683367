"""The implementation of `tf.contrib.image`."""
