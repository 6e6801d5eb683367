"""`tf.contrib.opt`: SciPy's minimizers, and variants of the built-in optimizers."""

from graphjit.contrib.opt.adam_variants import AdaMaxOptimizer, LazyAdamOptimizer, NadamOptimizer
from graphjit.contrib.opt.averaging import MovingAverageOptimizer
from graphjit.contrib.opt.external import ExternalOptimizerInterface, ScipyOptimizerInterface
from graphjit.contrib.opt.weight_decay import (
    AdamWOptimizer,
    DecoupledWeightDecayExtension,
    MomentumWOptimizer,
    extend_with_decoupled_weight_decay,
)
