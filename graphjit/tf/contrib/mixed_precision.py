"""`tf.contrib.mixed_precision`: loss scaling."""

from graphjit.library.contrib.mixed_precision import (
    ExponentialUpdateLossScaleManager,
    FixedLossScaleManager,
    LossScaleManager,
    LossScaleOptimizer,
)
from graphjit.tf._namespace import publish

__all__ = ["ExponentialUpdateLossScaleManager", "FixedLossScaleManager", "LossScaleManager", "LossScaleOptimizer"]

publish(__name__)
