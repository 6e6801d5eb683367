"""Top-level names: gradients and `tf.train`."""

from graphjit import train
from graphjit.autodiff import AggregationMethod, UnconnectedGradients, custom_gradient, gradients, hessians
from graphjit.ops import collectives as _collectives  # a graph file may hold them
