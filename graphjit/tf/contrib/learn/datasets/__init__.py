"""`tf.contrib.learn.datasets`: MNIST, and readers of CSV files."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.learn.datasets.base import load_dataset
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.learn.datasets import base, mnist

__all__ = ["base", "load_dataset", "mnist"]

publish(__name__)
