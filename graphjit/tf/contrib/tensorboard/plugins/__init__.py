"""`tf.contrib.tensorboard.plugins`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.tensorboard.plugins import projector

__all__ = ["projector"]

publish(__name__)
