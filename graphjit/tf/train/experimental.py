"""`tf.train.experimental`: Python state in object-based checkpoints."""

from graphjit.library.tracking.python_state import PythonState
from graphjit.tf._namespace import publish

__all__ = ["PythonState"]

publish(__name__)
