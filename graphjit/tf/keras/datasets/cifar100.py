"""`tf.keras.datasets.cifar100`."""

from graphjit.library.keras.datasets.cifar import load_cifar100 as load_data
from graphjit.tf._namespace import publish

__all__ = ["load_data"]

publish(__name__)
