"""cuDNN's networks, NCCL and memory statistics. TensorFlow runs none of them on a CPU, so nothing is recorded.

The networks are compared with the compatible cells instead, whose values are recorded, by way of a checkpoint.
"""


import numpy as np
import pytest

import graphjit as tf

cudnn = tf.contrib.cudnn_rnn
CELLS = {
    "CudnnLSTM": lambda units: cudnn.CudnnCompatibleLSTMCell(units),
    "CudnnGRU": lambda units: cudnn.CudnnCompatibleGRUCell(units),
    "CudnnRNNTanh": lambda units: tf.nn.rnn_cell.BasicRNNCell(units),
    "CudnnRNNRelu": lambda units: tf.nn.rnn_cell.BasicRNNCell(units, tf.nn.relu),
}
X, LENGTHS = np.random.RandomState(0).randn(5, 3, 4).astype(np.float32), [5, 2, 0]
RANDOM = tf.random_uniform_initializer(-1, 1)


def _close(a, b):
    for x, y in zip(tf.nest.flatten(a), tf.nest.flatten(b), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-5)


def _with_gradient(outputs, last, x):
    loss = tf.reduce_sum(tf.sin(outputs)) + tf.reduce_sum(last * last)
    return loss, [outputs, last, tf.gradients(loss, x)]


@pytest.mark.parametrize(
    ("kind", "direction", "lengths"),
    [
        ("CudnnLSTM", "unidirectional", None),
        pytest.param("CudnnLSTM", "bidirectional", LENGTHS, marks=pytest.mark.slow),
        pytest.param("CudnnGRU", "bidirectional", LENGTHS, marks=pytest.mark.slow),
        pytest.param("CudnnRNNTanh", "bidirectional", None, marks=pytest.mark.slow),
        pytest.param("CudnnRNNRelu", "unidirectional", LENGTHS, marks=pytest.mark.slow),
    ],
)
def test_a_checkpoint_gives_the_compatible_cells_the_same_values_and_gradients(kind, direction, lengths, tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, None, 4])
        layer = getattr(cudnn, kind)(2, 3, direction=direction, bias_initializer=RANDOM, name="net")
        outputs, state = layer(x, sequence_lengths=lengths)
        loss, fetches = _with_gradient(outputs, state[0][-1], x)
        kernels, _ = layer.saveable.format_converter.opaque_to_tf_canonical(tf.gradients(loss, layer.kernel)[0])
        session.run(tf.global_variables_initializer())
        found = session.run([fetches, kernels], {x: X})
        path, keys = tf.train.Saver().save(session, str(tmp_path / "model")), [s.name for s in layer.saveable.specs]
        session.run(tf.global_variables_initializer())
        tf.train.Saver([layer.saveable]).restore(session, path)
        _close(session.run([fetches, kernels], {x: X}), found)
    with tf.Graph().as_default(), tf.Session() as session, tf.variable_scope("net"):
        x, cells = tf.placeholder(tf.float32, [None, None, 4]), [CELLS[kind](3) for _ in range(4)]
        options = {"sequence_length": lengths, "dtype": tf.float32, "time_major": True}
        if direction == "bidirectional":
            outputs, _, states = tf.contrib.rnn.stack_bidirectional_dynamic_rnn(cells[:2], cells[2:], x, **options)
        else:
            outputs, states = tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells[:2]), x, **options)
        loss, fetches = _with_gradient(outputs, tf.nest.flatten(states)[-1], x)
        variables = {variable.op.name: variable for variable in tf.global_variables()}
        kernels = tf.gradients(loss, [variables[key] for key in keys if key.endswith("kernel")])
        tf.train.Saver().restore(session, path)
        _close(session.run([fetches, kernels], {x: X}), found)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["CudnnLSTM", "CudnnGRU"])
