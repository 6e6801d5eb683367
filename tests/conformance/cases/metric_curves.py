"""The metrics and losses that only tf.contrib has, tf.profiler's counts, and strategies for one device."""

import os

import numpy as np
from kit import arr, f32, fed, raised, session, submodule, tolerance, with_grads

LABELS = np.array([[1, 0, 1, 1, 0, 0], [0, 1, 1, 0, 1, 0]])
SCORES = f32([[0.9, 0.4, 0.4, 0.65, 0.1, 0.7], [0.3, 0.8, 0.2, 0.65, 0.95, 0.05]])
WEIGHTS = f32([[1, 2, 1, 0.5, 1, 3], [1, 1, 2, 1, 1, 0.25]])


def _streamed(tf, make):
    """The metrics' values after two batches."""
    inputs = [tf.placeholder(dtype, [None]) for dtype in (tf.int64, tf.float32, tf.float32)]
    values, updates = zip(*make(*inputs))
    with session(tf) as sess:
        for batch in zip(LABELS, SCORES, WEIGHTS):
            feed = dict(zip(inputs, batch))
            sess.run(updates, feed)
        return [list(x) if isinstance(x, tuple) else x for x in sess.run(values, feed)]


@tolerance(1e-4, 1e-6)
def points_on_curves(tf, tmp):
    m = tf.contrib.metrics
    return _streamed(tf, lambda labels, scores, weights: [
        m.f1_score(labels, scores, weights, 11), m.precision_at_recall(labels, scores, 0.6, weights, 11),
        m.recall_at_precision(labels, scores, 0.7, weights, 11),
        m.recall_at_precision(labels, scores, 0.7, weights, 11, strict_mode=True),
        m.streaming_curve_points(labels, scores, weights, 4, curve="PR"),
        m.streaming_false_positive_rate_at_thresholds(scores, labels, [0.3, 0.6], weights),
        m.streaming_false_negative_rate_at_thresholds(scores, labels, [0.3, 0.6]),
        m.streaming_false_positive_rate(scores > 0.5, labels, weights),
        m.streaming_false_negative_rate(scores > 0.5, labels),
        m.precision_recall_at_equal_thresholds(labels > 0, scores, weights, 5),
        m.auc_using_histogram(labels > 0, scores, [0.0, 1.0], 7),
    ])  # fmt: skip


@tolerance(1e-4, 1e-6)
def metrics_that_keep_every_value(tf, tmp):
    m = tf.contrib.metrics
    return _streamed(tf, lambda labels, scores, weights: [
        m.streaming_concat(scores), m.streaming_concat(tf.stack([labels, -labels]), -1, 8),
        m.streaming_concat(tf.as_string(labels)), m.streaming_dynamic_auc(labels, scores, weights=weights),
        m.streaming_dynamic_auc(labels, scores, "PR"), m.streaming_dynamic_auc(labels * 0, scores),
        m.auc_with_confidence_intervals(labels, scores, weights),
        m.auc_with_confidence_intervals(labels, scores, alpha=0.5, logit_transformation=False),
    ])  # fmt: skip


@tolerance(1e-5, 1e-6)
def counts_and_ranks(tf, tmp):
    m = tf.contrib.metrics

    def metrics(labels, scores, weights):
        guesses = tf.cast(scores * 3, tf.int64)
        ranked = tf.stack([guesses, (guesses + 1) % 3], 1)
        return [
            m.count(scores), m.count(scores, weights), m.cohen_kappa(labels * 2, guesses, 3, weights),
            m.streaming_sparse_precision_at_top_k(ranked, labels), m.sparse_recall_at_top_k(labels, ranked, 1),
            m.streaming_sparse_average_precision_at_top_k(ranked, labels, weights),
        ]  # fmt: skip

    return _streamed(tf, metrics)


def parts_of_metrics(tf, tmp):
    parts = submodule(tf, "python.ops.metrics_impl")

    def metrics(labels, scores, weights):
        totals, updates = parts._confusion_matrix_at_thresholds(labels, scores, [0.5], weights, ["fp", "tp"])
        _, _, column = parts._remove_squeezable_dimensions(scores[:, None], None, weights)
        return [parts._streaming_confusion_matrix(labels, scores * 2, 2, weights), (totals, updates), (column, [])]

    return _streamed(tf, metrics)


