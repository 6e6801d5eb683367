"""`tf.keras.preprocessing`."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.preprocessing import image, sequence, text

__all__ = ["image", "sequence", "text"]

publish(__name__)
