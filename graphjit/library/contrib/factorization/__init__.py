"""The implementation of `tf.contrib.factorization`: k-means clustering as a graph."""
