"""`tf.saved_model.main_op`."""

from graphjit.library.saved_model.main_op import main_op, main_op_with_restore
from graphjit.tf._namespace import publish

__all__ = ["main_op", "main_op_with_restore"]

publish(__name__)
