"""tf.contrib's training loops, losses and metrics."""

import collections
import os

import numpy as np

from kit import (
    after,
    arr,
    f32,
    fed,
    i32,
    names,
    raised,
    run,
)


def _problem(tf):
    w, table, count = (
        tf.Variable([1.0, -2.0], name="w"),
        tf.Variable(arr(3, 2), name="table"),
        tf.Variable(0.0, trainable=False, name="count"),
    )
    tf.add_to_collection("update_ops", count.assign_add(1.0))
    return tf.reduce_sum(tf.square(w)) + tf.reduce_sum(tf.gather(table, [0, 2])), w


def _trained(tf, op):
    return (
        after(tf, op, tf.global_variables(), 2),
        names(tf.global_variables()),
        names(tf.get_collection("summaries")),
        op.name,
    )


def optimize_loss(tf, tmp):
    found = []
    for options in (
        {
            "optimizer": "SGD",
            "clip_gradients": 1.5,
            "gradient_multipliers": {"w:0": 2.0},
            "summaries": tf.contrib.layers.OPTIMIZER_SUMMARIES,
        },
        {
            "optimizer": "Momentum",
            "learning_rate_decay_fn": lambda rate, step: rate / 2,
            "increment_global_step": False,
        },
        {
            "optimizer": tf.train.GradientDescentOptimizer,
            "update_ops": [],
            "name": "train",
            "clip_gradients": lambda pairs: pairs[:1],
        },
        {"optimizer": tf.train.GradientDescentOptimizer(0.3), "learning_rate": None},
    ):
        with tf.Graph().as_default():
            loss, _ = _problem(tf)
            found.append(
                _trained(
                    tf,
                    tf.contrib.layers.optimize_loss(
                        loss, tf.train.get_or_create_global_step(), **dict({"learning_rate": 0.1}, **options)
                    ),
                )
            )
    loss, _ = _problem(tf)
    return found, [
        raised(tf, lambda: tf.contrib.layers.optimize_loss(loss, None, *args))
        for args in ((1, "SGD"), (0.1, "sgd"), (None, "SGD"), (0.1, "SGD", None, None, 5))
    ]


def create_train_op(tf, tmp):
    loss, w = _problem(tf)
    sgd = tf.train.GradientDescentOptimizer(0.1)
    first = tf.contrib.slim.learning.create_train_op(
        loss, sgd, clip_gradient_norm=1.0, gradient_multipliers={"table": 0.1}, summarize_gradients=True
    )
    second = tf.contrib.training.create_train_op(
        loss, sgd, None, [], [w], tf.contrib.training.clip_gradient_norms_fn(2.0), check_numerics=False
    )
    return _trained(tf, first), _trained(tf, second), names(tf.get_collection("train_op"))


def training_loops_save_and_resume(tf, tmp):
    found = []
    for last in (2, 3, None):
        with tf.Graph().as_default():
            op = tf.contrib.slim.learning.create_train_op(_problem(tf)[0], tf.train.GradientDescentOptimizer(0.1))
            if last:
                tf.contrib.slim.learning.train(op, tmp, number_of_steps=last)
            else:
                tf.contrib.training.train(op, tmp, hooks=[tf.train.StopAtStepHook(last_step=5)])
            found.append([os.path.basename(tf.train.latest_checkpoint(tmp)), tf.train.load_variable(tmp, "w")])
    return found


def summaries_of_collections(tf, tmp):
    layers = tf.contrib.layers
    y = layers.fully_connected(
        tf.ones([1, 2]),
        2,
        tf.nn.relu6,
        outputs_collections="activations",
        variables_collections={"weights": ["weights"]},
    )
    layers.summarize_activations()
    layers.summarize_collection("variables", ".*biases")
    tf.contrib.slim.summarize_weights()
    layers.summarize_tensors([tf.reduce_sum(y), y])
    layers.summarize_tensor(y, "tagged")
    return [(s.name, s.op.type) for s in tf.get_collection("summaries")]


def losses_weigh_leading_axes(tf, tmp):
    losses, z, y = tf.contrib.losses, fed(tf, arr(3, 3)), f32(np.eye(3))
    rows, labels = f32([2, 0, 1]), tf.constant(y)
    made = [
        losses.mean_squared_error(z, labels),
        losses.mean_squared_error(z, labels, rows),
        losses.absolute_difference(z, labels, y),
        losses.absolute_difference(z, labels, 0.0),
        losses.log_loss(tf.sigmoid(z), labels, rows[:, None]),
        losses.sigmoid_cross_entropy(z, labels, 2.0, 0.2),
        losses.softmax_cross_entropy(z, labels, rows, 0.1),
        losses.sparse_softmax_cross_entropy(z, tf.constant([[0], [2], [1]]), rows),
        losses.cosine_distance(z, labels, 1),
        losses.hinge_loss(z, labels),
    ]
    losses.add_loss(tf.constant(5.0))
    tf.add_to_collection("regularization_losses", tf.constant(7.0))
    return (
        run(tf, made + [losses.get_total_loss(), losses.get_total_loss(False)]),
        len(losses.get_losses()),
        raised(tf, lambda: losses.mean_squared_error(z, labels[0])),
    )


def metrics_take_predictions_first(tf, tmp):
    m, p, y = tf.contrib.slim.metrics, fed(tf, i32([1, 1, 1, 0])), tf.constant([1, 0, 0, 0])
    scores = fed(tf, (arr(4, 3) + 1) / 2)
    values, updates = m.aggregate_metric_map(
        collections.OrderedDict(
            [
                ("accuracy", m.streaming_accuracy(p, y)),
                ("precision", m.streaming_precision(p, y)),
                ("recall", m.streaming_recall(p, labels=y)),
                ("auc", m.streaming_auc(scores[:, 0], y, None, 5)),
                ("top", m.streaming_recall_at_k(scores, y, 2)),
                ("mean", m.streaming_mean(scores)),
                ("error", m.streaming_mean_relative_error(scores, scores * 2, scores)),
            ]
        )
    )
    return (
        after(tf, updates, values, 2),
        names(tf.local_variables()),
        run(tf, [m.accuracy(p, y), m.accuracy(p, y, f32([1, 2, 3, 4])), m.confusion_matrix(y, p)]),
        raised(tf, lambda: m.accuracy(scores, scores)),
    )


def metrics_of_pairs_and_thresholds(tf, tmp):
    m, x, y = tf.contrib.metrics, fed(tf, (arr(5) + 1) / 2), tf.constant(arr(5, seed=1))
    values, updates = m.aggregate_metrics(
        m.streaming_covariance(x, y),
        m.streaming_pearson_correlation(x, y, f32([1, 2, 0, 1, 3])),
        m.streaming_false_positives_at_thresholds(x, y > 0, [0.3, 0.6]),
        m.streaming_root_mean_squared_error(x, y),
    )
    return after(tf, updates, values, 2), run(tf, values[0])
