"""tf.keras's optimizers, schedules, metrics and loss classes, and the rest of its backend and layers."""

import numpy as np

from kit import arr, f32, fed, feeds, i32, names, raised, run, run_fixed, session, tolerance


def _optimizers(tf):
    O = tf.keras.optimizers  # noqa: E741
    falling = O.schedules.ExponentialDecay(0.5, 2, 0.5)
    return [
        O.SGD(0.1, decay=0.5), O.SGD(falling, 0.9, True), O.Adam(0.1), O.Adam(0.1, amsgrad=True), O.Adamax(0.1),
        O.Nadam(0.1), O.RMSprop(0.1), O.RMSprop(0.1, centered=True), O.RMSprop(0.1, momentum=0.5, centered=True),
        O.Adagrad(0.1), O.Adadelta(1.0), O.Ftrl(0.1, l1_regularization_strength=0.01),
        O.Ftrl(0.1, l2_shrinkage_regularization_strength=0.1),
    ]  # fmt: skip


def _trained(tf, loss):
    optimizers = _optimizers(tf)
    ws = [tf.Variable(arr(4, 2), name="w", use_resource=True) for _ in optimizers]
    steps = [o.minimize(lambda w=w: loss(w), [w]) for o, w in zip(optimizers, ws)]
    with session(tf) as sess:
        for _ in range(3):
            sess.run(steps)
        return [sess.run(ws), sess.run([o.weights for o in optimizers]), names(tf.global_variables())]


@tolerance(1e-4, 1e-5)
def dense_steps(tf, tmp):
    return _trained(tf, lambda w: tf.reduce_sum(w * w))


@tolerance(1e-4, 1e-5)
def sparse_steps(tf, tmp):
    return _trained(tf, lambda w: tf.reduce_sum(tf.gather(w, [2, 0, 2]) ** 2))


def hyperparameters(tf, tmp):
    K, w = tf.keras.backend, tf.Variable([3.0, 4.0], use_resource=True, constraint=lambda x: tf.maximum(x, 2.0))
    sgd = tf.keras.optimizers.SGD(lr=1.0, clipnorm=1.0)
    (step,) = sgd.get_updates(tf.reduce_sum(w * w), [w])
    with session(tf) as sess:
        sess.run(step)
        first = sess.run(w)
        sgd.lr = 0.75
        sess.run(step)
        again = tf.keras.optimizers.deserialize(tf.keras.optimizers.serialize(sgd))
        settings = [sorted(o.get_config()) for o in [again, *_optimizers(tf)[:-2]]]
        wrong = raised(tf, lambda: tf.keras.optimizers.Adam(momentum=1))
        return [first, sess.run(w), K.get_value(sgd.learning_rate), K.get_value(sgd.iterations), settings, wrong]


def schedules(tf, tmp):
    S, X, step = tf.keras.optimizers.schedules, tf.keras.experimental, fed(tf, np.int64(7))
    made = [
        S.ExponentialDecay(0.1, 3, 0.5, True), S.InverseTimeDecay(0.1, 3, 0.5), S.PolynomialDecay(0.1, 5, cycle=True),
        S.PiecewiseConstantDecay([5, 7], [1.0, 2.0, 3.0]), X.CosineDecay(0.1, 10, 0.2), X.CosineDecayRestarts(0.1, 4),
        X.LinearCosineDecay(0.1, 10),
    ]  # fmt: skip
    return [run(tf, [S.deserialize(S.serialize(s))(step) for s in made]), [s.get_config() for s in made]]


def _gathered(tf, metrics, *arguments, **options):
    updates = [m.update_state(*arguments, **options) for m in metrics]
    results = [m.result() for m in metrics]
    with tf.Session() as sess:
        sess.run([v.initializer for m in metrics for v in m.variables])
        for _ in range(2):
            sess.run(updates, feeds(tf))
        return [sess.run(results), [[m.name, names(m.variables)] for m in metrics], len(tf.global_variables())]


def _scores(tf):
    return fed(tf, f32(np.eye(3)[[0, 2, 1, 1]])), fed(tf, arr(4, 3) * 0.45 + 0.5)


@tolerance(1e-5, 1e-6)
def mean_metrics(tf, tmp):
    M = tf.keras.metrics
    kinds = """BinaryAccuracy CategoricalAccuracy CosineSimilarity MeanAbsoluteError MeanAbsolutePercentageError Hinge
        MeanSquaredError MeanSquaredLogarithmicError SquaredHinge CategoricalHinge RootMeanSquaredError LogCoshError
        Poisson KLDivergence BinaryCrossentropy CategoricalCrossentropy Accuracy"""
    metrics = [getattr(M, kind)() for kind in kinds.split()] + [M.TopKCategoricalAccuracy(2)]
    metrics.append(M.MeanRelativeError(arr(4, 3, seed=3)))
    return _gathered(tf, metrics, *_scores(tf), sample_weight=tf.constant([1.0, 2.0, 0.0, 0.5]))


