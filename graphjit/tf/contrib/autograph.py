"""`tf.contrib.autograph`. Its functions run as plain Python, as those of `tf.autograph` do."""

from graphjit.library.internal.autograph import convert, do_not_convert, to_graph
from graphjit.tf._namespace import publish

__all__ = ["convert", "do_not_convert", "to_graph"]

publish(__name__)
