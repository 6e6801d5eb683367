"""`tf.keras.models`."""

from graphjit.library.keras.engine.network import Model
from graphjit.library.keras.engine.sequential import Sequential
from graphjit.tf._namespace import publish

__all__ = ["Model", "Sequential"]

publish(__name__)
