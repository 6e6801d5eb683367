"""`tensorflow.examples`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.examples import tutorials

__all__ = ["tutorials"]

publish(__name__)
