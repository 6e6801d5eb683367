"""With only a graph seed, a random op's stream depends on how many ops TensorFlow has made before it."""

from kit import run


def _seeds_after(tf, expressions, differentiates):
    """For known and unknown batch sizes, the op seed that follows each expression."""
    seeds = []
    for rows in (4, None):
        for expression in expressions:
            with tf.Graph().as_default():
                tf.set_random_seed(1)
                x, y = tf.placeholder(tf.float32, [rows, 4]), tf.placeholder(tf.float32, [rows, 4])
                result = expression(x, y)
                if differentiates:
                    tf.gradients(result, [x, y] + tf.trainable_variables(), gate_gradients=True)
                seeds.append(tf.random_uniform([]).op.inputs[0].op.inputs[0].op.get_attr("seed2"))
    return seeds


def after_gradients_of_arithmetic(tf, tmp):
    binary = [tf.add, tf.subtract, tf.multiply, tf.realdiv, tf.maximum, tf.minimum, tf.pow, tf.squared_difference]
    broadcasting = [lambda x, y, f=f: f(x, y[0]) for f in binary] + [lambda x, y, f=f: f(x, 2.0) for f in binary]
    return _seeds_after(tf, binary + broadcasting + [lambda x, y: tf.matmul(x[None], y[None])], True)


def after_gradients_of_reductions(tf, tmp):
    functions = tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod, tf.reduce_logsumexp
    return _seeds_after(tf, [lambda x, y, f=f, a=a: f(x, a) for f in functions for a in (None, 1)], True)


def after_gradients_of_movements(tf, tmp):
    expressions = [
        lambda x, y: tf.concat([x, y], 1), lambda x, y: tf.concat([x] * 17, 1), lambda x, y: tf.split(x, 2, 1)[0],
        lambda x, y: tf.tile(x, [1, 2]), lambda x, y: tf.pad(x, [[1, 1], [1, 1]]), lambda x, y: tf.gather(x, [0]),
        lambda x, y: tf.slice(x, [0, 0], [1, 1]), lambda x, y: tf.nn.top_k(x)[0],
    ]  # fmt: skip
    return _seeds_after(tf, expressions, True)


def after_gradients_of_losses(tf, tmp):
    losses = tf.losses.mean_squared_error, tf.losses.softmax_cross_entropy, tf.losses.sigmoid_cross_entropy
    reductions = "none", "weighted_sum", "weighted_mean", "weighted_sum_over_batch_size"
    others = [lambda x, y, r=r: tf.losses.absolute_difference(x, y, reduction=r) for r in reductions]
    return _seeds_after(tf, [*losses, *others], True)


def after_products_and_attention(tf, tmp):
    expressions = [
        lambda x, y: tf.tensordot(x, y, 1),
        lambda x, y: tf.layers.dense(x[None], 3),
        lambda x, y: tf.contrib.seq2seq.BahdanauAttention(3, x[None], [2]),
    ]
    return _seeds_after(tf, expressions, False)


def after_sorts_and_assertions(tf, tmp):
    comparisons = "equal", "none_equal", "less", "less_equal", "greater", "greater_equal"
    expressions = [getattr(tf, "assert_" + name) for name in comparisons] + [
        lambda x, y: tf.assert_less_equal(3, 4), lambda x, y: tf.assert_positive(x), lambda x, y: tf.sort(x, 0),
        lambda x, y: tf.Assert(x[0, 0] > 0, ["x is", x]), lambda x, y: tf.argsort(x, direction="DESCENDING"),
    ]  # fmt: skip
    return _seeds_after(tf, expressions, False)


def weights_of_a_model_built_after_another_is_minimized(tf, tmp):
    tf.set_random_seed(5)
    images, labels = tf.placeholder(tf.float32, [None, 6, 6, 1]), tf.placeholder(tf.int32, [None])
    hidden = tf.nn.relu(tf.layers.batch_normalization(tf.layers.conv2d(images, 2, 3), training=True))
    hidden = tf.layers.dropout(tf.layers.flatten(tf.layers.max_pooling2d(hidden, 2, 2)), training=True)
    tf.train.AdamOptimizer().minimize(tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 3)))
    return run(tf, tf.get_variable("second_model", [2, 3]))
