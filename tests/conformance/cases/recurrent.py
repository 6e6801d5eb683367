"""Recurrent cells and wrappers, and the ways of running them: variable names, values, gradients and errors."""

import numpy as np

from kit import arr, fed, i32, names, raised, run, run_fixed, run_raises, session, steps, submodule, tolerance

close = tolerance(1e-4, 1e-5)


def _variables(tf):
    return [(v.name, v.shape.as_list()) for v in tf.global_variables()]


def _flat(tf, values):
    return tf.nest.flatten(values)


def _described(tf, results, xs=None):
    """With `xs`, also the gradients for those and for the variables."""
    flat = _flat(tf, results)
    grads = [] if xs is None else tf.gradients([tf.reduce_sum(tf.sin(y)) for y in flat], xs + tf.trainable_variables())
    return [
        _variables(tf),
        [str(y.shape) for y in flat],
        run_fixed(tf, [results, [tf.convert_to_tensor(g) for g in grads]]),
    ]


def _x(tf):
    return fed(tf, arr(2, 3), [None, 3])


def _sequences(tf):
    return fed(tf, arr(2, 4, 3), [None, None, 3])


def _twice(tf, cell, x):
    output, state = cell(x, cell.zero_state(2, tf.float32))
    return cell(x, state)


def _each(tf, cells, x=None):
    x, results = fed(tf, arr(2, 3)) if x is None else x, []
    for k, cell in enumerate(cells):
        with tf.variable_scope("c%d" % k):
            results.append(_twice(tf, cell, x))
    return [[str(c.state_size) for c in cells], [str(c.output_size) for c in cells], _described(tf, results)]


@close
def cells(tf, tmp):
    rc = tf.nn.rnn_cell
    return _each(
        tf,
        [
            rc.BasicRNNCell(2, "relu"),
            rc.GRUCell(2, name="named"),
            rc.BasicLSTMCell(2, 0.5),
            rc.BasicLSTMCell(2, state_is_tuple=False),
            rc.LSTMCell(2, True, 0.1, num_proj=3, proj_clip=0.02),
            rc.LSTMCell(2, num_proj=1, state_is_tuple=False, activation=tf.nn.relu),
        ],
    )


@close
def wrappers(tf, tmp):
    rc = tf.nn.rnn_cell
    gru = rc.GRUCell(3)
    return _each(
        tf,
        [
            rc.MultiRNNCell([rc.BasicLSTMCell(2), rc.GRUCell(2)]),
            rc.MultiRNNCell([gru] * 2),
            rc.MultiRNNCell([rc.BasicLSTMCell(2, state_is_tuple=False), rc.GRUCell(2)], state_is_tuple=False),
            rc.ResidualWrapper(rc.GRUCell(3)),
            rc.ResidualWrapper(rc.GRUCell(3), lambda x, y: x * y),
            rc.DeviceWrapper(rc.GRUCell(2), "/cpu:0"),
        ],
    )


@close
def a_graph_seed_gives_the_same_weights_and_masks(tf, tmp):
    rc, results = tf.nn.rnn_cell, []
    tf.set_random_seed(3)
    x, fixed, n = _sequences(tf), fed(tf, arr(2, 4, 3)), fed(tf, i32([3, 1]))
    results.append(tf.nn.dynamic_rnn(rc.BasicLSTMCell(2), x, dtype=tf.float32, scope="a"))
    results.append(tf.nn.dynamic_rnn(rc.GRUCell(2), fixed, n, dtype=tf.float32, scope="b"))
    stack = rc.MultiRNNCell([rc.DropoutWrapper(rc.LSTMCell(2), output_keep_prob=0.5) for _ in range(2)])
    results.append(tf.nn.dynamic_rnn(stack, x, n, stack.zero_state(2, tf.float32), scope="c"))
    results.append(
        tf.nn.static_bidirectional_rnn(rc.BasicRNNCell(2), rc.BasicRNNCell(2), [_x(tf)] * 2, dtype=tf.float32)
    )
    results.append(
        tf.nn.bidirectional_dynamic_rnn(rc.BasicRNNCell(2), rc.BasicRNNCell(2), x, dtype=tf.float32, scope="d")
    )
    return [
        [v.initial_value.op.name for v in tf.global_variables()],
        [op.get_attr("seed2") for op in tf.get_default_graph().get_operations() if op.type == "RandomUniform"],
        names(_flat(tf, results)),
        run(tf, results),
    ]


