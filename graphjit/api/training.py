"""Top-level names: gradients and `tf.train`."""

from graphjit.library import train
from graphjit.library.autodiff import AggregationMethod, UnconnectedGradients, custom_gradient, gradients, hessians
from graphjit.ops import collectives as _collectives  # a graph file may hold them
