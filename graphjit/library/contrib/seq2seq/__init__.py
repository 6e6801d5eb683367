"""`tf.contrib.seq2seq`: decoders that run in a loop, their helpers, attention, and the loss for sequences."""

# Programs import these private names from TensorFlow's files below `contrib.seq2seq.python.ops`.
from graphjit.library.contrib.seq2seq.attention import (
    _bahdanau_score,
    _BaseAttentionMechanism,
    _compute_attention,
    _luong_score,
)
from graphjit.library.contrib.seq2seq.beam_search import _mask_probs, gather_tree_from_array
from graphjit.library.contrib.seq2seq.helpers import _unstack_ta, bernoulli_sample, categorical_sample
from graphjit.library.contrib.seq2seq.monotonic import _BaseMonotonicAttentionMechanism, _monotonic_probability_fn
from graphjit.library.recurrent import _transpose_batch_time, _zero_state_tensors