def metrics_of_labels_and_values(tf, tmp):
    M, scores = tf.keras.metrics, _scores(tf)[1]
    sparse = [M.SparseCategoricalAccuracy(), M.SparseTopKCategoricalAccuracy(2), M.SparseCategoricalCrossentropy()]
    return [
        _gathered(tf, sparse, fed(tf, i32([[0], [2], [1], [1]])), scores),
        _gathered(tf, [M.Sum(), M.Mean()], fed(tf, arr(2, 2, 2)), tf.constant([1.0, 3.0])),
        _gathered(tf, [M.MeanTensor()], fed(tf, arr(2, 2)), tf.constant([1.0, 3.0])),
        _gathered(tf, [M.MeanIoU(4)], fed(tf, i32([0, 1, 1, 2])), fed(tf, i32([0, 1, 2, 2]))),
    ]


@tolerance(1e-5, 1e-6)
def confusion_metrics(tf, tmp):
    M = tf.keras.metrics
    metrics = [
        M.TruePositives([0.2, 0.6]), M.TrueNegatives(), M.FalsePositives(), M.FalseNegatives(0.7), M.Precision(),
        M.Recall([0.3, 0.6]), M.Precision(top_k=2), M.SensitivityAtSpecificity(0.4, 9), M.AUC(9), M.AUC(9, "PR"),
        M.SpecificityAtSensitivity(0.7, 9), M.AUC(9, "PR", "minoring"), M.AUC(thresholds=[0.6, 0.4]),
    ]  # fmt: skip
    found = _gathered(tf, metrics, *_scores(tf), sample_weight=tf.constant([1.0, 2.0, 3.0, 0.5]))
    return [found, [sorted(m.get_config()) for m in metrics], raised(tf, lambda: M.Precision(2.0))]


def own_metric(tf, tmp):
    class Largest(tf.keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="largest")
            self.top = self.add_weight("top", initializer="zeros")
            self.total = self.add_weight("total", initializer="ones")

        def update_state(self, values):
            self.top.assign(tf.maximum(self.top, tf.reduce_max(values)))
            self.total.assign_add(self.top)

        def result(self):
            return self.total

    metric, x = Largest(), tf.placeholder(tf.float32, [None])
    result = metric(x)
    with tf.Session() as sess:
        sess.run([v.initializer for v in metric.variables])
        found = [sess.run(result, {x: values}) for values in ([1, 3], [2])]
        metric.reset_states()
        return found + [sess.run(result, {x: [4]})]


@tolerance(1e-5, 1e-6)
def loss_classes(tf, tmp):
    L, (labels, scores), weights = tf.keras.losses, _scores(tf), tf.constant([1.0, 2.0, 0.0, 0.5])
    kinds = """MeanSquaredError MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredLogarithmicError Hinge Huber
        SquaredHinge CategoricalHinge Poisson LogCosh KLDivergence CosineSimilarity BinaryCrossentropy"""
    losses = [getattr(L, kind)() for kind in kinds.split()] + [L.CategoricalCrossentropy(True, 0.1, "none")]
    sparse = L.SparseCategoricalCrossentropy(reduction="sum")(tf.constant([0, 2, 1, 1]), scores, 2.0)
    return [run(tf, [loss(labels, scores, weights) for loss in losses] + [sparse]), [x.get_config() for x in losses]]


@tolerance(1e-4, 1e-5)
def spatial_backend(tf, tmp):
    K, x, first = tf.keras.backend, fed(tf, arr(1, 4, 4, 2)), "channels_first"
    kernel = tf.constant(arr(2, 2, 2, 2, seed=1))
    return run(tf, [
        K.conv1d(x[0], kernel[0], padding="causal", dilation_rate=2), K.conv2d(x, kernel, (2, 2), "same"),
        K.conv2d_transpose(x, kernel, (None, 8, 8, 2), (2, 2)), K.separable_conv2d(x, kernel[..., :1], kernel[:1, :1]),
        K.pool2d(x, (2, 2), pool_mode="avg"), K.spatial_2d_padding(x, ((1, 0), (0, 1)), first),
        K.bias_add(x, tf.constant(arr(4)), first), K.resize_images(x, 1, 2, first, "bilinear"),
        K.local_conv2d(x, tf.constant(arr(6, 8, 3)), (2, 2), (1, 2), (3, 2)),
        K.local_conv1d(x[0], tf.constant(arr(1, 8, 3)), (2,), (1,), first),
        K.normalize_batch_in_training(x, None, tf.ones([2]), [0, 1, 2]),
        K.normalize_batch_in_training(x, tf.ones([4]), None, [0, 2, 3]),
    ])  # fmt: skip


