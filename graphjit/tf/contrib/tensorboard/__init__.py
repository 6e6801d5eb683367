"""`tf.contrib.tensorboard`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.tensorboard import plugins

__all__ = ["plugins"]

publish(__name__)
