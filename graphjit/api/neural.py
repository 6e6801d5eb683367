"""Top-level names: random ops, and the `layers`, `nn` and `random` namespaces."""

from graphjit import nn, random
from graphjit.library import layers
from graphjit.ops.random import (
    get_seed,
    multinomial,
    random_crop,
    random_gamma,
    random_normal,
    random_poisson,
    random_shuffle,
    random_uniform,
    set_random_seed,
    truncated_normal,
)
