"""`tf.keras.datasets`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.datasets import fashion_mnist, mnist

__all__ = ["fashion_mnist", "mnist"]

publish(__name__)
