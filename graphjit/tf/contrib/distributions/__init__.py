"""`tf.contrib.distributions`: all of `tf.distributions`, and the much-used ones that only contrib had."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.distributions.compound import Independent, Mixture, MixtureSameFamily
from graphjit.library.contrib.distributions.counts import (
    Binomial,
    Deterministic,
    Geometric,
    NegativeBinomial,
    VectorDeterministic,
)
from graphjit.library.contrib.distributions.estimates import (
    assign_log_moving_mean_exp,
    assign_moving_mean_variance,
    moving_mean_variance,
    normal_conjugates_known_scale_posterior,
    normal_conjugates_known_scale_predictive,
)
from graphjit.library.contrib.distributions.functions import (
    SeedStream,
    fill_triangular,
    fill_triangular_inverse,
    matrix_diag_transform,
    percentile,
    reduce_weighted_logsumexp,
    softplus_inverse,
    tridiag,
)
from graphjit.library.contrib.distributions.multivariate import (
    MultivariateNormalDiag,
    MultivariateNormalDiagPlusLowRank,
    MultivariateNormalDiagWithSoftplusScale,
    MultivariateNormalFullCovariance,
    MultivariateNormalTriL,
)
from graphjit.library.contrib.distributions.one_hot import (
    ExpRelaxedOneHotCategorical,
    OneHotCategorical,
    RelaxedOneHotCategorical,
)
from graphjit.library.contrib.distributions.scalars import (
    Cauchy,
    Chi2,
    Chi2WithAbsDf,
    HalfNormal,
    InverseGamma,
    InverseGammaWithSoftplusConcentrationRate,
    Logistic,
    Poisson,
    RelaxedBernoulli,
)
from graphjit.library.contrib.distributions.transformed import (
    Kumaraswamy,
    QuantizedDistribution,
    SinhArcsinh,
    TransformedDistribution,
    VectorExponentialDiag,
    VectorLaplaceDiag,
)
from graphjit.library.contrib.distributions.wishart import WishartCholesky, WishartFull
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

if TYPE_CHECKING:
    from graphjit.tf.contrib.distributions import bijectors

__all__ = [
    "Bernoulli", "Beta", "BetaWithSoftplusConcentration", "Binomial", "Categorical", "Cauchy", "Chi2", "Chi2WithAbsDf",
    "Deterministic", "Dirichlet", "DirichletMultinomial", "Distribution", "ExpRelaxedOneHotCategorical", "Exponential",
    "ExponentialWithSoftplusRate", "FULLY_REPARAMETERIZED", "Gamma", "GammaWithSoftplusConcentrationRate", "Geometric",
    "HalfNormal", "Independent", "InverseGamma", "InverseGammaWithSoftplusConcentrationRate", "Kumaraswamy", "Laplace",
    "LaplaceWithSoftplusScale", "Logistic", "Mixture", "MixtureSameFamily", "Multinomial", "MultivariateNormalDiag",
    "MultivariateNormalDiagPlusLowRank", "MultivariateNormalDiagWithSoftplusScale", "MultivariateNormalFullCovariance",
    "MultivariateNormalTriL", "NOT_REPARAMETERIZED", "NegativeBinomial", "Normal", "NormalWithSoftplusScale",
    "OneHotCategorical", "Poisson", "QuantizedDistribution", "RegisterKL", "RelaxedBernoulli",
    "RelaxedOneHotCategorical", "ReparameterizationType", "SeedStream", "SinhArcsinh", "StudentT",
    "StudentTWithAbsDfSoftplusScale", "TransformedDistribution", "Uniform", "VectorDeterministic",
    "VectorExponentialDiag", "VectorLaplaceDiag", "WishartCholesky", "WishartFull", "assign_log_moving_mean_exp",
    "assign_moving_mean_variance", "bijectors", "fill_triangular", "fill_triangular_inverse", "kl_divergence",
    "matrix_diag_transform", "moving_mean_variance", "normal_conjugates_known_scale_posterior",
    "normal_conjugates_known_scale_predictive", "percentile", "reduce_weighted_logsumexp", "softplus_inverse",
    "tridiag",
]  # fmt: skip

publish(__name__)
