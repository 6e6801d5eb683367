"""Keras models behind the interfaces of other libraries."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.wrappers import scikit_learn

__all__ = ["scikit_learn"]

publish(__name__)
