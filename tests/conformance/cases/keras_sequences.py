"""Keras' recurrent layers with constants, given states, nested values and cells of a program's own."""

import numpy as np

from kit import arr, fed, feeds, raised, run, session


def _x(tf, shape="static"):
    return fed(tf, arr(2, 3, 2), shape)


def _with_fixed_weights(tf, layers, fetches):
    with session(tf) as sess:
        for layer in layers:
            layer.set_weights([0.5 * arr(*w.shape.as_list(), seed=k) for k, w in enumerate(layer.weights)])
        return sess.run(fetches, feeds(tf))


def _scaling_cell(tf):
    class Scaling(tf.keras.layers.Layer):
        state_size = output_size = 2

        def call(self, inputs, states, constants):
            total = 0.5 * states[0] + inputs * constants[0] + len(constants) * constants[-1]
            return total, [total]

    return Scaling()


def constants_in_each_form(tf, tmp):
    RNN, x = tf.keras.layers.RNN, _x(tf)
    c, d, h = (fed(tf, arr(2, 2, seed=k)) for k in (1, 2, 3))
    results = [
        RNN(_scaling_cell(tf), unroll=unroll)(x, constants=constants, initial_state=state)
        for unroll in (False, True) for constants, state in [(c, None), ([c, d], h), ((d,), (h,))]
    ]  # fmt: skip
    again = RNN(_scaling_cell(tf), return_sequences=True)
    results += [again(x, h, c), again([x, h, d]), again([x, d])]
    results += [RNN([_scaling_cell(tf), _scaling_cell(tf)], go_backwards=True)(x, constants=c)]
    refused = raised(tf, lambda: RNN(tf.keras.layers.GRUCell(2))(x, constants=c), "constants")
    return run(tf, [results, tf.gradients(results[0], c)]), refused


def constants_and_states_in_a_model(tf, tmp):
    layers = tf.keras.layers
    x, c, h, g = layers.Input([3, 2]), layers.Input([2]), layers.Input([2]), layers.Input([2])
    one = layers.RNN(_scaling_cell(tf))(x, initial_state=h, constants=c)
    both = layers.Bidirectional(layers.RNN(_scaling_cell(tf), return_sequences=True, return_state=True))
    model = tf.keras.Model([x, c, h, g], [one, *both(x, initial_state=[h, g], constants=c)])
    values = [arr(2, 3, 2)] + [arr(2, 2, seed=k) for k in (1, 2, 3)]
    return model.predict(values), run(tf, tf.keras.Model([x, c, h], one)([tf.constant(2 * v) for v in values[:3]]))


def states_of_stacked_cells(tf, tmp):
    layers, x = tf.keras.layers, _x(tf, [None, None, 2])
    layer = layers.RNN([layers.LSTMCell(2), layers.GRUCell(3)], return_state=True)
    first = layer(x)
    return _with_fixed_weights(tf, [layer], [first, layer(x, initial_state=first[1:])])


def first_states_of_stacked_cells(tf, tmp):
    class Primed(tf.keras.layers.Layer):
        state_size = 2

        def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
            return tf.ones([batch_size, 2], dtype)

        def call(self, inputs, states):
            return inputs + states[0], [inputs * states[0]]

    return run(tf, [tf.keras.layers.RNN(cell)(_x(tf)) for cell in (Primed(), [Primed(), Primed()])])


def nested_inputs_and_outputs(tf, tmp):
    class Pair(tf.keras.layers.Layer):
        state_size = output_size = (2, tf.TensorShape([2, 2]))

        def call(self, inputs, states):
            a, b = states[0] + inputs[0], states[1] * 0.5 + inputs[1]
            return (a * 2, b), (a, b)

    inputs, mask = (_x(tf), fed(tf, arr(2, 3, 2, 2))), tf.constant([[True, False, True], [False, True, False]])
    RNN = tf.keras.layers.RNN
    return run(tf, [RNN(Pair())(inputs), RNN(Pair(), True, True)(inputs, mask=mask)])


