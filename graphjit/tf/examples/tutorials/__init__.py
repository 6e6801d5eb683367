"""`tf.examples.tutorials`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.examples.tutorials import mnist

__all__ = ["mnist"]

publish(__name__)
