"""`tf.keras.preprocessing`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.preprocessing import sequence

__all__ = ["sequence"]

publish(__name__)