def test_gradients_of_states_and_parameters_match_differences_under_dropout(kind):
    def evaluate(make_fetch, values):
        with tf.Session() as session:  # each Session draws the same masks
            return session.run(make_fetch, dict(zip(inputs, values)))

    with tf.Graph().as_default():
        layer = getattr(cudnn, kind)(2, 2, dropout=0.4, seed=1, dtype=tf.float64)
        state = tuple(tf.placeholder(tf.float64, [3, 2, 2]) for _ in layer.state_shape(3))
        outputs, last = layer(tf.constant(X.transpose(1, 0, 2), tf.float64), state, LENGTHS, time_major=False)
        loss, inputs = tf.reduce_sum(tf.sin(outputs)) + tf.reduce_sum(tf.sin(last)), [*state, layer.kernel]
        random = np.random.RandomState(1)
        values, steps = ([random.randn(*x.shape.as_list()) for x in inputs] for _ in range(2))
        slope = sum(np.vdot(*pair) for pair in zip(evaluate(tf.gradients(loss, inputs), values), steps))
        ends = [evaluate(loss, [x + sign * 1e-6 * step for x, step in zip(values, steps)]) for sign in (1, -1)]
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


def test_the_buffer_has_all_matrices_before_all_biases():
    from graphjit.library.contrib.cudnn_rnn.functions import CudnnGRU

    with tf.Graph().as_default(), tf.Session() as session:
        model = CudnnGRU(2, 2, 3)
        assert session.run(model.params_size()) == 3 * (6 + 4 + 4 + 4) + 24
        weights, biases = session.run(model.params_to_canonical(np.arange(78, dtype=np.float32)))
        assert weights[1].tolist() == [[6, 7, 8], [9, 10, 11]] and weights[6][0, 0] == 30 and biases[0][0] == 54
        with pytest.raises(tf.errors.InvalidArgumentError, match="params must be a vector of 78 values"):
            session.run(model(tf.zeros([1, 1, 3]), tf.zeros([2, 1, 2]), tf.zeros([77])))


@pytest.mark.parametrize("gates", [3, 4])
def test_keras_layers_match_the_plain_ones_with_converted_weights(gates):
    layers, options = tf.keras.layers, {"return_sequences": True, "return_state": True, "go_backwards": True}
    with tf.Graph().as_default(), tf.Session() as session:
        fast = (layers.CuDNNLSTM if gates == 4 else layers.CuDNNGRU)(2, bias_initializer=RANDOM, **options)
        fast = type(fast).from_config(fast.get_config())
        options |= {"recurrent_activation": "sigmoid"}
        plain = layers.LSTM(2, **options) if gates == 4 else layers.GRU(2, reset_after=True, **options)
        results = [layer(tf.constant(X)) for layer in (fast, plain)]
        *kernels, bias = fast.get_weights()
        kernels = [np.hstack([part.reshape(2, -1).T for part in np.hsplit(x, gates)]) for x in kernels]
        plain.set_weights([*kernels, bias.reshape(2, -1).sum(0) if gates == 4 else bias.reshape(2, -1)])
        _close(*session.run(results))


def test_nccl_reduces_across_towers():
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as session:
        parts = []
        for k in range(2):
            with tf.device(f"/gpu:{k}"):
                parts.append(tf.constant([2.0 + k, -k]))
        sums = tf.contrib.nccl.all_sum(parts)
        assert [x.device for x in sums] == [x.device for x in parts]
        found = session.run([sums[1], tf.contrib.nccl.all_max(parts)[0], tf.gradients(sums, parts)[0]])
        assert np.array(found).tolist() == [[5, -1], [3, 0], [2, 2]]
        with pytest.raises(ValueError, match="Device assignment required"):
            tf.contrib.nccl.all_sum([tf.constant(1.0)])


def test_memory_statistics_are_in_order():
    stats = tf.contrib.memory_stats
    with tf.Graph().as_default(), tf.Session() as session:
        used, peak, limit = (session.run(make()) for make in (stats.BytesInUse, stats.MaxBytesInUse, stats.BytesLimit))
        assert 2**20 < used <= peak + 2**20 < limit
