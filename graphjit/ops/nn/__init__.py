"""The ops of neural networks: activations, biases, softmax, losses, dropout, normalisation and embeddings."""

from graphjit.ops.nn.activations import crelu, elu, leaky_relu, relu, relu6, selu, softplus, softsign, swish
from graphjit.ops.nn.beams import gather_tree
from graphjit.ops.nn.bias import bias_add, relu_layer, xw_plus_b
from graphjit.ops.nn.candidates import (
    all_candidate_sampler,
    compute_accidental_hits,
    fixed_unigram_candidate_sampler,
    learned_unigram_candidate_sampler,
    log_uniform_candidate_sampler,
    uniform_candidate_sampler,
)
from graphjit.ops.nn.cross_entropy import (
    softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits,
)
from graphjit.ops.nn.dropping import dropout
from graphjit.ops.nn.embedding import embedding_lookup
from graphjit.ops.nn.losses import (
    log_poisson_loss,
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from graphjit.ops.nn.normalization import (
    batch_norm_with_global_normalization,
    batch_normalization,
    moments,
    normalize_moments,
    sufficient_statistics,
    weighted_moments,
)
from graphjit.ops.nn.probabilities import log_softmax, softmax
from graphjit.ops.nn.sampled import nce_loss, sampled_softmax_loss
