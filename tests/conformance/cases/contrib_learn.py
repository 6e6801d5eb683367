"""The columns of tf.contrib.layers, and the estimators of tf.contrib.learn."""

import numpy as np
from kit import arr, f32, fed, feeds, fix_weights, names, raised, session, submodule, tolerance

X, CLASSES = arr(6, 3), np.array([0, 1, 2, 2, 1, 0])
WORDS = np.array(list("abcabz"), object)


def _columns(tf):
    layers = tf.contrib.layers
    x, word = layers.real_valued_column("x", 3), layers.sparse_column_with_keys("word", ["a", "b", "c"])
    buckets = layers.bucketized_column(x, [-0.5, 0, 0, 0.5])
    hashed = layers.sparse_column_with_hash_bucket("text", 5, "sqrtn")
    number = layers.sparse_column_with_integerized_feature("id", 2)
    crosses = [layers.crossed_column([word, buckets], 7), layers.crossed_column([number, word], 9, hash_key=5)]
    wide = [x, word, buckets, hashed, number, layers.weighted_sparse_column(number, "weight")] + crosses
    return wide, [x, layers.one_hot_column(word), buckets, layers.embedding_column(hashed, 2)]


def _features(tf):
    given = {"x": X, "word": WORDS[:, None], "text": np.stack([WORDS, WORDS[::-1]], 1), "id": CLASSES[:, None]}
    return {key: tf.constant(value) for key, value in dict(given, weight=1 + X[:, :1]).items()}


def layers_on_columns(tf, tmp):
    layers, (wide, deep) = tf.contrib.layers, _columns(tf)
    keyed = layers.sparse_column_with_hash_bucket("word", 5, hash_keys=[[1, 2], [3, 4]])
    deep += list(layers.shared_embedding_columns([keyed, wide[3]], 2))
    rows = layers.input_from_feature_columns(_features(tf), deep)
    sums, _, _ = layers.weighted_sum_from_feature_columns(_features(tf), wide, 2)
    with session(tf) as sess:
        sess.run(tf.tables_initializer())
        fix_weights(tf, sess)
        return sess.run([rows, sums]), names(tf.model_variables()), sorted(layers.create_feature_spec_for_parsing(wide))


def feature_crosses(tf, tmp):
    cross = submodule(tf, "contrib.layers.python.ops.sparse_feature_cross_op").sparse_feature_cross
    inputs = [fed(tf, WORDS.reshape(2, 3)), tf.SparseTensor([[0, 0], [1, 0], [1, 1]], fed(tf, [7, -3, 2**40]), [2, 2])]
    crosses = [cross(inputs), cross(inputs, True), cross(inputs, True, 100), cross(inputs, True, 100, hash_key=9)]
    with tf.Session() as sess:
        return sess.run([[x.indices, x.values, x.dense_shape] for x in crosses], feeds(tf))


def _fixed_start(tf):
    class Fix(tf.train.SessionRunHook):
        def after_create_session(self, session, coord):
            for number, variable in enumerate(sorted(tf.trainable_variables("dnn"), key=lambda v: v.name)):
                variable.load(arr(*variable.shape.as_list(), seed=number), session)

    return [Fix()]


def _values(estimator):
    return {name: estimator.get_variable_value(name) for name in estimator.get_variable_names()}


@tolerance(2e-4, 1e-5)
def a_classifier_on_arrays(tf, tmp):
    learn = tf.contrib.learn
    model = learn.DNNClassifier([4], learn.infer_real_valued_columns_from_input(X), tmp, 3, gradient_clip_norm=1.0)
    early = raised(tf, lambda: model.evaluate(X, CLASSES))
    model.fit(X, CLASSES, steps=4, batch_size=4, monitors=_fixed_start(tf))
    metrics = {"error": learn.MetricSpec(tf.contrib.metrics.streaming_mean_absolute_error, "classes")}
    results = model.evaluate(X, CLASSES, metrics=metrics), list(model.predict(X))
    return early, results, model.predict_proba(X, batch_size=4, as_iterable=False), _values(model)


@tolerance(2e-4, 1e-5)
def wide_and_deep(tf, tmp):
    wide, deep = _columns(tf)
    model = tf.contrib.learn.DNNLinearCombinedClassifier(
        tmp, 2, "weight", wide[:3], dnn_feature_columns=deep, dnn_hidden_units=[3],
        embedding_lr_multipliers={deep[3]: 0.5}, fix_global_step_increment_bug=True,
    )  # fmt: skip

    def inputs():
        return _features(tf), tf.constant(CLASSES[:, None] % 2)

    model.fit(input_fn=inputs, steps=3, monitors=_fixed_start(tf))
    return model.evaluate(input_fn=inputs, steps=1), list(model.predict(input_fn=inputs)), _values(model)


@tolerance(2e-4, 1e-5)
def a_linear_regressor(tf, tmp):
    model = tf.contrib.learn.LinearRegressor([tf.contrib.layers.real_valued_column("")], tmp)
    wrapped = tf.contrib.learn.SKCompat(model).fit(X, X[:, :1] * 2, steps=3)
    return wrapped.predict(X), _values(model)


@tolerance(2e-4, 1e-5)
def a_model_function_and_validation(tf, tmp):
    def model(x, y, params):
        guess = tf.reduce_sum(x * tf.get_variable("w", initializer=f32([0, 0, 0])), 1)
        loss = tf.reduce_mean(tf.square(guess - y))
        return guess, loss, tf.train.GradientDescentOptimizer(params).minimize(loss, tf.train.get_global_step())

    learn = tf.contrib.learn
    estimator = learn.Estimator(model, tmp, learn.RunConfig(save_checkpoints_steps=1), 0.25)
    monitor = learn.monitors.ValidationMonitor(
        X, -X[:, 0], every_n_steps=3, early_stopping_rounds=2, check_interval_secs=0
    )
    estimator.fit(X, X[:, 0], steps=30, monitors=[monitor])
    stopped = monitor.early_stopped, int(estimator.get_variable_value("global_step")) < 12
    return stopped, np.shape(list(estimator.predict(X)))


@tolerance(2e-4, 1e-5)
def experiments(tf, tmp):
    inputs = tf.contrib.learn.io.numpy_input_fn({"x": X}, X[:, 0], 6, None, shuffle=False)

    def experiment(run_config, hparams):
        estimator = tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x", 3)], config=run_config)
        return tf.contrib.learn.Experiment(estimator, inputs, inputs, None, hparams.n, 1, train_steps_per_iteration=1)

    runner, config = submodule(tf, "contrib.learn.python.learn.learn_runner"), tf.contrib.learn.RunConfig(model_dir=tmp)
    schedules = (None, 2), ("continuous_train_and_eval", 3)
    return [runner.run(experiment, None, name, config, tf.contrib.training.HParams(n=n)) for name, n in schedules]
