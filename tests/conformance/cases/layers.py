"""tf.layers: variable names and scopes, sharing, defaults, subclasses, and each layer's values."""

import numpy as np

from kit import after, arr, fed, fix_weights, names, raised, run, run_fixed, session, submodule, tolerance


def _variables(tf):
    return [(v.name, v.shape.as_list(), v.dtype.name) for v in tf.global_variables()]


def _described(tf, ys):
    return [names(ys), [str(y.shape) for y in ys], _variables(tf), run_fixed(tf, ys)]


def _batch(tf, *sizes):
    return fed(tf, arr(*sizes), (None,) + sizes[1:])


def dense(tf, tmp):
    dense, x = tf.layers.dense, _batch(tf, 2, 3)
    return _described(
        tf,
        [
            dense(x, 2),
            dense(x, 2, "relu", False),
            dense(_batch(tf, 2, 2, 3), 1, tf.tanh, name="deep"),
            dense(inputs=arr(1, 2), units=2.0),
            dense(x, x.shape[1], "hard_sigmoid"),
        ],
    )


def dtype_comes_from_the_first_input(tf, tmp):
    layer, wide = tf.layers.Dense(2), tf.layers.Dense(2, dtype=tf.float64)
    before = layer.dtype
    ys = [layer(fed(tf, arr(1, 2).astype(np.float64))), wide(_batch(tf, 1, 2))]
    return [before, layer.dtype, [y.dtype.name for y in ys], _variables(tf)]


@tolerance(1e-4, 1e-5)
def convolutions(tf, tmp):
    layers, x1, x2 = tf.layers, _batch(tf, 1, 5, 2), _batch(tf, 1, 4, 5, 2)
    return _described(
        tf,
        [
            layers.conv1d(x1, 2, 3, 2, "same"),
            layers.conv1d(x1, 2, 2, padding="causal", dilation_rate=2),
            layers.conv2d(x2, 2, (2, 3), (2, 1), "SAME", activation=tf.nn.relu),
            layers.conv2d(x2, 1, 2, dilation_rate=2, use_bias=False),
            layers.conv3d(_batch(tf, 1, 3, 3, 3, 1), 2, 2),
            layers.separable_conv1d(x1, 2, 2, 2, depth_multiplier=2),
            layers.separable_conv2d(x2, 2, 3, padding="same", dilation_rate=2),
        ],
    )


@tolerance(1e-4, 1e-5)
def transposed_convolutions(tf, tmp):
    layers, x = tf.layers, _batch(tf, 1, 2, 3, 2)
    return _described(
        tf,
        [
            layers.conv2d_transpose(x, 1, 3, 2),
            layers.conv2d_transpose(x, 2, (1, 2), 2, name="gaps"),
            layers.conv2d_transpose(fed(tf, arr(1, 2, 2, 1), [None, None, 2, 1]), 2, 4, 2, "same"),
            layers.conv3d_transpose(_batch(tf, 1, 1, 2, 2, 1), 1, 2, (1, 2, 1)),
        ],
    )


def pooling_and_flatten(tf, tmp):
    layers, x1, x2, x3 = tf.layers, _batch(tf, 1, 5, 2), _batch(tf, 1, 3, 4, 2), _batch(tf, 1, 2, 3, 3, 2)
    first = {"data_format": "channels_first"}
    return _described(
        tf,
        [
            layers.max_pooling1d(x1, 2, 2),
            layers.average_pooling1d(x1, 2, 1, "same", **first),
            layers.max_pooling2d(x2, (2, 3), 2, "same"),
            layers.average_pooling2d(x2, 2, 1, name="mean"),
            layers.max_pooling3d(x3, 2, 1, **first),
            layers.average_pooling3d(x3, 2, 2, "same"),
            layers.flatten(x1),
            layers.flatten(x2, **first),
            layers.flatten(fed(tf, arr(3))),
            layers.flatten(fed(tf, arr(2, 2, 2), [2, None, 2])),
        ],
    )


def output_shapes_without_a_call(tf, tmp):
    layers, image = tf.layers, [None, 9, None, 6]
    made = [
        layers.Dense(2),
        layers.Conv2D(2, 3, 2),
        layers.Conv2D(2, 3, dilation_rate=2, data_format="channels_first"),
        layers.Conv2DTranspose(2, 3, 2),
        layers.SeparableConv2D(2, 3, 2, "same"),
        layers.MaxPooling2D(2, 2),
        layers.Flatten(),
        layers.Dropout(),
    ]
    return [layer.compute_output_shape(tf.TensorShape(image)).as_list() for layer in made]


