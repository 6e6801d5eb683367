"""`tf.contrib.compiler.jit`: a hint that has no effect, since graphjit compiles every graph."""

from graphjit.library.functions.xla import jit_scope as experimental_jit_scope
from graphjit.tf._namespace import publish

__all__ = ["experimental_jit_scope"]

publish(__name__)
