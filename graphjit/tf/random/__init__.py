"""`tf.random`: the random ops under their shorter names."""

from typing import TYPE_CHECKING

from graphjit.ops.nn import (
    all_candidate_sampler,
    fixed_unigram_candidate_sampler,
    learned_unigram_candidate_sampler,
    log_uniform_candidate_sampler,
    uniform_candidate_sampler,
)
from graphjit.ops.random import (
    categorical,
    get_seed,
    multinomial,
    set_random_seed,
    stateless_categorical,
    stateless_multinomial,
    stateless_truncated_normal,
    truncated_normal,
)
from graphjit.ops.random import random_gamma as gamma
from graphjit.ops.random import random_normal as normal
from graphjit.ops.random import random_poisson as poisson
from graphjit.ops.random import random_shuffle as shuffle
from graphjit.ops.random import random_uniform as uniform
from graphjit.ops.random import stateless_random_normal as stateless_normal
from graphjit.ops.random import stateless_random_uniform as stateless_uniform
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.random import experimental

__all__ = [
    "all_candidate_sampler", "categorical", "experimental", "fixed_unigram_candidate_sampler", "gamma", "get_seed",
    "learned_unigram_candidate_sampler", "log_uniform_candidate_sampler", "multinomial", "normal", "poisson",
    "set_random_seed", "shuffle", "stateless_categorical", "stateless_multinomial", "stateless_normal",
    "stateless_truncated_normal", "stateless_uniform", "truncated_normal", "uniform", "uniform_candidate_sampler",
]  # fmt: skip

publish(__name__)
