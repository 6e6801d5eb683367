"""tf.keras in graphs: names, values and gradients of the layers, models as callables, and the helper namespaces."""

import numpy as np

from kit import arr, fed, fix_weights, names, printed, raised, run, run_fixed, session, tolerance


def _batch(tf, *sizes):
    return fed(tf, arr(*sizes), (None,) + sizes[1:])


def _described(tf, ys):
    flat = tf.nest.flatten(ys)
    variables = [(v.name, v.shape.as_list(), v.op.type) for v in tf.global_variables()]
    return [[str(y.shape) for y in flat], variables, run_fixed(tf, flat)]


@tolerance(1e-4, 1e-5)
def dense_and_activations(tf, tmp):
    L, x = tf.keras.layers, _batch(tf, 2, 3)
    with tf.variable_scope("a"):
        ys = [
            L.Dense(2, "softmax")(x),
            L.Dense(2, name="d")(x),
            L.Dense(1, use_bias=False, name="d")(x),
            tf.layers.dense(x, 1),
        ]
    layers = [
        L.Dense(1),
        L.ReLU(0.5, 0.1, 0.2),
        L.LeakyReLU(),
        L.PReLU(),
        L.ELU(0.5),
        L.Softmax(),
        L.ThresholdedReLU(0.2),
        L.Activation("selu"),
        L.LayerNormalization(),
        L.RepeatVector(2),
        L.Lambda(lambda t, k: t * k, arguments={"k": 2}),
    ]
    return [names(layers), _described(tf, ys + [layer(x) for layer in layers])]


@tolerance(1e-4, 1e-5)
def spatial_layers(tf, tmp):
    L, x, s = tf.keras.layers, _batch(tf, 1, 4, 4, 2), _batch(tf, 1, 4, 2)
    images = [
        L.Conv2D(2, 3, padding="same", activation="relu"),
        L.Conv2DTranspose(1, 3, 2, "same", output_padding=0),
        L.Conv2DTranspose(1, 2, dilation_rate=2),
        L.SeparableConv2D(2, 2),
        L.DepthwiseConv2D(2, 2, depth_multiplier=2),
        L.MaxPool2D(),
        L.AveragePooling2D(3, 1),
        L.GlobalAveragePooling2D(),
        L.GlobalMaxPool2D("channels_first"),
        L.Flatten(),
        L.Reshape((-1, 8)),
        L.Permute((3, 1, 2)),
        L.UpSampling2D((1, 2)),
        L.UpSampling2D(interpolation="bilinear"),
        L.ZeroPadding2D(((1, 0), (0, 2))),
        L.Cropping2D((1, 0)),
    ]
    sequences = [
        L.Conv1D(1, 2, padding="causal"),
        L.MaxPooling1D(),
        L.UpSampling1D(),
        L.ZeroPadding1D((0, 1)),
        L.Cropping1D(),
        L.TimeDistributed(L.Dense(3)),
    ]
    return [names(images + sequences), _described(tf, [f(x) for f in images] + [f(s) for f in sequences])]


def merges(tf, tmp):
    L, a, b, c = tf.keras.layers, _batch(tf, 2, 3), fed(tf, arr(2, 3, seed=1), (None, 3)), _batch(tf, 2, 2, 3)
    return _described(
        tf,
        [f([a, b]) for f in (L.add, L.subtract, L.multiply, L.average, L.maximum, L.minimum, L.concatenate)]
        + [L.Add()([c, a]), L.Dot(1, True)([a, b]), L.dot([c, c], 2), L.dot([c, a], (2, 1))],
    )


@tolerance(1e-4, 1e-5)
def recurrent_layers(tf, tmp):
    L, x, h = tf.keras.layers, _batch(tf, 2, 3, 2), _batch(tf, 2, 2)
    ys = [
        L.LSTM(2, return_sequences=True, return_state=True)(x, initial_state=[h, h]),
        L.GRU(2, go_backwards=True)(x),
        L.GRU(2, reset_after=True, dropout=0.5, recurrent_dropout=0.5)(x),
        L.SimpleRNN(2, unroll=True)(x),
        L.RNN([L.GRUCell(2), L.LSTMCell(1)], return_state=True)(x),
        L.LSTMCell(2)(h, [h, h]),
    ]
    return _described(tf, ys + tf.gradients(ys[0][0], x))


@tolerance(1e-4, 1e-5)
def masks(tf, tmp):
    L = tf.keras.layers
    x = L.Embedding(4, 2, mask_zero=True)(fed(tf, np.int32([[1, 0, 2, 0], [0, 3, 1, 2]]), (None, 4)))
    both = L.Bidirectional(L.SimpleRNN(2, return_sequences=True, return_state=True))(x)
    return _described(
        tf,
        [
            both,
            L.SimpleRNN(2, return_sequences=True)(L.Dense(2)(x)),
            L.GlobalAveragePooling1D()(x),
            L.Bidirectional(L.SimpleRNN(2), "sum")(both[0]),
        ],
    )


@tolerance(1e-4, 1e-5)
def seeded_defaults(tf, tmp):
    L = tf.keras.layers
    tf.set_random_seed(1)
    x = L.Conv2D(2, 2, kernel_regularizer="l2")(tf.zeros([1, 3, 3, 1]))
    L.Dense(2, kernel_initializer="he_normal")(L.Dense(2, "relu")(L.Flatten()(L.MaxPool2D()(x))))
    seeded = tf.keras.initializers.RandomNormal(seed=2)
    L.LSTMCell(1, kernel_initializer=seeded, recurrent_initializer="ones").build((None, 2))
    return run(tf, tf.global_variables())


