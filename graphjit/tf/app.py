"""`tf.app`: parses the flags, then runs a program's `main`."""

from graphjit.library.app import run
from graphjit.tf import flags
from graphjit.tf._namespace import publish

__all__ = ["flags", "run"]

publish(__name__)
