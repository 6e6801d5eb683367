"""`tf.saved_model.loader`."""

from graphjit.library.saved_model.loader import load, maybe_saved_model_directory
from graphjit.tf._namespace import publish

__all__ = ["load", "maybe_saved_model_directory"]

publish(__name__)
