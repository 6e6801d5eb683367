"""The names of `compat.v2.test` that behave differently."""

from graphjit.library.gradient_checker import compute_gradient_of_function

compute_gradient = compute_gradient_of_function
