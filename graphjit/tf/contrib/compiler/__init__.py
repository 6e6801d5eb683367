"""`tf.contrib.compiler`: hints for XLA."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.compiler import jit

__all__ = ["jit"]

publish(__name__)
