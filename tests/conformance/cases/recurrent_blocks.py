"""The op types of the block cells, and the cells that are compatible with cuDNN."""

import numpy as np

from kit import arr, fed, i32, names, run, run_fixed, submodule, tolerance, with_grads


def _operands(tf, *shapes):
    return [fed(tf, arr(*shape, seed=k)) for k, shape in enumerate(shapes)]


def _lstm_operands(tf, *time):
    return _operands(tf, (*time, 2, 4), (2, 3), (2, 3), (7, 12), (3,), (3,), (3,), (12,))


@tolerance(1e-4, 1e-5)
def lstm_block_cell(tf, tmp):
    x, memory, output, w, wci, wcf, wco, b = operands = _lstm_operands(tf)
    step = submodule(tf, "contrib.rnn.python.ops.lstm_ops")._lstm_block_cell
    gates = step(x, memory, output, w, b, wci, wcf, wco, 0.5, 0.6, True)
    return [with_grads(tf, gates[1] + 2 * gates[6], operands), run(tf, list(step(x, memory, output, w, b)))]


@tolerance(1e-4, 1e-5)
def block_lstm(tf, tmp):
    x, memory, output, w, wci, wcf, wco, b = operands = _lstm_operands(tf, 4)
    steps = submodule(tf, "contrib.rnn.python.ops.lstm_ops")._block_lstm(
        fed(tf, np.int64(3)), tf.unstack(x), w, b, memory, output, wci, wcf, wco, 0.5, 0.6, True
    )
    return with_grads(tf, tf.stack(steps[1]) + 2 * tf.stack(steps[6]), operands)


@tolerance(1e-4, 1e-5)
def gru_block_cell(tf, tmp):
    operands = _operands(tf, (2, 4), (2, 3), (7, 6), (7, 3), (6,), (3,))
    gates = submodule(tf, "contrib.rnn.ops.gen_gru_ops").gru_block_cell(*operands)
    return [run(tf, list(gates)), with_grads(tf, gates[3], operands)]


@tolerance(1e-4, 1e-5)
def cudnn_compatible_cells(tf, tmp):
    cudnn = tf.contrib.cudnn_rnn
    cell = tf.nn.rnn_cell.MultiRNNCell([cudnn.CudnnCompatibleLSTMCell(3), cudnn.CudnnCompatibleGRUCell(2)])
    outputs, _ = tf.nn.dynamic_rnn(cell, fed(tf, arr(2, 3, 4)), i32([3, 2]), dtype=tf.float32)
    return [sorted(names(tf.global_variables())), run_fixed(tf, outputs)]
