"""tf.losses and tf.metrics."""

import numpy as np

from kit import arr, f32, fed, feeds, i32, names, raised, run, run_raises, session

SCORES, TRUTH = (arr(4, 3) + 1) / 2, f32(arr(4, 3, seed=1) > 0)
WEIGHTS = f32([[1], [0], [2.5], [0.5]])


def _streamed(tf, metrics):
    """Names, and values before and after two updates."""
    values, updates = zip(*metrics)
    with session(tf) as sess:
        out = [
            [(v.name, v.dtype.name) for v in tf.local_variables()],
            [x.shape.as_list() for x in values + updates],
            sess.run(values),
        ]
        sess.run(updates, feeds(tf))
        return out + [
            sess.run(
                updates, {name: value[::-1] if name == "scores:0" else value for name, value in feeds(tf).items()}
            ),
            sess.run(values),
        ]


def _scores(tf):
    return fed(tf, SCORES, [None, 3], "scores")


def each_loss_and_its_gradient(tf, tmp):
    x, y, w, L = _scores(tf), fed(tf, TRUTH, [None, 3]), fed(tf, WEIGHTS, [None, 1]), tf.losses
    losses = [
        L.absolute_difference(y, x, w),
        L.mean_squared_error(y, x),
        L.huber_loss(y, x, w, 0.4),
        L.log_loss(y, x, w, 0.01),
        L.hinge_loss(y, 3 * x, w),
        L.cosine_distance(y, x, 1, w),
        L.sigmoid_cross_entropy(y, x, w, 0.2),
        L.softmax_cross_entropy(y, x, w[:, 0], 0.1),
        L.sparse_softmax_cross_entropy([[0], [2], [1], [1]], x, w),
    ]
    pairwise = [L.mean_pairwise_squared_error(y, x, weights) for weights in (2.0, w, 0.0)]
    return [
        names(losses),
        run(tf, [losses + pairwise, tf.gradients(L.get_total_loss(), [x, y, w])]),
        tf.gradients(losses[7], y),
    ]


def each_reduction(tf, tmp):
    x, R = _scores(tf), tf.losses.Reduction
    losses = [tf.losses.compute_weighted_loss(x, w, reduction=r) for w in (2.0, fed(tf, WEIGHTS), 0) for r in R.all()]
    empty = tf.losses.compute_weighted_loss(x[:0], scope="none")
    return [list(R.all()), names(losses + [empty]), run(tf, [losses, empty])]


def dtypes_of_losses(tf, tmp):
    x = fed(tf, np.float64(SCORES))
    losses = [
        tf.losses.mean_squared_error(TRUTH > 0, x),
        tf.losses.softmax_cross_entropy(i32(TRUTH), x),
        tf.losses.compute_weighted_loss(x),
    ]
    return [[loss.dtype.name for loss in losses], run(tf, [tf.cast(loss, tf.float32) for loss in losses])]


def smoothing_of_sequences(tf, tmp):
    return run(
        tf, tf.losses.softmax_cross_entropy(tf.one_hot([[0, 2], [1, 1]], 3), fed(tf, arr(2, 2, 3)), label_smoothing=0.3)
    )


def ranks_that_only_a_run_knows(tf, tmp):
    x, labels, w = fed(tf, SCORES, None), fed(tf, i32([[0], [2], [1], [1]]), None), fed(tf, WEIGHTS, None)
    losses = [tf.losses.sparse_softmax_cross_entropy(labels, x, w), tf.losses.mean_squared_error(TRUTH, x, w)]
    metrics = [
        tf.metrics.accuracy(labels, fed(tf, i32([0, 2, 2, 1]), None), w)[1],
        tf.metrics.mean(x, fed(tf, WEIGHTS[:, 0], None))[1],
    ]
    return [
        run(tf, losses + metrics),
        run_raises(tf, tf.losses.mean_squared_error(TRUTH, x, fed(tf, f32([1, 2, 3]), None))),
    ]


def collections_of_losses(tf, tmp):
    L = tf.losses
    out = [run(tf, L.get_regularization_loss()), raised(tf, L.get_total_loss)]
    with tf.variable_scope("net"):
        tf.get_variable("w", initializer=arr(3), regularizer=tf.nn.l2_loss)
        L.absolute_difference(TRUTH, SCORES)
    L.log_loss(TRUTH, SCORES, loss_collection=None)
    L.hinge_loss(TRUTH, SCORES, loss_collection="other")
    L.add_loss(tf.constant(2.0, name="extra"))
    totals = [L.get_total_loss(), L.get_total_loss(False), L.get_regularization_loss("net")]
    return out + [
        names(L.get_losses()),
        names(L.get_losses("net")),
        names(L.get_losses(loss_collection="other")),
        run(tf, totals),
    ]


def means(tf, tmp):
    x, y, w, M = _scores(tf), fed(tf, TRUTH), fed(tf, WEIGHTS[:, 0]), tf.metrics
    return _streamed(
        tf,
        [
            M.mean(x),
            M.mean(x, w),
            M.mean_tensor(y, w),
            M.accuracy(y, x > 0.5, w),
            M.accuracy(y[:, :1], y[:, 1], name="accuracy"),
            M.percentage_below(x, 0.6),
            M.mean_absolute_error(y, x, 2),
            M.mean_squared_error(y, x),
            M.root_mean_squared_error(y, x, w),
            M.mean_relative_error(y, x, 2 * y),
            M.mean_cosine_distance(y, x, 1, w),
        ],
    )


