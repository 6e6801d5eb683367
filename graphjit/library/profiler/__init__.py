"""`tf.profiler`: reports of a graph's parameters and arithmetic, and of the time that traced runs took."""
