"""`tf.keras`: its MNIST loaders."""

from graphjit.keras import datasets
