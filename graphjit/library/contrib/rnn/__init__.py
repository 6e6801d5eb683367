"""The implementation of `tf.contrib.rnn`: all of `tf.nn.rnn_cell`, with more cells, wrappers and ways to run them."""
