"""The rarer cells, attention mechanisms and layers of tf.contrib."""

import numpy as np

from kit import after, arr, f32, fed, i32, run, run_fixed, submodule, tolerance, with_grads


def _described(tf, fetches):
    return [sorted((v.name, v.shape.as_list()) for v in tf.global_variables()), run_fixed(tf, fetches)]


def _one_step(tf, cells, inputs=None):
    found = []
    for k, cell in enumerate(cells):
        sizes = tf.nest.flatten(cell.state_size)
        state = tf.nest.pack_sequence_as(cell.state_size, [fed(tf, arr(2, n, seed=j)) for j, n in enumerate(sizes)])
        with tf.variable_scope(f"c{k}"):
            found.append(tf.nest.flatten(cell(fed(tf, arr(2, 4, seed=9)) if inputs is None else inputs, state)))
    return _described(tf, found)


@tolerance(1e-4, 1e-5)
def light_cells(tf, tmp):
    rnn = submodule(tf, "contrib.rnn.python.ops.rnn_cell")
    kinds = rnn.IndRNNCell, rnn.IndyGRUCell, rnn.IndyLSTMCell, rnn.SRUCell, rnn.MinimalRNNCell, rnn.CFNCell
    return _one_step(tf, [kind(3) for kind in kinds])


@tolerance(1e-4, 1e-5)
def lstm_variants(tf, tmp):
    rnn = submodule(tf, "contrib.rnn.python.ops.rnn_cell")
    options = {"use_peepholes": True, "cell_clip": 0.7, "num_proj": 2}
    cells = [rnn.LayerNormLSTMCell(3, layer_norm=True, **options), rnn.WeightNormLSTMCell(3, **options)]
    cells += [rnn.GLSTMCell(4, num_proj=2, number_of_groups=2), rnn.CompiledWrapper(rnn.IntersectionRNNCell(3, 3))]
    return _one_step(tf, [*cells, tf.nn.rnn_cell.LSTMCell(3, num_proj=2, num_unit_shards=2, num_proj_shards=3)])


@tolerance(1e-3, 1e-4)
def phased_lstm(tf, tmp):
    return _one_step(tf, [tf.contrib.rnn.PhasedLSTMCell(8, True)], (fed(tf, arr(2, 1)), fed(tf, arr(2, 3))))


@tolerance(1e-4, 1e-5)
def grid_cells(tf, tmp):
    rnn, windows = tf.contrib.rnn, {"feature_size": 2, "frequency_skip": 2}
    both = rnn.BidirectionalGridLSTMCell(
        2, share_time_frequency_weights=True, couple_input_forget_gates=True, num_frequency_blocks=[1, 1],
        start_freqindex_list=[0, 2], end_freqindex_list=[2, 4], backward_slice_offset=1, **windows,
    )  # fmt: skip
    plain = rnn.TimeFreqLSTMCell(2, True, **windows)(fed(tf, arr(2, 4)), fed(tf, arr(2, 8)))
    return [_one_step(tf, [rnn.GridLSTMCell(2, True, num_frequency_blocks=[2], **windows), both]), run_fixed(tf, plain)]


@tolerance(1e-4, 1e-5)
def monotonic_attention(tf, tmp):
    seq2seq, memory, query = tf.contrib.seq2seq, fed(tf, arr(2, 5, 3)), fed(tf, arr(2, 4))
    mechanisms = [
        seq2seq.BahdanauMonotonicAttention(4, memory, [5, 3], True, sigmoid_noise=0.5, sigmoid_noise_seed=2),
        seq2seq.LuongMonotonicAttention(4, memory, scale=True, mode="recursive"),
        seq2seq.LuongMonotonicAttention(4, memory, mode="hard"),
    ]
    return _described(tf, [each(query, each.initial_state(2, tf.float32))[0] for each in mechanisms])


