"""Top-level names: graphs and tensors as messages. The message classes are in compat's table, and load when used."""

from graphjit.formats import graph_def as _attaches_as_graph_def
from graphjit.formats.graph_import import import_graph_def
from graphjit.formats.tensors import make_ndarray, make_tensor_proto
