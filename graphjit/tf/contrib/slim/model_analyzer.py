"""`tf.contrib.slim.model_analyzer`."""

from graphjit.library.contrib.slim.model_analyzer import analyze_ops, analyze_vars, tensor_description
from graphjit.tf._namespace import publish

__all__ = ["analyze_ops", "analyze_vars", "tensor_description"]

publish(__name__)
