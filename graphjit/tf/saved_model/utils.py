"""`tf.saved_model.utils`."""

from graphjit.library.saved_model.utils import build_tensor_info, get_tensor_from_tensor_info
from graphjit.tf._namespace import publish

__all__ = ["build_tensor_info", "get_tensor_from_tensor_info"]

publish(__name__)