@close
def dropout_with_a_seed(tf, tmp):
    rc, x, keep = tf.nn.rnn_cell, _sequences(tf), fed(tf, np.float32(0.6))
    plain = rc.DropoutWrapper(rc.BasicLSTMCell(3), 0.7, keep, 0.5, seed=1)
    variational = rc.DropoutWrapper(rc.BasicLSTMCell(3), 0.7, keep, 0.5, True, 3, tf.float32, 2)
    everything = rc.DropoutWrapper(
        rc.BasicLSTMCell(3), state_keep_prob=0.5, seed=3, dropout_state_filter_visitor=lambda s: True
    )
    return _described(
        tf,
        [
            _twice(tf, plain, _x(tf)),
            _twice(tf, everything, _x(tf)),
            tf.nn.dynamic_rnn(variational, x, dtype=tf.float32),
        ],
    )


@close
def subclasses_old_and_new(tf, tmp):
    rc = tf.nn.rnn_cell

    class Old(rc.RNNCell):
        def __init__(self):
            self.units = 2

        state_size = output_size = property(lambda self: self.units)

        def __call__(self, inputs, state, scope=None):
            with tf.variable_scope(scope or type(self).__name__):
                y = tf.tanh(submodule(tf, "contrib.rnn.python.ops.core_rnn_cell")._linear([inputs, state], 2, True))
            return y, y

    class Getting(rc.RNNCell):
        state_size = output_size = property(lambda self: 2)

        def call(self, inputs, state):
            y = tf.layers.dense(inputs, 2) + state * tf.get_variable("decay", [2])
            return y, y

    class Changed(rc.BasicRNNCell):
        def call(self, inputs, state):
            y = self._activation(tf.matmul(tf.concat([inputs, state], 1), self._kernel)) * self._num_units
            return y, y

    x, getting = _x(tf), Getting()
    results = [
        tf.nn.static_rnn(rc.MultiRNNCell([rc.DropoutWrapper(Old()), Changed(2)]), [x, x], dtype=tf.float32),
        _twice(tf, getting, x),
        tf.nn.dynamic_rnn(Old(), _sequences(tf), dtype=tf.float32, scope="loop"),
    ]
    return [names(getting.trainable_variables), _described(tf, results)]


def scopes_and_sharing(tf, tmp):
    rc, x = tf.nn.rnn_cell, _sequences(tf)
    go = lambda cell, **kwargs: tf.nn.dynamic_rnn(cell, x, dtype=tf.float32, **kwargs)
    cell, stack = rc.GRUCell(2), rc.MultiRNNCell([rc.BasicRNNCell(2), rc.BasicRNNCell(2)])
    go(cell), go(cell), go(cell, scope="elsewhere"), go(stack), go(stack)
    errors = [
        raised(tf, lambda: go(rc.GRUCell(2)), "already exists"),
        raised(tf, lambda: go(rc.GRUCell(2, reuse=True))),
        raised(tf, lambda: go(rc.GRUCell(2, reuse=True), scope="new"), "does not exist"),
    ]
    for reuse in (None, True):
        with tf.variable_scope("model", reuse=reuse, initializer=tf.ones_initializer()):
            go(rc.MultiRNNCell([rc.LSTMCell(1)]))
    rc.BasicRNNCell(1)(_x(tf), tf.zeros([2, 1]), scope="given")
    rc.MultiRNNCell([rc.BasicRNNCell(1)])(_x(tf), [tf.zeros([2, 1])], scope="stack")
    return [
        errors,
        _variables(tf),
        names(cell.variables),
        names(stack.trainable_weights),
        run(tf, tf.global_variables("model|rnn/gru.*bias")),
    ]


