"""Reverse-mode differentiation of the Graph level. Gradients are ordinary ops, so they can be differentiated again."""

from graphjit.library.autodiff.backprop import Options, backpropagate
from graphjit.library.autodiff.custom import custom_gradient, variables_read
from graphjit.library.autodiff.derivatives import AggregationMethod, UnconnectedGradients, gradients, hessians
