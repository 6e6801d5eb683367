"""The ready-made estimators and their heads: what they learn, report, export, and call their variables."""

import os

import numpy as np
from kit import arr, events, f32, fed, feeds, raised, session, tolerance

FEATURES = {
    "x": arr(6, 2), "word": np.array(list("abcabz"), object), "id": np.array([0, 1, 2, 2, 1, 0]),
    "weight": f32([1, 2, 1, 0.5, 1, 3]),
}  # fmt: skip


def _input(tf, labels, epochs=1):
    return lambda: tf.data.Dataset.from_tensors((FEATURES, labels)).repeat(epochs)


def _columns(tf):
    fc = tf.feature_column
    x, word = fc.numeric_column("x", 2), fc.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
    table = fc.embedding_column(fc.categorical_column_with_identity("id", 3), 2)
    return [x, word, fc.crossed_column(["word", fc.bucketized_column(x, [0])], 7)], [x, fc.indicator_column(word), table]


def _with_fixed_start(tf):
    class Fix(tf.train.SessionRunHook):
        def after_create_session(self, session, coord):
            for number, variable in enumerate(sorted(tf.trainable_variables(), key=lambda v: v.name)):
                if variable.name.startswith("dnn"):
                    variable.load(arr(*variable.shape.as_list(), seed=number), session)

    return [Fix()]


def _exercise(tf, estimator, labels):
    estimator.train(_input(tf, labels, None), _with_fixed_start(tf), 3)
    values = {name: estimator.get_variable_value(name) for name in estimator.get_variable_names()}
    return values, estimator.evaluate(_input(tf, labels)), next(estimator.predict(_input(tf, labels)))


@tolerance(2e-4, 1e-5)
def linear_classifier(tf, tmp):
    columns, labels = _columns(tf)[0], np.array(["no", "yes", "yes", "no", "no", "yes"], object)
    estimator = tf.estimator.LinearClassifier(columns, tmp, weight_column="weight", label_vocabulary=["no", "yes"])
    results = _exercise(tf, estimator, labels)
    spec = tf.feature_column.make_parse_example_spec(columns)
    folder = estimator.export_saved_model(tmp, tf.estimator.export.build_parsing_serving_input_receiver_fn(spec))
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend([0.5, -1])
    example.features.feature["word"].bytes_list.value.extend([b"a", b"c"])
    served = [
        tf.contrib.predictor.from_saved_model(folder, key)({"inputs": [example.SerializeToString()]})
        for key in ("serving_default", "regression")
    ]
    return results, served, sorted({v.tag for e in events(tf, tmp) for v in e.summary.value})


@tolerance(2e-4, 1e-5)
def dnn_classifier(tf, tmp):
    estimator = tf.estimator.DNNClassifier([4, 3], _columns(tf)[1], tmp, 3, optimizer="Adam", activation_fn=tf.tanh)
    return _exercise(tf, estimator, FEATURES["id"]), sorted({v.tag for e in events(tf, tmp) for v in e.summary.value})


@tolerance(2e-4, 1e-5)
def wide_and_deep_regressor(tf, tmp):
    wide, deep = _columns(tf)
    estimator = tf.estimator.DNNLinearCombinedRegressor(
        tmp, wide[:2], "Ftrl", deep, "Adagrad", [3], label_dimension=2, batch_norm=True
    )
    return _exercise(tf, estimator, arr(6, 2, seed=5))


@tolerance(2e-4, 1e-5)
def baseline_with_extras(tf, tmp):
    optimizer = lambda: tf.contrib.estimator.clip_gradients_by_norm(tf.train.MomentumOptimizer(0.1, 0.5), 2.0)  # noqa: E731
    estimator = tf.estimator.BaselineRegressor(tmp, optimizer=optimizer)
    estimator = tf.estimator.add_metrics(estimator, lambda features: {"x": tf.metrics.mean(features["x"])})
    return _exercise(tf, tf.contrib.estimator.forward_features(estimator, "id"), FEATURES["weight"])


@tolerance(2e-4, 1e-5)
def warm_started_from_parts(tf, tmp):
    columns, labels = _columns(tf)[0][:2], FEATURES["weight"]
    first = tf.estimator.LinearRegressor(columns, os.path.join(tmp, "a"), partitioner=tf.fixed_size_partitioner(2))
    first.train(_input(tf, labels, None), steps=2)
    settings = tf.estimator.WarmStartSettings(first.model_dir, ".*word.*")
    second = tf.estimator.LinearRegressor(columns, os.path.join(tmp, "b"), warm_start_from=settings)
    return first.get_variable_names(), second.evaluate(_input(tf, labels))


@tolerance(2e-4, 1e-5)
def several_heads(tf, tmp):
    heads = tf.contrib.estimator
    head = heads.multi_head(
        [
            heads.multi_label_head(3, "weight", [0.5], classes_for_class_based_metrics=[1], name="tags"),
            heads.binary_classification_head(thresholds=[0.4], name="click"),
            heads.poisson_regression_head(name="count"),
            heads.logistic_regression_head(name="share"),
        ],
        [1.0, 2.0, 0.5, 1.0],
    )
    tags = tf.SparseTensor([[0, 0], [0, 1], [2, 0], [4, 0]], np.array([0, 2, 1, 1]), [6, 2])
    labels = {"tags": tags, "click": FEATURES["id"] % 2, "count": FEATURES["id"], "share": abs(arr(6))}
    features, logits = {"weight": fed(tf, FEATURES["weight"])}, fed(tf, arr(6, 6))
    spec = head.create_estimator_spec(features, "eval", logits, labels)
    with session(tf) as sess:
        loss, metrics = sess.run([spec.loss, {key: x[1] for key, x in spec.eval_metric_ops.items()}], feeds(tf))
    served = head.create_estimator_spec(features, "infer", logits).export_outputs
    return loss, metrics, sorted(map("/".join, spec.predictions)), sorted(served), sorted(served["predict"].outputs)


def faults_in_labels(tf, tmp):
    head, logits = tf.contrib.estimator.multi_class_head(3), tf.zeros([2, 3])
    given = tf.placeholder(tf.int32, [None, 1])
    loss = head.create_loss({}, "train", logits, given).training_loss
    built = [raised(tf, lambda x=x: head.create_loss({}, "train", logits, x)) for x in (None, [[0, 1]] * 2, [0.5, 1])]
    with tf.Session() as sess:
        ran = [raised(tf, lambda x=x: sess.run(loss, {given: x})) for x in ([[0], [3]], [[-1], [0]], [[0]], [[0], [2]])]
    return built, ran