def zero_states(tf, tmp):
    rc = tf.nn.rnn_cell
    cell = rc.MultiRNNCell([rc.LSTMCell(2, num_proj=1), rc.DropoutWrapper(rc.GRUCell(3))])
    states = [
        cell.zero_state(2, tf.float64),
        cell.zero_state(fed(tf, i32(1)), tf.float32),
        cell.zero_state(tf.constant(1), tf.float32),
        rc.GRUCell(2).get_initial_state(_x(tf)),
        rc.GRUCell(2).zero_state(tf.Dimension(1), tf.float32),
    ]
    return [
        names(_flat(tf, states)),
        [str(s.shape) for s in _flat(tf, states)],
        states[0][0].dtype.name,
        run(tf, states),
    ]


@close
def stacked_lstm_stops_at_the_longest_sequence(tf, tmp):
    rc, x = tf.nn.rnn_cell, _sequences(tf)
    return _described(
        tf,
        tf.nn.dynamic_rnn(
            rc.MultiRNNCell([rc.LSTMCell(2), rc.LSTMCell(2)]), x, fed(tf, np.int64([1, 2]), [None]), dtype=tf.float32
        ),
        [x],
    )


def no_sequence_has_a_step(tf, tmp):
    x = _sequences(tf)
    return _described(
        tf, tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(2), x, fed(tf, i32([0, 0])), tf.constant(arr(2, 2))), [x]
    )


@close
def nested_inputs_and_outputs(tf, tmp):
    class Pairs(tf.nn.rnn_cell.RNNCell):
        state_size, output_size = (2, tf.TensorShape([])), (2, tf.TensorShape([1, 3]))

        def call(self, inputs, state):
            total = state[0] + inputs[0]
            return (total, inputs[1][:, None] * state[1][:, None, None]), (total, state[1] + 1)

    a, b, n = fed(tf, arr(3, 2, 2)), fed(tf, arr(3, 2, 3)), [3, 1]
    return _described(
        tf,
        [
            tf.nn.dynamic_rnn(Pairs(), (a, b), n, dtype=tf.float32, time_major=True),
            tf.nn.static_bidirectional_rnn(Pairs(), Pairs(), list(zip(tf.unstack(a), tf.unstack(b))), dtype=tf.float32),
        ],
    )


@close
def static_bidirectional_with_lengths(tf, tmp):
    rc, x = tf.nn.rnn_cell, fed(tf, arr(2, 3, 3), [None, 3, 3])
    return _described(
        tf,
        tf.nn.static_bidirectional_rnn(
            rc.BasicRNNCell(2),
            rc.BasicRNNCell(2),
            tf.unstack(x, axis=1),
            dtype=tf.float32,
            sequence_length=fed(tf, i32([2, 1]), [None]),
        ),
        [x],
    )


@close
def state_is_saved_between_runs(tf, tmp):
    class Saver:
        kept = {name: tf.Variable(tf.zeros([2, 2]), trainable=False) for name in "ch"}
        state = lambda self, name: self.kept[name] + 0
        save_state = lambda self, name, value: self.kept[name].assign(value)

    cell = tf.nn.rnn_cell.LSTMCell(2, initializer=tf.constant_initializer(0.3))
    return steps(tf, tf.nn.static_state_saving_rnn(cell, [_x(tf)] * 2, Saver(), ("c", "h")), 2)


@close
def raw_rnn_feeds_outputs_back(tf, tmp):
    cell, x, n = tf.nn.rnn_cell.BasicRNNCell(3), _x(tf), fed(tf, i32([3, 1]))

    def plain(time, output, state, total):
        return (
            (time >= n, x, cell.zero_state(2, tf.float32), None, None)
            if output is None
            else (time >= n, output, state, output, None)
        )

    def summing(time, output, state, total):
        if output is None:
            return time >= n, x, x, tf.zeros([], tf.int64), 0.0
        return time >= n, x, state, tf.argmax(output, 1), total + tf.reduce_sum(output)

    x.set_shape([2, 3])
    first, second = tf.nn.raw_rnn(cell, plain), tf.nn.raw_rnn(cell, summing)
    return [
        first[2] is None,
        _described(tf, [first[0].stack(), first[1]], [x]),
        run_fixed(tf, [second[0].stack(), second[1:]]),
    ]


