"""The implementation of `tf.linalg`."""
