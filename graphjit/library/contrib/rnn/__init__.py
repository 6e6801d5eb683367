"""`tf.contrib.rnn`: all of `tf.nn.rnn_cell`, with more cells, wrappers and ways to run them."""

from graphjit.library.contrib.rnn.blocks import (
    FusedRNNCell,
    FusedRNNCellAdaptor,
    GRUBlockCell,
    GRUBlockCellV2,
    LSTMBlockCell,
    LSTMBlockFusedCell,
    TimeReversedFusedRNN,
)
from graphjit.library.contrib.rnn.cells import (
    Conv1DLSTMCell,
    Conv2DLSTMCell,
    Conv3DLSTMCell,
    ConvLSTMCell,
    CoupledInputForgetGateLSTMCell,
    LayerNormBasicLSTMCell,
    NASCell,
    UGRNNCell,
)
from graphjit.library.contrib.rnn.stacks import stack_bidirectional_dynamic_rnn, stack_bidirectional_rnn
from graphjit.library.contrib.rnn.wrappers import (
    AttentionCellWrapper,
    EmbeddingWrapper,
    HighwayWrapper,
    InputProjectionWrapper,
    OutputProjectionWrapper,
)
from graphjit.library.recurrent import (
    BasicLSTMCell,
    BasicRNNCell,
    DeviceWrapper,
    DropoutWrapper,
    GRUCell,
    LayerRNNCell,
    LSTMCell,
    LSTMStateTuple,
    MultiRNNCell,
    ResidualWrapper,
    RNNCell,
    _Linear,
    _linear,
    static_bidirectional_rnn,
    static_rnn,
    static_state_saving_rnn,
)
from graphjit.library.recurrent.steps import best_effort_input_batch_size, transpose_batch_time