def output_unlike_the_state(tf, tmp):
    class Wide(tf.keras.layers.Layer):
        state_size = 2

        def call(self, inputs, states, training):
            total = states[0] + inputs * (2.0 if training else 1.0)
            return tf.cast(tf.tile(total, [1, 2]), tf.float64), [total]

    mask = tf.constant([[False, True, False], [True, True, False]])
    return run(tf, [
        tf.keras.layers.RNN(Wide(), True, unroll=unroll, zero_output_for_mask=zero)(_x(tf, [None, 3, 2]), mask=m, training=training)
        for unroll in (False, True) for m, zero, training in [(None, False, None), (mask, False, True), (mask, True, False)]
    ])  # fmt: skip


def cells_of_tf_nn(tf, tmp):
    cells, x = tf.nn.rnn_cell, _x(tf)
    layers = [tf.keras.layers.RNN(cell, return_state=True) for cell in (cells.GRUCell(2), cells.LSTMCell(2))]
    return _with_fixed_weights(tf, layers, [layer(x) for layer in layers])


def stateful_stacked_cells(tf, tmp):
    layers = tf.keras.layers
    layer = layers.RNN([layers.LSTMCell(2), layers.GRUCell(3)], stateful=True)
    y = layer(_x(tf))
    with session(tf) as sess:
        layer.set_weights([0.5 * arr(*w.shape.as_list(), seed=k) for k, w in enumerate(layer.weights)])
        found = [sess.run([y, layer.updates], feeds(tf))[0] for _ in range(2)]
        layer.reset_states([np.ones((2, n)) for n in (2, 2, 3)])
        return found, sess.run(y, feeds(tf)), raised(tf, lambda: layer.reset_states([np.ones((1, n)) for n in (2, 2, 3)]))


def stacked_cells_follow_the_learning_phase(tf, tmp):
    layer = tf.keras.layers.RNN([tf.keras.layers.GRUCell(2, dropout=0.5)])
    return _with_fixed_weights(tf, [layer], layer(_x(tf), training=True))


def arguments_by_position(tf, tmp):
    layers, x = tf.keras.layers, _x(tf)
    start = [True, "glorot_uniform", "orthogonal", "zeros"]
    rest = [None, None, None, tf.keras.regularizers.l2(1.0), None, None, None, 0.0, 0.0]
    made = [
        layers.SimpleRNN(2, "tanh", *start, *rest, True, False, True),
        layers.GRU(2, "tanh", "sigmoid", *start, *rest, 2, True, True, False, False, True, True),
        layers.LSTM(2, "tanh", "sigmoid", *start, True, *rest, 0, False, True),
    ]
    return _with_fixed_weights(tf, made, [(layer(x), layer.losses) for layer in made])


def backend_rnn(tf, tmp):
    def step(x, states):
        return x + states[0] * states[1], [states[0] + x]

    x, h, c = _x(tf), fed(tf, arr(2, 2, seed=1)), fed(tf, arr(2, 2, seed=2))
    mask = tf.constant([[1, 0, 1], [0, 1, 1]])
    results = [tf.keras.backend.rnn(step, x, [h], back, mask, [c], unroll) for back in (False, True) for unroll in (False, True)]
    return run(tf, [[last, outputs, list(states)] for last, outputs, states in results])


def time_distributed_own_layer(tf, tmp):
    class Centre(tf.keras.layers.Layer):
        def call(self, x):
            return x - tf.reduce_mean(x, 0)

        def compute_output_shape(self, shape):
            return shape

    return run(tf, [tf.keras.layers.TimeDistributed(Centre())(_x(tf, shape)) for shape in ([2, 3, 2], [None, 3, 2])])


def time_distributed_activity(tf, tmp):
    layers = tf.keras.layers
    layer = layers.TimeDistributed(layers.Dense(2, activity_regularizer=tf.keras.regularizers.l2(1.0)))
    layer(_x(tf))
    return _with_fixed_weights(tf, [layer], tf.add_n(layer.losses))


def each_direction_has_its_own_cell_of_tf_nn(tf, tmp):
    layer = tf.keras.layers.Bidirectional(tf.keras.layers.RNN(tf.nn.rnn_cell.BasicRNNCell(2)))
    return _with_fixed_weights(tf, [layer], layer(_x(tf))), len(layer.weights)


def time_distributed_model(tf, tmp):
    layers = tf.keras.layers
    layer = layers.TimeDistributed(tf.keras.Sequential([layers.Dense(2), layers.Dense(1)]))
    return _with_fixed_weights(tf, [layer], layer(_x(tf))), [w.name for w in layer.weights]
