"""`tf.saved_model.tag_constants`."""

from graphjit.library.saved_model.tag_constants import GPU, SERVING, TPU, TRAINING
from graphjit.tf._namespace import publish

__all__ = ["GPU", "SERVING", "TPU", "TRAINING"]

publish(__name__)
