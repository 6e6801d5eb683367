"""What recurrent networks do past the end of their sequences."""

import numpy as np

from kit import arr, fed, feeds, fix_weights, i32, nan, run_fixed, session, variables_by_name


def _padded(tf, length):
    x = arr(2, 4, 3)
    x[:, length:] = nan
    return fed(tf, x, [None, 4, 3])


def _with_gradients(tf, results, x):
    flat = tf.contrib.framework.nest.flatten(results)
    loss = tf.add_n([tf.reduce_sum(tf.sin(y)) for y in flat])
    weights = sorted(tf.trainable_variables(), key=lambda v: v.name)
    return [run_fixed(tf, [results, tf.gradients(loss, [x] + weights)]), [y.shape.as_list() for y in flat], sorted(variables_by_name(tf))]


def static_rnn_stops_at_the_longest(tf, tmp):
    x, cells = _padded(tf, 2), tf.nn.rnn_cell
    cell = cells.MultiRNNCell([cells.LSTMCell(2), cells.GRUCell(2)])
    return _with_gradients(tf, tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=fed(tf, i32([2, 1]))), x)


def static_rnn_with_constant_lengths(tf, tmp):
    x = _padded(tf, 2)
    return _with_gradients(tf, [
        tf.nn.static_rnn(tf.nn.rnn_cell.BasicRNNCell(2), tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=lengths, scope="of%d" % k)
        for k, lengths in enumerate([[1, 2], [0, 0]])
    ], x)  # fmt: skip


def static_bidirectional_rnn_stops_at_the_longest(tf, tmp):
    x, cell = _padded(tf, 3), tf.nn.rnn_cell.BasicRNNCell
    return _with_gradients(tf, tf.nn.static_bidirectional_rnn(cell(2), cell(2), tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=fed(tf, i32([1, 3]))), x)


def state_saving_rnn_stops_at_the_longest(tf, tmp):
    class Saver:
        state = lambda self, name: tf.ones([2, 2])
        save_state = lambda self, name, value: value

    x = _padded(tf, 2)
    return _with_gradients(tf, tf.nn.static_state_saving_rnn(tf.nn.rnn_cell.BasicRNNCell(2), tf.unstack(x, axis=1), Saver(), "h", fed(tf, i32([2, 2]))), x)


def dynamic_rnn_stops_at_the_longest(tf, tmp):
    x, cell = _padded(tf, 2), tf.nn.rnn_cell.BasicRNNCell
    return _with_gradients(tf, tf.nn.bidirectional_dynamic_rnn(cell(2), cell(2), x, fed(tf, i32([2, 1])), dtype=tf.float32), x)[0]


def keras_cell_in_static_rnn(tf, tmp):
    x = _padded(tf, 2)
    return _with_gradients(tf, tf.nn.static_rnn(tf.keras.layers.GRUCell(2), tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=fed(tf, i32([2, 1]))), x)[:2]


def skipped_steps_have_no_effects(tf, tmp):
    calls = []

    class Cell(tf.nn.rnn_cell.RNNCell):
        state_size, output_size = (2, tf.TensorShape([])), 2

        def call(self, ids, state):
            with tf.control_dependencies([tf.py_func(lambda: calls.append(1), [], [])]):
                total = state[0] + tf.gather(tf.get_variable("table", [5, 2]), ids)
            return total, (total, state[1] + 1)

    ids, lengths = fed(tf, i32([[1, 2], [3, 4], [-1, -1], [-1, -1]])), tf.placeholder(tf.int32, [2])
    results = tf.nn.static_rnn(Cell(), tf.unstack(ids), (tf.zeros([2, 2]), tf.constant(0)), tf.float32, lengths)
    with session(tf) as sess:
        fix_weights(tf, sess)
        return [(sess.run(results, {lengths: np.int32(n), **feeds(tf)}), len(calls)) for n in ([2, 1], [0, 0], [1, 1])]
