"""Reverse-mode differentiation of the Graph level. Gradients are ordinary ops, so they can be differentiated again."""

from graphjit.autodiff.backprop import Options, backpropagate
from graphjit.autodiff.custom import custom_gradient, variables_read
from graphjit.autodiff.derivatives import AggregationMethod, UnconnectedGradients, gradients, hessians
