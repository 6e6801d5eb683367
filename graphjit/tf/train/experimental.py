"""`tf.train.experimental`: Python state in object-based checkpoints."""

from graphjit.library.tracking.python_state import PythonState
from graphjit.library.train.loss_scaling import (
    DynamicLossScale,
    FixedLossScale,
    LossScale,
    MixedPrecisionLossScaleOptimizer,
    disable_mixed_precision_graph_rewrite,
    enable_mixed_precision_graph_rewrite,
)
from graphjit.tf._namespace import publish

__all__ = [
    "DynamicLossScale", "FixedLossScale", "LossScale", "MixedPrecisionLossScaleOptimizer", "PythonState",
    "disable_mixed_precision_graph_rewrite", "enable_mixed_precision_graph_rewrite",
]  # fmt: skip

publish(__name__)
