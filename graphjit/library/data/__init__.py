"""The implementation of `tf.data`: input pipelines."""
