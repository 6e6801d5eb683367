"""`tf.contrib.distributions.bijectors`."""

from graphjit.library.contrib.distributions.bijectors.base import Bijector, Chain, Inline, Invert
from graphjit.library.contrib.distributions.bijectors.elementwise import (
    AbsoluteValue,
    AffineScalar,
    Exp,
    Gumbel,
    Identity,
    Kumaraswamy,
    PowerTransform,
    Sigmoid,
    SinhArcsinh,
    Softplus,
    Softsign,
    Square,
)
from graphjit.library.contrib.distributions.bijectors.flows import (
    BatchNormalization,
    MaskedAutoregressiveFlow,
    RealNVP,
    masked_autoregressive_default_template,
    masked_dense,
    real_nvp_default_template,
)
from graphjit.library.contrib.distributions.bijectors.matrices import (
    CholeskyOuterProduct,
    FillTriangular,
    ScaleTriL,
    TransformDiagonal,
)
from graphjit.library.contrib.distributions.bijectors.vectors import (
    Affine,
    AffineLinearOperator,
    Ordered,
    Permute,
    Reshape,
    SoftmaxCentered,
)
from graphjit.tf._namespace import publish

__all__ = [
    "AbsoluteValue", "Affine", "AffineLinearOperator", "AffineScalar", "BatchNormalization", "Bijector", "Chain",
    "CholeskyOuterProduct", "Exp", "FillTriangular", "Gumbel", "Identity", "Inline", "Invert", "Kumaraswamy",
    "MaskedAutoregressiveFlow", "Ordered", "Permute", "PowerTransform", "RealNVP", "Reshape", "ScaleTriL", "Sigmoid",
    "SinhArcsinh", "SoftmaxCentered", "Softplus", "Softsign", "Square", "TransformDiagonal",
    "masked_autoregressive_default_template", "masked_dense", "real_nvp_default_template",
]  # fmt: skip

publish(__name__)
