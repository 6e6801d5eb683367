"""`tf.examples.tutorials.mnist`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.examples.tutorials.mnist import input_data

__all__ = ["input_data"]

publish(__name__)
