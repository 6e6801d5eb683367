"""`tf.metrics`: each gives its value so far and an update op, and keeps its totals in local variables."""
