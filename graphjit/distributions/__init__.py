"""`tf.distributions`: batches of probability distributions, whose methods build graph ops."""

from graphjit.distributions.base import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    ReparameterizationType,
)
from graphjit.distributions.continuous import Laplace, Normal, StudentT, Uniform
from graphjit.distributions.discrete import Bernoulli, Categorical, DirichletMultinomial, Multinomial
from graphjit.distributions.divergences import RegisterKL, kl_divergence
from graphjit.distributions.gammas import Beta, Dirichlet, Exponential, Gamma
