"""The implementation of `tf.contrib.learn.datasets`: MNIST, and readers of CSV files."""
