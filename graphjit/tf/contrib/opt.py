"""`tf.contrib.opt`: SciPy's minimizers, and variants of the built-in optimizers."""

from graphjit.library.contrib.opt.adam_variants import AdaMaxOptimizer, LazyAdamOptimizer, NadamOptimizer
from graphjit.library.contrib.opt.averaging import MovingAverageOptimizer
from graphjit.library.contrib.opt.external import ExternalOptimizerInterface, ScipyOptimizerInterface
from graphjit.library.contrib.opt.norms import (
    LARSOptimizer,
    MultitaskOptimizerWrapper,
    VariableClippingOptimizer,
    clip_gradients_by_global_norm,
)
from graphjit.library.contrib.opt.signs import AddSignOptimizer, PowerSignOptimizer
from graphjit.library.contrib.opt.weight_decay import (
    AdamWOptimizer,
    DecoupledWeightDecayExtension,
    MomentumWOptimizer,
    extend_with_decoupled_weight_decay,
)
from graphjit.tf._namespace import publish

__all__ = [
    "AdaMaxOptimizer", "AdamWOptimizer", "AddSignOptimizer", "DecoupledWeightDecayExtension",
    "ExternalOptimizerInterface", "LARSOptimizer", "LazyAdamOptimizer", "MomentumWOptimizer", "MovingAverageOptimizer",
    "MultitaskOptimizerWrapper", "NadamOptimizer", "PowerSignOptimizer", "ScipyOptimizerInterface",
    "VariableClippingOptimizer", "clip_gradients_by_global_norm", "extend_with_decoupled_weight_decay",
]  # fmt: skip

publish(__name__)
