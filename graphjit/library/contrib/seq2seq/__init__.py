"""`tf.contrib.seq2seq`: decoders that run in a loop, their helpers, attention, and the loss for sequences."""

from graphjit.library.contrib.seq2seq.attention import (
    AttentionMechanism,
    AttentionWrapper,
    AttentionWrapperState,
    BahdanauAttention,
    LuongAttention,
    _bahdanau_score,
    _BaseAttentionMechanism,
    _compute_attention,
    _luong_score,
    hardmax,
)
from graphjit.library.contrib.seq2seq.beam_search import (
    BeamSearchDecoder,
    BeamSearchDecoderOutput,
    BeamSearchDecoderState,
    FinalBeamSearchDecoderOutput,
    tile_batch,
)
from graphjit.library.contrib.seq2seq.decoding import BasicDecoder, BasicDecoderOutput, Decoder, dynamic_decode
from graphjit.library.contrib.seq2seq.helpers import (
    CustomHelper,
    GreedyEmbeddingHelper,
    Helper,
    InferenceHelper,
    SampleEmbeddingHelper,
    ScheduledEmbeddingTrainingHelper,
    ScheduledOutputTrainingHelper,
    TrainingHelper,
    _unstack_ta,
)
from graphjit.library.contrib.seq2seq.losses import sequence_loss
from graphjit.library.recurrent import _transpose_batch_time, _zero_state_tensors
from graphjit.ops.nn import gather_tree
