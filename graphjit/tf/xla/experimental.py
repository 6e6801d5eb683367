"""`tf.xla.experimental`."""

from graphjit.library.functions.xla import compile, jit_scope
from graphjit.tf._namespace import publish

__all__ = ["compile", "jit_scope"]

publish(__name__)
