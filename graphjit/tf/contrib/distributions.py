"""`tf.contrib.distributions`: all of `tf.distributions`, and the much-used ones that only contrib had."""

from graphjit.library.contrib.distributions.compound import Independent, Mixture, MixtureSameFamily
from graphjit.library.contrib.distributions.functions import (
    fill_triangular,
    fill_triangular_inverse,
    matrix_diag_transform,
    percentile,
    softplus_inverse,
)
from graphjit.library.contrib.distributions.multivariate import (
    MultivariateNormalDiag,
    MultivariateNormalDiagWithSoftplusScale,
    MultivariateNormalFullCovariance,
    MultivariateNormalTriL,
)
from graphjit.library.contrib.distributions.one_hot import (
    ExpRelaxedOneHotCategorical,
    OneHotCategorical,
    RelaxedOneHotCategorical,
)
from graphjit.library.contrib.distributions.scalars import Logistic, Poisson, RelaxedBernoulli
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
from graphjit.library.distributions.softplus import (
    BetaWithSoftplusConcentration,
    ExponentialWithSoftplusRate,
    GammaWithSoftplusConcentrationRate,
    LaplaceWithSoftplusScale,
    NormalWithSoftplusScale,
    StudentTWithAbsDfSoftplusScale,
)
from graphjit.tf._namespace import publish

__all__ = [
    "Bernoulli", "Beta", "BetaWithSoftplusConcentration", "Categorical", "Dirichlet", "DirichletMultinomial",
    "Distribution", "ExpRelaxedOneHotCategorical", "Exponential", "ExponentialWithSoftplusRate",
    "FULLY_REPARAMETERIZED", "Gamma", "GammaWithSoftplusConcentrationRate", "Independent", "Laplace",
    "LaplaceWithSoftplusScale", "Logistic", "Mixture", "MixtureSameFamily", "Multinomial", "MultivariateNormalDiag",
    "MultivariateNormalDiagWithSoftplusScale", "MultivariateNormalFullCovariance", "MultivariateNormalTriL",
    "NOT_REPARAMETERIZED", "Normal", "NormalWithSoftplusScale", "OneHotCategorical", "Poisson", "RegisterKL",
    "RelaxedBernoulli", "RelaxedOneHotCategorical", "ReparameterizationType", "StudentT",
    "StudentTWithAbsDfSoftplusScale", "Uniform", "fill_triangular", "fill_triangular_inverse", "kl_divergence",
    "matrix_diag_transform", "percentile", "softplus_inverse",
]  # fmt: skip

publish(__name__)
