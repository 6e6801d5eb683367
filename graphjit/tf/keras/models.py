"""`tf.keras.models`."""

from graphjit.library.keras.models import Model, Sequential
from graphjit.tf._namespace import publish

__all__ = ["Model", "Sequential"]

publish(__name__)
