"""`tf.keras.datasets.cifar10`."""

from graphjit.library.keras.datasets.cifar import load_cifar10 as load_data
from graphjit.tf._namespace import publish

__all__ = ["load_data"]

publish(__name__)