@tolerance(1e-4, 1e-5)
def phases_updates_and_losses(tf, tmp):
    L, K, x = tf.keras.layers, tf.keras.backend, tf.constant(arr(4, 3))
    model = tf.keras.Sequential(
        [
            L.Dense(2, kernel_regularizer=tf.keras.regularizers.l1_l2(), activity_regularizer="l1"),
            L.BatchNormalization(momentum=0.5),
        ]
    )
    y, dropped = model(x), L.Dropout(0.5, seed=1)(x)
    out = [
        names(model.weights),
        len(model.updates),
        tf.get_collection("update_ops"),
        tf.get_collection("regularization_losses"),
    ]
    with session(tf) as sess:
        fix_weights(tf, sess)
        out.append(sess.run([y, dropped, tf.add_n(model.losses)]))
        out.append(sess.run([y, model.updates], {K.learning_phase(): True})[0])
        out += [sess.run([y, model(x, training=True)]), model.get_weights()]
    model.trainable = False
    return out + [model.trainable_weights, names(model.non_trainable_weights), model.updates, model.layers[0].trainable]


@tolerance(1e-4, 1e-5)
def models(tf, tmp):
    L = tf.keras.layers
    a, b, shared = tf.keras.Input((3,)), L.Input((3,), name="b"), L.Dense(2)
    inner = tf.keras.Sequential([L.Dense(2, input_dim=2), L.Dropout(0.5)])
    joined = tf.keras.Model([a, b], [L.Dense(1)(tf.tanh(shared(a)) * 2 + inner(shared(b))), inner(shared(a))])

    class Own(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.scale, self.parts = tf.Variable(2.0, name="scale"), [L.Dense(2), L.Dense(1)]

        def call(self, x):
            return self.scale * self.parts[1](self.parts[0](x))

    own, x = Own(), tf.constant(arr(2, 3))
    ys = [joined([x, -x]), own(x)]
    out = [
        names(joined.trainable_weights),
        names(own.trainable_variables),
        names(joined.inputs),
        joined.output_shape,
        printed(inner.summary),
        joined.count_params(),
        joined.get_layer("dense") is shared,
        _described(tf, ys),
    ]
    with session(tf):
        for model in (joined, own):
            model.set_weights([arr(*w.shape.as_list()) if w.shape.ndims else np.float32(3) for w in model.weights])
        return out + [joined.predict([arr(5, 3), arr(5, 3)], batch_size=2)]


@tolerance(1e-4, 1e-5)
def stateful_prediction(tf, tmp):
    layer = tf.keras.layers.SimpleRNN(
        2, stateful=True, batch_input_shape=(1, 2, 2), weights=[arr(2, 2), arr(2, 2), arr(2)]
    )
    with tf.Session():
        model = tf.keras.Sequential([layer])
        out = [model.predict(arr(1, 2, 2)) for _ in range(2)]
        model.reset_states()
        return out + [model.predict(arr(1, 2, 2))]


@tolerance(1e-4, 1e-5)
def losses_and_constraints(tf, tmp):
    losses, C = tf.keras.losses, tf.keras.constraints
    truth, x = fed(tf, np.float32([[0, 1, 0], [1, 0, 0]])), fed(tf, arr(2, 3))
    p = tf.nn.softmax(x)
    every = "mse mae mape msle hinge squared_hinge categorical_hinge logcosh kld poisson cosine binary_crossentropy categorical_crossentropy"
    return run(
        tf,
        [
            [getattr(losses, name)(truth, p + 0.01) for name in every.split()],
            losses.categorical_crossentropy(truth, p, label_smoothing=0.1),
            losses.binary_crossentropy(truth, x, True),
            [losses.sparse_categorical_crossentropy([[1], [2]], q) for q in (p, p * 0.5)],
            [f(x) for f in (C.max_norm(0.5), C.non_neg(), C.unit_norm(1), C.min_max_norm(0.8, 0.9, 0.5))],
        ],
    )


@tolerance(1e-4, 1e-5)
def backend(tf, tmp):
    K, x, y = tf.keras.backend, fed(tf, arr(2, 2, 3)), fed(tf, arr(2, 3, 2))
    v, p = K.variable([1, 2]), K.placeholder((None, 2))
    values = run(
        tf,
        [
            K.dot(x, y),
            K.batch_dot(x, y),
            K.mean(x > 0, 1),
            K.std(x),
            K.sqrt(x),
            K.argmax(x),
            K.batch_flatten(x),
            K.repeat_elements(x, 2, 1),
            K.switch(x[:, 0, 0] > 0.1, x, -x),
            K.clip(x, 0, 0.5),
            K.any(x, 0),
        ],
    )
    with tf.Session():
        K.set_value(v, [3, 4])
        return [values, K.function([p], [p * v], [(v, v + 1)])([arr(1, 2)]), K.eval(v), K.int_shape(p), K.dtype(v)]


def arrays_and_mistakes(tf, tmp):
    L, pad, x = tf.keras.layers, tf.keras.preprocessing.sequence.pad_sequences, tf.zeros([2, 3])
    rows = [[1, 2, 3], [], [4]]
    return [
        pad(rows),
        pad(rows, 2, "float32", "post", "post", -1),
        tf.keras.utils.to_categorical([[1], [2]]),
        tf.keras.utils.to_categorical(1, 3),
        tf.keras.utils.normalize(arr(2, 2)),
        [
            raised(tf, action)
            for action in [
                lambda: L.Dense(1, "nothing"),
                lambda: L.Dense(1, other=1),
                lambda: L.Add()(x),
                lambda: L.LSTM(1)(x),
                lambda: tf.keras.Sequential([1]),
                lambda: tf.keras.Sequential([L.Dense(1)]).summary(),
                lambda: tf.keras.Model(L.Input((1,)), L.Dense(1)(L.Input((1,)))),
            ]
        ],
    ]