def names_are_taken_at_the_first_call(tf, tmp):
    x, a, b, c = _batch(tf, 1, 2), tf.layers.Dense(1), tf.layers.Dense(1), tf.layers.Dense(1, name="c")
    ys = [b(x), a(x), a.apply(x)]
    with tf.variable_scope("outer"):
        ys += [c(x), tf.layers.Dense(1, name="c")(x), tf.layers.dense(x, 1)]
    with tf.name_scope("ops"):
        ys += [
            c(x),
            tf.layers.dense(x, 1),
            tf.layers.dense(x, 1, name="a/b"),
            tf.layers.flatten(x, "f"),
            tf.layers.flatten(x, "f"),
        ]
    return [names(ys), names([a, b, c]), [a.scope_name, c.scope_name], _variables(tf)]


def sharing(tf, tmp):
    x, dense = _batch(tf, 1, 2), tf.layers.dense

    def network(reuse):
        with tf.variable_scope("net", reuse=reuse):
            return dense(dense(x, 3), 1)

    ys = [
        network(False),
        network(True),
        network(tf.AUTO_REUSE),
        dense(x, 1),
        dense(x, 1, reuse=True),
        dense(x, 1, name="auto", reuse=tf.AUTO_REUSE),
        dense(x, 1, name="auto", reuse=tf.AUTO_REUSE),
    ]
    template = tf.make_template("template", lambda: dense(x, 1))
    return [
        _described(tf, ys + [template(), template()]),
        raised(tf, lambda: dense(x, 1, name="auto"), "already exists"),
        raised(tf, lambda: dense(x, 1, name="new", reuse=True), "does not exist"),
        raised(tf, lambda: dense(x, 2, name="auto", reuse=True)),
    ]


def scope_gives_defaults_and_getters(tf, tmp):
    def doubled(getter, *args, **kwargs):
        return getter(*args, **kwargs) * 2

    with tf.variable_scope("s", initializer=tf.ones_initializer(), regularizer=tf.nn.l2_loss, use_resource=True):
        y = tf.layers.dense(_batch(tf, 1, 2), 2)
    with tf.variable_scope("t", custom_getter=doubled):
        z = tf.layers.dense(y, 1, kernel_initializer="ones", bias_initializer=tf.constant_initializer(3))
    return [run(tf, [y, z]), _variables(tf), names(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))]


def regularizers(tf, tmp):
    layer = tf.layers.Dense(
        2,
        kernel_regularizer=tf.nn.l2_loss,
        bias_regularizer=tf.reduce_sum,
        activity_regularizer=tf.nn.l2_loss,
        name="d",
    )
    x = _batch(tf, 3, 2)
    layer(x), layer(x * 2), tf.layers.dense(x, 2, kernel_regularizer=tf.nn.l2_loss, name="d", reuse=True)
    collected = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    return [names(collected), run_fixed(tf, [collected, layer.losses, layer.get_losses_for(None)])]


def constraints_and_frozen_layers(tf, tmp):
    frozen = tf.layers.Dense(2, kernel_initializer="ones", trainable=False)
    y = tf.layers.dense(
        frozen(_batch(tf, 2, 2)),
        1,
        kernel_initializer="ones",
        kernel_constraint=lambda w: tf.clip_by_value(w, -0.1, 0.1),
    )
    step = tf.train.GradientDescentOptimizer(0.1).minimize(y)
    return [
        names(tf.trainable_variables()),
        names(frozen.trainable_weights),
        names(frozen.non_trainable_variables),
        after(tf, step, tf.global_variables()),
    ]


def subclass(tf, tmp):
    class CountingRNNBlock2D(tf.layers.Layer):
        def build(self, input_shape):
            self.gain = self.add_variable("gain", [input_shape[-1]], initializer=tf.ones_initializer())
            self.calls = self.add_weight("calls", [], tf.int32, trainable=False)
            self.inner = tf.layers.Dense(1)

        def call(self, inputs, offset=0.0):
            self.add_update(tf.assign_add(self.calls, 1))
            self.add_loss(tf.reduce_sum(inputs), inputs=True)
            return self.inner(inputs * self.gain) + tf.get_variable("extra", []) + offset

    x, other, block = _batch(tf, 2, 3), _batch(tf, 1, 3), CountingRNNBlock2D()
    ys = [block(x), block(other, offset=1.0), CountingRNNBlock2D(trainable=False)(x, scope="chosen")]
    return [
        _described(tf, ys),
        names(block.weights),
        names(block.trainable_variables),
        names(block.updates),
        names(block.get_losses_for(other)),
        names(tf.get_collection(tf.GraphKeys.UPDATE_OPS)),
        block.count_params(),
        block.built,
        after(tf, block.updates[0], block.calls),
    ]


