"""`tf.saved_model.builder`."""

from graphjit.library.saved_model.builder import SavedModelBuilder
from graphjit.tf._namespace import publish

__all__ = ["SavedModelBuilder"]

publish(__name__)
