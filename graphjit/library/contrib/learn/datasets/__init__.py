"""`tf.contrib.learn.datasets`: MNIST, and readers of CSV files."""

from graphjit.library.contrib.learn.datasets.base import load_dataset