def mistakes(tf, tmp):
    rc, nn, x, f = tf.nn.rnn_cell, tf.nn, _sequences(tf), tf.float32
    cell = lambda: rc.GRUCell(2, reuse=tf.AUTO_REUSE)
    actions = [
        lambda: nn.dynamic_rnn(cell(), x),
        lambda: nn.dynamic_rnn(object(), x, dtype=f),
        lambda: nn.dynamic_rnn(cell(), _x(tf), dtype=f),
        lambda: nn.dynamic_rnn(cell(), tf.placeholder(f, [2, 3, None]), dtype=f),
        lambda: nn.dynamic_rnn(cell(), x, [[1]], dtype=f),
        lambda: nn.dynamic_rnn(cell(), tf.zeros([1, 2, 3], tf.int32), dtype=f),
        lambda: nn.static_rnn(cell(), x, dtype=f),
        lambda: nn.static_rnn(cell(), [], dtype=f),
        lambda: nn.static_rnn(cell(), [x], dtype=f),
        lambda: rc.MultiRNNCell([]),
        lambda: rc.MultiRNNCell(cell()),
        lambda: rc.MultiRNNCell([rc.LSTMCell(1)], False),
        lambda: rc.MultiRNNCell([cell()])(_x(tf), _x(tf)),
        lambda: rc.DropoutWrapper(cell(), 1.5),
        lambda: rc.DropoutWrapper(cell(), variational_recurrent=True),
        lambda: rc.DropoutWrapper(3),
        lambda: _twice(tf, rc.ResidualWrapper(rc.GRUCell(2)), _x(tf)),
        lambda: rc.RNNCell().state_size,
        lambda: _twice(tf, rc.MultiRNNCell([rc.BasicRNNCell(2)] * 2), _x(tf)),
    ]
    return [raised(tf, action) for action in actions]


def lengths_must_fit_the_batch(tf, tmp):
    return run_raises(
        tf,
        tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(2), _sequences(tf), fed(tf, i32([1]), [None]), dtype=tf.float32),
    )


def private_paths(tf, tmp):
    rnn, impl = submodule(tf, "python.ops.rnn"), submodule(tf, "python.ops.rnn_cell_impl")
    same = [
        rnn.dynamic_rnn is tf.nn.dynamic_rnn,
        submodule(tf, "python.ops.rnn_cell").GRUCell is tf.contrib.rnn.GRUCell,
        impl.LayerRNNCell is tf.contrib.rnn.LayerRNNCell,
        submodule(tf, "contrib.rnn.python.ops.rnn_cell").HighwayWrapper is tf.contrib.rnn.HighwayWrapper,
        submodule(tf, "contrib.seq2seq.python.ops.helper").Helper is tf.contrib.seq2seq.Helper,
        submodule(tf, "contrib.legacy_seq2seq.python.ops.seq2seq").rnn_decoder is tf.contrib.legacy_seq2seq.rnn_decoder,
    ]
    return [
        same,
        run(tf, [impl._zero_state_tensors((1, 2), 2, tf.int32), rnn._transpose_batch_time(tf.constant(arr(1, 2, 3)))]),
    ]


@close
def contrib_cells(tf, tmp):
    rnn = tf.contrib.rnn
    return _each(
        tf,
        [
            rnn.LayerNormBasicLSTMCell(3),
            rnn.LayerNormBasicLSTMCell(2, layer_norm=False, dropout_keep_prob=0.5, dropout_prob_seed=1),
            rnn.LSTMBlockCell(2),
            rnn.GRUBlockCell(2),
            rnn.GRUBlockCellV2(2),
            rnn.CoupledInputForgetGateLSTMCell(2),
            rnn.NASCell(2, 3, True),
            rnn.UGRNNCell(2),
            rnn.CoupledInputForgetGateLSTMCell(3, True, None, 2, 0.1, 2, 2, state_is_tuple=False, layer_norm=True),
        ],
    )