def by_class(tf, tmp):
    labels, predictions = fed(tf, i32([[0, 1], [2, 2], [1, 0], [0, 0]])), tf.cast(3 * _scores(tf)[:, :2], tf.int32)
    return _streamed(
        tf,
        [
            metric(labels, predictions, 4, w)
            for metric in (tf.metrics.mean_iou, tf.metrics.mean_per_class_accuracy)
            for w in (None, tf.constant(SCORES[:, 1:]))
        ],
    )


def outcomes(tf, tmp):
    x, y = _scores(tf), fed(tf, TRUTH)
    kinds = ["true_positives", "true_negatives", "false_positives", "false_negatives", "precision", "recall"]
    return _streamed(
        tf,
        [getattr(tf.metrics, kind)(y, x > 0.6, WEIGHTS) for kind in kinds]
        + [getattr(tf.metrics, kind + "_at_thresholds")(y, x, [0.0, 0.6, 1.0], WEIGHTS) for kind in kinds],
    )


def curves(tf, tmp):
    x, y, M = _scores(tf), fed(tf, TRUTH), tf.metrics
    areas = [
        M.auc(y, x, WEIGHTS, 11, curve=curve, summation_method=method)
        for curve, method in [
            ("ROC", "minoring"),
            ("PR", "trapezoidal"),
            ("PR", "majoring"),
            ("PR", "careful_interpolation"),
        ]
    ]
    return _streamed(
        tf,
        areas
        + [
            M.auc(y, x, thresholds=[0.7, 0.5]),
            M.sensitivity_at_specificity(y, x, 0.6, None, 11),
            M.specificity_at_sensitivity(y, x, 0.6, None, 11),
        ],
    )


def the_best_k(tf, tmp):
    x, M, w = _scores(tf), tf.metrics, WEIGHTS[:, 0]
    several = fed(tf, np.int64([[0, 1], [2, 2], [1, -1], [7, 0]]))
    return _streamed(
        tf,
        [
            M.precision_at_k(several, x, 2),
            M.recall_at_k(several, x, 2, weights=w),
            M.precision_at_k(several, x, 2, 1, name="one"),
            M.recall_at_k(several[:, 0], x, 1, 5),
            M.precision_at_top_k(several, tf.constant([[0, 0], [1, 2], [1, 0], [2, 1]])),
            M.recall_at_top_k(several, several[::-1], 2, 0),
            M.average_precision_at_k(several, x, 3, w),
            M.average_precision_at_k(several[:, 0], x, 2),
        ],
    )


def the_best_k_with_sparse_labels(tf, tmp):
    labels = tf.SparseTensor([[0, 0], [0, 1], [1, 0], [2, 0], [2, 1], [3, 0]], np.int64([1, 2, 0, 2, 2, 1]), [4, 3])
    x, M = _scores(tf), tf.metrics
    return _streamed(
        tf,
        [
            M.sparse_precision_at_k(labels, x, 2),
            M.recall_at_k(labels, x, 2),
            M.sparse_average_precision_at_k(labels, x, 2),
        ],
    )


def collections_of_metrics(tf, tmp):
    for metric in (tf.metrics.accuracy, tf.metrics.auc, tf.metrics.recall):
        metric(TRUTH, SCORES, metrics_collections=["values"], updates_collections=["updates"])
    return [
        names(tf.get_collection(key))
        for key in ("values", "updates", tf.GraphKeys.METRIC_VARIABLES, tf.GraphKeys.GLOBAL_VARIABLES)
    ]


def mistakes(tf, tmp):
    x, y, L, M = tf.constant(SCORES), tf.constant(TRUTH), tf.losses, tf.metrics
    built = [
        lambda: L.mean_squared_error(y[:, 0], x[:, :1]),
        lambda: L.log_loss(None, x),
        lambda: L.hinge_loss(y, x, [1.0, 2.0, 3.0]),
        lambda: L.huber_loss(y, x, tf.ones([2, 3])),
        lambda: L.absolute_difference(y, x, reduction="mean"),
        lambda: L.cosine_distance(y, x),
        lambda: M.accuracy(y[:2], x),
        lambda: M.auc(y, x, curve="x"),
        lambda: M.auc(y, x, summation_method="x"),
        lambda: M.sensitivity_at_specificity(y, x, 2),
        lambda: M.average_precision_at_k(np.int64([0] * 4), x, 0),
    ]
    failing = [
        M.auc(y, fed(tf, SCORES + 1))[1],
        M.mean_iou(tf.constant([0, 3]), fed(tf, i32([0, 1])), 3)[1],
        L.mean_squared_error(y[:1], fed(tf, SCORES[:1], [None, 3]), fed(tf, WEIGHTS, [None, 1])),
    ]
    return [[run_raises(tf, fetch) for fetch in failing], [raised(tf, action) for action in built]]
