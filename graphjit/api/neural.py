"""Top-level names: random ops, and the `nn` and `random` namespaces."""

from graphjit.ops.random import get_seed, random_normal, random_uniform, set_random_seed, truncated_normal
