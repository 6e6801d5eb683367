"""`tf.xla`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.xla import experimental

__all__ = ["experimental"]

publish(__name__)
