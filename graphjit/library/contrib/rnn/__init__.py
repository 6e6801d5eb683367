"""The implementation of `tf.contrib.rnn`: all of `tf.nn.rnn_cell`, with more cells, wrappers and ways to run them."""

# Programs import these private names from TensorFlow's files below `contrib.rnn.python.ops`.
from graphjit.library.contrib.rnn.blocks import _block_lstm, _lstm_block_cell
from graphjit.library.contrib.rnn.light_cells import CFNCell, MinimalRNNCell
from graphjit.library.contrib.rnn.lstm_variants import LayerNormLSTMCell, WeightNormLSTMCell
from graphjit.library.recurrent import _Linear, _linear
