"""`tf.distributions`: batches of probability distributions, whose methods build graph ops."""

from graphjit.library.distributions.base import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    ReparameterizationType,
)
from graphjit.library.distributions.continuous import Laplace, Normal, StudentT, Uniform
from graphjit.library.distributions.discrete import Bernoulli, Categorical, DirichletMultinomial, Multinomial
from graphjit.library.distributions.divergences import RegisterKL, kl_divergence
from graphjit.library.distributions.gammas import Beta, Dirichlet, Exponential, Gamma
from graphjit.tf._namespace import publish

__all__ = [
    "Bernoulli", "Beta", "Categorical", "Dirichlet", "DirichletMultinomial", "Distribution", "Exponential",
    "FULLY_REPARAMETERIZED", "Gamma", "Laplace", "Multinomial", "NOT_REPARAMETERIZED", "Normal", "RegisterKL",
    "ReparameterizationType", "StudentT", "Uniform", "kl_divergence",
]  # fmt: skip

publish(__name__)