@tolerance(1e-4, 1e-5)
def metric_learning(tf, tmp):
    losses, labels = tf.contrib.losses.metric_learning, fed(tf, [0, 1, 0, 2, 1, 0])
    x, y = fed(tf, arr(6, 3)), fed(tf, arr(6, 3, seed=1))
    sets = [tf.SparseTensor([[k % 3], [3 + k % 2]], [1, 1], [5]) for k in range(6)]
    each = [
        losses.contrastive_loss(LABELS[0], x, y, 1.5), losses.triplet_semihard_loss(labels, x),
        losses.lifted_struct_loss(labels, x), losses.npairs_loss(labels, x, y),
        losses.npairs_loss_multilabel(sets, x, y),
    ]  # fmt: skip
    return with_grads(tf, tf.stack(each), [x, y])


def weights_that_do_not_fit(tf, tmp):
    weights, values = tf.placeholder(tf.float32), tf.zeros([2, 3])
    check = submodule(tf, "python.ops.weights_broadcast_ops").assert_broadcastable(weights, values)
    loss = tf.losses.compute_weighted_loss(values, weights)
    trials = [(check, shape) for shape in ([], [1, 3], [2, 2], [3])] + [(loss, [3]), (loss, [2, 1])]
    with tf.Session() as sess:
        return [raised(tf, lambda x=x, n=n: sess.run(x, {weights: np.ones(n)}), "broadcast") for x, n in trials]


def placement_strategies(tf, tmp):
    training = tf.contrib.training
    ops = [tf.Variable(tf.zeros([size]), name="v%d" % size).op for size in (9, 2, 3, 4, 5)]
    strategies = training.GreedyLoadBalancingStrategy(2, training.byte_size_load_fn), training.RandomStrategy(5, 1)
    return [[int(strategy(op)) for op in ops] for strategy in strategies]


def _tree(node):
    return [node.name, node.total_parameters, node.total_float_ops, [_tree(child) for child in node.children]]


def profiles(tf, tmp):
    images = tf.placeholder(tf.float32, [2, 8, 8, 3])
    pooled = tf.layers.max_pooling2d(tf.layers.conv2d(images, 4, 3, name="block/conv"), 2, 2)
    logits = tf.layers.dense(tf.reshape(pooled, [2, 36]), 5, name="block/dense")
    tf.reduce_mean(tf.nn.softmax(logits) * arr(5)) + tf.get_variable("scalar", [], initializer=tf.ones_initializer())
    builder = tf.profiler.ProfileOptionBuilder

    def report(options, cmd="scope"):
        return _tree(tf.profiler.profile(cmd=cmd, options=options.with_empty_output().build()))

    parameters, flops = builder.trainable_variables_parameter(), builder.float_operation()
    return [
        report(builder(parameters)),
        report(builder(parameters).with_node_names(hide_name_regexes=[".*bias"]).order_by("params")),
        report(builder(parameters).with_max_depth(2).account_displayed_op_only(False)),
        report(builder(flops).with_min_float_operations(200), "op"),
        report(builder(flops).with_node_names(hide_name_regexes=[".*Initializer.*"]).order_by("name")),
        raised(tf, lambda: tf.profiler.profile(cmd="other")),
    ]


def profiler_hook(tf, tmp):
    step = tf.train.get_or_create_global_step().assign_add(1)
    with tf.train.MonitoredSession(hooks=[tf.train.ProfilerHook(2, output_dir=tmp)]) as sess:
        for _ in range(5):
            sess.run(step)
    return len([name for name in os.listdir(tmp) if name.startswith("timeline-")])


def strategies_on_one_device(tf, tmp):
    strategy, seen = tf.distribute.MirroredStrategy(), []

    def model(features, mode):
        seen.append((tf.distribute.has_strategy(), tf.distribute.get_replica_context().num_replicas_in_sync))
        loss = tf.reduce_mean(tf.square(tf.get_variable("w", initializer=0.0) - features))
        step = tf.train.GradientDescentOptimizer(0.25).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    def inputs(input_context):
        return tf.data.Dataset.from_tensors(SCORES).repeat()

    estimator = tf.estimator.Estimator(model, tmp, tf.estimator.RunConfig(train_distribute=strategy))
    trained = estimator.train(inputs, steps=2).get_variable_value("w")
    single = tf.distribute.OneDeviceStrategy("/cpu:0")
    iterator = single.make_dataset_iterator(tf.data.Dataset.from_tensors(SCORES))
    mean = single.reduce(tf.distribute.ReduceOp.MEAN, single.experimental_run(tf.square, iterator), 0)
    with tf.Session() as sess:
        sess.run(iterator.initialize())
        return trained, seen, sess.run(mean), tf.distribute.has_strategy()