@tolerance(1e-4, 1e-5)
def ctc_and_sparse_backend(tf, tmp):
    K, scores = tf.keras.backend, tf.nn.softmax(fed(tf, 3 * arr(2, 4, 3)))
    entries = K.ctc_label_dense_to_sparse(tf.constant([[0, 1], [1, 0]]), tf.constant([2, 1]))
    cost = K.ctc_batch_cost(tf.constant([[0, 1], [1, 0]]), scores, tf.constant([[4], [3]]), tf.constant([[2], [1]]))
    flags = [K.is_sparse(x) for x in (entries, scores, K.placeholder([2, 2], sparse=True))]
    return [flags, run(tf, [K.to_dense(entries), cost, K.ctc_decode(scores, [4, 3])])]


@tolerance(1e-4, 1e-5)
def attention_and_cells(tf, tmp):
    L, V2, x = tf.keras.layers, tf.compat.v2.keras.layers, fed(tf, arr(2, 3, 2))
    mask = tf.constant([[True, True, False], [True, True, True]])
    ys = [
        L.Attention(True, causal=True)([x, 2 * x]), L.AdditiveAttention()([x, x, x + 1], mask=[mask, mask]),
        L.RNN(tf.keras.experimental.PeepholeLSTMCell(2), unroll=True)(x), V2.GRU(2, unroll=True)(x),
        V2.LSTM(2, unroll=True)(x), V2.BatchNormalization(trainable=False)(x, training=True),
        L.AlphaDropout(0.3, seed=1)(x, training=True), L.GaussianDropout(0.5)(x, training=False),
    ]  # fmt: skip
    penalty = L.ActivityRegularization(0.1, 0.2)
    return [run_fixed(tf, ys + [penalty(x), penalty.losses]), names(tf.global_variables())]


def checkpoint_of_a_module_and_its_optimizer(tf, tmp):
    model, adam = tf.Module(), tf.keras.optimizers.Adam(0.1)
    model.w = tf.Variable([1.0, 2.0], use_resource=True)
    step, checkpoint = adam.minimize(lambda: model.w**2, [model.w]), tf.train.Checkpoint(model=model, adam=adam)
    with session(tf) as sess:
        sess.run(step)
        path = checkpoint.save("model", sess)
    with tf.Session() as sess:
        checkpoint.restore(path).assert_consumed().run_restore_ops()
        return [[name for name, _ in tf.train.list_variables(path) if "JSON" not in name], sess.run(adam.weights)]


def statistics_are_not_partitioned(tf, tmp):
    with tf.variable_scope("a", partitioner=tf.fixed_size_partitioner(2)):
        tf.layers.batch_normalization(tf.ones([2, 4]), training=True)
    return names(tf.global_variables())


@tolerance(1e-4, 1e-5)
def local_and_convolutional_recurrent_layers(tf, tmp):
    L, x = tf.keras.layers, fed(tf, arr(1, 2, 4, 4, 2), [None, 2, 4, 4, 2])
    layers = [L.LocallyConnected1D(3, 2, data_format="channels_first"), L.LocallyConnected2D(2, (2, 3), (2, 1))]
    ys = [layers[0](x[:, 0, :, :, 0]), layers[1](x[:, 0]), L.ConvLSTM2D(2, 2, (2, 1), return_state=True)(x)]
    ys.append(L.ConvLSTM2D(1, 3, padding="same", return_sequences=True, dropout=0.5)(x, training=False))
    shapes = [[v.name, v.shape.as_list()] for v in tf.global_variables()]
    return [run_fixed(tf, ys), shapes, [str(y.shape) for y in tf.nest.flatten(ys)], sorted(layers[1].get_config())]


def layers_in_keras_style(tf, tmp):
    with tf.layers.experimental.keras_style_scope():
        _, dense, cell = tf.layers.Dense(1), tf.layers.Dense(2), tf.nn.rnn_cell.GRUCell(2)
    with tf.variable_scope("ignored"):
        cell(dense(tf.ones([1, 3])), tf.ones([1, 2]))
    return [[[v.name, v.op.type] for v in tf.global_variables()], names(cell.trainable_weights)]