@tolerance(1e-4, 1e-5)
def contrib_layers(tf, tmp):
    layers, x = tf.contrib.layers, fed(tf, arr(2, 3, 4, 2))
    sequences, normalized = layers.images_to_sequence(x), layers.gdn(x)
    found = [sequences, layers.sequence_to_images(sequences, 3, "channels_first"), layers.conv2d_in_plane(x, 2)]
    found += [normalized, tf.gradients(normalized, tf.trainable_variables()[:2]), layers.legacy_relu(x, 3)]
    found += [layers.bow_encoder(fed(tf, np.int64([[1, 0, 2], [0, 0, 0]])), 4, 2)]
    return _described(tf, [found, tf.gradients(layers.scale_gradient(x, tf.constant(0.5)) * x, x)])


@tolerance(1e-4, 1e-5)
def reversible_blocks(tf, tmp):
    def residual(x):
        return tf.layers.dense(x, 3, tf.tanh, name="dense")

    tf.get_variable_scope().set_use_resource(True)
    x = fed(tf, arr(2, 3))
    y = tf.contrib.layers.rev_block(x, 2 * x, residual, residual, 2)
    z = tf.contrib.layers.recompute_grad(residual)(y[0] * y[1])
    return _described(tf, [z, tf.gradients(z, x)])


@tolerance(1e-4, 1e-5)
def contrib_nn(tf, tmp):
    x, alpha = fed(tf, arr(3, 4)), fed(tf, f32(0.3))
    softplus = tf.contrib.nn.scaled_softplus(x, alpha, 0.6)
    return [run(tf, tf.contrib.nn.alpha_dropout(x, 0.6, seed=1)), with_grads(tf, softplus, [x, alpha])]


@tolerance(1e-3, 1e-5)
def scale_and_translate(tf, tmp):
    x, resample = fed(tf, arr(1, 9, 4, 1)), submodule(tf, "python.ops.gen_image_ops").scale_and_translate
    kinds = "lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"
    others = [resample(x, [3, 5], [0.4, 1.25], [0, 0.0], kind, kind != "triangle") for kind in kinds]
    return [run(tf, others), with_grads(tf, resample(x, i32([4, 6]), fed(tf, f32([0.5, 1.5])), [0.3, -1.2]), [x])]


@tolerance(1e-4, 1e-5)
def adaptive_clipping(tf, tmp):
    weight, step = tf.Variable([1.0, -2.0]), tf.train.get_or_create_global_step()
    clip = submodule(tf, "contrib.layers.python.layers.optimizers").adaptive_clipping_fn(0.5, global_step=step)
    loss = tf.reduce_sum(weight**4) * tf.cast(step + 1, tf.float32)
    return after(tf, tf.contrib.layers.optimize_loss(loss, step, 0.01, "SGD", clip_gradients=clip), weight, 4)


@tolerance(1e-4, 1e-5)
def one_encoder_with_two_decoders(tf, tmp):
    ids, cells = [tf.constant([1, 2])], {key: tf.nn.rnn_cell.BasicRNNCell(2) for key in "abc"}
    model = tf.contrib.legacy_seq2seq.one2many_rnn_seq2seq
    return _described(tf, model(ids, {"a": ids, "b": ids}, cells.pop("c"), cells, 3, {"a": 3, "b": 4}, 2))


@tolerance(1e-4, 1e-5)
def wrappers_as_keras_cells(tf, tmp):
    cell = tf.compat.v2.nn.RNNCellResidualWrapper(tf.keras.layers.SimpleRNNCell(3))
    return _described(tf, tf.keras.layers.RNN(cell)(fed(tf, arr(2, 2, 3))))


@tolerance(0.02, 0.02)
def truncated_normal_moments(tf, tmp):
    draw = submodule(tf, "python.ops.random_ops").parameterized_truncated_normal
    x = draw([4, 40000], [0.0, 1.0, 0.0, 0.0], 2.0, [-1.0, 6.0, -9.0, -3.0], [0.5, 99.0, -8.5, 9.0], seed=1)
    return run(tf, tf.nn.moments(x, [1]))