def contrib_initial_values(tf, tmp):
    rnn, x, half = tf.contrib.rnn, _x(tf), tf.constant_initializer(0.5)
    with tf.variable_scope("s", initializer=tf.constant_initializer(0.25)):
        for k, cell in enumerate(
            [
                rnn.LayerNormBasicLSTMCell(1, norm_gain=2.0, norm_shift=0.5),
                rnn.LayerNormBasicLSTMCell(1, layer_norm=False),
                rnn.LSTMBlockCell(1, use_peephole=True),
                rnn.GRUBlockCell(1),
                rnn.CoupledInputForgetGateLSTMCell(1, True, half, 1),
                rnn.NASCell(1, 1, True),
                rnn.UGRNNCell(1, half),
                rnn.HighwayWrapper(rnn.GRUCell(3, None, None, half, half), False, 2.0),
                rnn.OutputProjectionWrapper(rnn.LSTMCell(1, True, None, half, 1), 1),
            ]
        ):
            with tf.variable_scope("c%d" % k):
                cell(x, cell.zero_state(2, tf.float32))
    with session(tf) as sess:
        return [
            (v.name, float(value.mean())) for v, value in zip(tf.global_variables(), sess.run(tf.global_variables()))
        ]


@close
def block_cell_gradient_passes_through_its_clip(tf, tmp):
    x = fed(tf, arr(2, 3))
    return _described(tf, _twice(tf, tf.contrib.rnn.LSTMBlockCell(2, 0.5, 0.1, True), x), [x])


@close
def contrib_wrappers(tf, tmp):
    rnn = tf.contrib.rnn
    return _each(
        tf,
        [
            rnn.OutputProjectionWrapper(rnn.GRUCell(2), 3, tf.tanh),
            rnn.InputProjectionWrapper(rnn.GRUCell(2), 2),
            rnn.AttentionCellWrapper(rnn.BasicLSTMCell(2), 3),
            rnn.AttentionCellWrapper(rnn.GRUCell(2), 2, 3, 1, 2, state_is_tuple=False),
        ],
    )


@close
def highways_and_embeddings(tf, tmp):
    rnn, x = tf.contrib.rnn, _x(tf)
    return _described(
        tf,
        [
            tf.nn.static_rnn(rnn.HighwayWrapper(rnn.GRUCell(3), coupled), [x, x], dtype=tf.float32, scope=str(coupled))
            for coupled in (True, False)
        ]
        + [tf.nn.static_rnn(rnn.EmbeddingWrapper(rnn.LSTMCell(2), 4, 3), [fed(tf, i32([3, 0]))] * 2, dtype=tf.float32)],
    )


@close
def convolutional_lstm(tf, tmp):
    rnn, x = tf.contrib.rnn, fed(tf, arr(2, 3, 2, 2))
    return _each(
        tf,
        [
            rnn.ConvLSTMCell(2, [3, 2, 2], 1, [2, 2]),
            rnn.Conv2DLSTMCell(input_shape=[3, 2, 2], output_channels=2, kernel_shape=[1, 1], use_bias=False),
        ],
        x,
    )


@close
def fused_cells(tf, tmp):
    rnn, x, n = tf.contrib.rnn, fed(tf, arr(3, 2, 3)), fed(tf, i32([3, 1]))
    return _described(
        tf,
        [
            rnn.LSTMBlockFusedCell(2)(x, dtype=tf.float32, sequence_length=n),
            rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(2, name="back"))(x, dtype=tf.float32, sequence_length=n),
            rnn.FusedRNNCellAdaptor(rnn.BasicRNNCell(2))(x, dtype=tf.float32),
            rnn.FusedRNNCellAdaptor(rnn.BasicRNNCell(2), True)(x, dtype=tf.float32, scope="loop"),
        ],
    )


@close
def bidirectional_stacks(tf, tmp):
    rnn, x, n = tf.contrib.rnn, _x(tf), fed(tf, i32([2, 1]))
    pair = lambda: [rnn.BasicRNNCell(2), rnn.BasicRNNCell(2)]
    return _described(
        tf,
        [
            rnn.stack_bidirectional_rnn(pair(), pair(), [x, -x], dtype=tf.float32, scope="unrolled"),
            rnn.stack_bidirectional_dynamic_rnn(
                pair(), pair(), _sequences(tf), [tf.ones([2, 2])] * 2, dtype=tf.float32, sequence_length=n
            ),
        ],
    )
