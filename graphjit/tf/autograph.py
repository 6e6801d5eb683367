"""`tf.autograph`. Its functions run as plain Python, and so cannot branch or loop on tensors."""

from graphjit.library.internal.autograph import set_verbosity, to_graph
from graphjit.tf._namespace import publish

__all__ = ["set_verbosity", "to_graph"]

publish(__name__)
