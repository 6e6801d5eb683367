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
from graphjit.library.contrib.distributions.scalars import Logistic, NormalWithSoftplusScale, Poisson, RelaxedBernoulli
from graphjit.library.distributions import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    DirichletMultinomial,
    Distribution,
    Exponential,
    Gamma,
    Laplace,
    Multinomial,
    Normal,
    RegisterKL,
    ReparameterizationType,
    StudentT,
    Uniform,
    kl_divergence,
)
