"""The implementation of `tf.summary`: the summary ops, and the writer of TensorBoard's files."""