def graph_seed_gives_the_same_initial_weights(tf, tmp):
    tf.set_random_seed(7)
    layers = tf.layers
    h = layers.max_pooling2d(layers.conv2d(_batch(tf, 1, 6, 6, 1), 2, 3, activation=tf.nn.relu), 2, 2)
    h = layers.separable_conv2d(layers.conv2d_transpose(h, 1, 2, 2), 2, 2)
    h = layers.dense(layers.dropout(layers.flatten(h), training=True), 2)
    h = layers.dropout(h, training=fed(tf, False))
    return run(tf, [layers.dense(h, 2, kernel_initializer="he_normal"), tf.global_variables()])


def dropout(tf, tmp):
    x, dropout = _batch(tf, 3, 4), tf.layers.dropout
    ys = [
        dropout(x),
        dropout(x, 0.25, seed=1, training=True),
        dropout(x, noise_shape=[3, 1], seed=2, training=tf.constant(True)),
        tf.layers.Dropout(seed=3)(x, True),
    ]
    return [names(ys), run(tf, ys)]


def dropout_with_a_fed_flag(tf, tmp):
    x, training, rate = (
        tf.constant(arr(2, 4)),
        tf.placeholder_with_default(False, []),
        tf.placeholder_with_default(0.5, []),
    )
    y = tf.layers.dropout(tf.layers.dense(x, 4), rate, seed=1, training=training)
    fetches = [y, tf.gradients(y * y, [x] + tf.trainable_variables()), tf.layers.dropout(x, 0.5, [1, 4], 2, training)]
    with session(tf) as sess:
        fix_weights(tf, sess)
        return [
            y.name,
            str(y.shape),
            [sess.run(fetches, feed) for feed in ({training: True}, {}, {training: True, rate: 0.25})],
        ]


def private_paths(tf, tmp):
    core, base = submodule(tf, "python.layers.core"), submodule(tf, "python.layers.base")
    return [
        core.Dense is tf.layers.Dense,
        base.Layer is tf.layers.Layer,
        submodule(tf, "python.layers.convolutional").conv2d is tf.layers.conv2d,
        submodule(tf, "python.layers.pooling").MaxPooling2D is tf.layers.MaxPooling2D,
        submodule(tf, "python.ops.nn_ops").conv2d is tf.nn.conv2d,
    ]


def mistakes(tf, tmp):
    layers, x, image = tf.layers, _batch(tf, 2, 3), _batch(tf, 1, 4, 4, 1)
    used = layers.Dense(2)
    used(x)
    return [
        raised(tf, action)
        for action in (
            lambda: layers.dense(tf.placeholder(tf.float32), 2),
            lambda: layers.dense(tf.placeholder(tf.float32, [2, None]), 2),
            lambda: layers.dense(x[0], 2),
            lambda: layers.dense(tf.cast(x, tf.int32), 2),
            lambda: layers.dense(x, 2, "wobble"),
            lambda: layers.dense(x, 2, kernel_initializer="wobble"),
            lambda: layers.dense(x),
            lambda: layers.Dense(2, wobble=1),
            lambda: used(_batch(tf, 2, 4)),
            lambda: layers.Dense(2).scope_name,
            lambda: layers.conv2d(x, 2, 3),
            lambda: layers.conv2d(image, 2, (1, 2, 3)),
            lambda: layers.conv2d(image, 2, 2.5),
            lambda: layers.conv2d(image, 2, 5),
            lambda: layers.conv2d(image, 2, 3, padding="causal"),
            lambda: layers.conv2d(image, 2, 3, data_format="NHWC"),
            lambda: layers.conv2d(image, 2, 2, 2, dilation_rate=2),
            lambda: layers.max_pooling2d(image, 2, None),
            lambda: layers.dropout(x, 1.0, training=True),
        )
    ]
