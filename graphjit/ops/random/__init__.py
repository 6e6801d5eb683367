"""Random ops. Each keeps its own place in a stream, which every new Session starts from the beginning."""

from graphjit.ops.random.basic import random_normal, random_uniform, truncated_normal
from graphjit.ops.random.choices import categorical, multinomial, random_crop, random_shuffle
from graphjit.ops.random.rejection import random_gamma, random_poisson
from graphjit.ops.random.seeds import get_seed, set_random_seed
from graphjit.ops.random.stateless import (
    stateless_categorical,
    stateless_multinomial,
    stateless_random_normal,
    stateless_random_uniform,
    stateless_truncated_normal,
)
