"""Recurrent cells, and the ways of running one over time.

Programs also import this package as `tensorflow.python.ops.rnn`, `rnn_cell` and `rnn_cell_impl`, for private names.
"""

from graphjit.library.recurrent import base, linear, steps
from graphjit.library.recurrent.base import LayerRNNCell, LSTMStateTuple, RNNCell, assert_like_rnncell
from graphjit.library.recurrent.cells import BasicLSTMCell, BasicRNNCell, GRUCell, LSTMCell
from graphjit.library.recurrent.looped import bidirectional_dynamic_rnn, dynamic_rnn, raw_rnn
from graphjit.library.recurrent.unrolled import static_bidirectional_rnn, static_rnn, static_state_saving_rnn
from graphjit.library.recurrent.wrappers import DeviceWrapper, DropoutWrapper, MultiRNNCell, ResidualWrapper

ASSERT_LIKE_RNNCELL_ERROR_REGEXP = "is not an RNNCell"
_BIAS_VARIABLE_NAME, _WEIGHTS_VARIABLE_NAME = "bias", "kernel"
_Linear, _linear = linear.Linear, linear.linear
_concat, _like_rnncell, _zero_state_tensors = base.batch_shape, base.is_like_cell, base.zero_tensors
_best_effort_input_batch_size, _transpose_batch_time = steps.best_effort_input_batch_size, steps.transpose_batch_time
_infer_state_dtype = steps.output_dtype
