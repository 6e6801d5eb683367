"""Activations, biases, softmax, losses, dropout, moments and embeddings, with all their arguments."""

import numpy as np
from kit import arr, f32, fed, i32, inf, names, nan, raised, run, run_raises, steps, tolerance, with_grads

_ACTIVATIONS = ("relu", "relu6", "leaky_relu", "elu", "selu", "softplus", "softsign", "swish")


def _shapes(tensors):
    return [str(x.shape) for x in tensors]


def _derivatives(tf, y, x, orders):
    out = [y]
    for _ in range(orders):
        out += tf.gradients(out[-1], x)
    return out


def _second_order(tf, y, xs):
    """The gradients of a penalty on the first gradient, which reaches both inputs of each gradient op."""
    (first,) = tf.gradients(tf.sin(y), xs[:1])
    return run(tf, tf.gradients(first * first, xs))


def _distribution(*shape, axis=-1):
    weights = np.exp(arr(*shape, seed=5))
    return weights / weights.sum(axis, keepdims=True)


def _sparse(tf, labels, logits):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def activations_at_kinks_and_extremes(tf, tmp):
    x = fed(tf, f32([nan, -inf, -100, -20, -1, 0, 0.5, 6, 7, 100, inf]))
    return run(tf, {name: _derivatives(tf, getattr(tf.nn, name)(x), x, 1) for name in _ACTIVATIONS})


def activations_of_other_dtypes(tf, tmp):
    floats = [getattr(tf.nn, name)(fed(tf, (4 * arr(5)).astype(d))) for name in _ACTIVATIONS for d in ("f2", "f8")]
    integers = [
        f(fed(tf, np.array([-3, 0, 4, 9], d)))
        for f in (tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu)
        for d in ("i1", "i8")
    ]
    return run(tf, [floats, integers])


def activations_have_higher_derivatives(tf, tmp):
    x = fed(tf, f32([-30, -1.5, 0, 0.5, 7]))
    return run(
        tf,
        [_derivatives(tf, getattr(tf.nn, name)(x), x, 2) for name in _ACTIVATIONS[:6]]
        + _derivatives(tf, tf.nn.softplus(x), x, 4),
    )


def activations_under_a_gradient_penalty(tf, tmp):
    x = fed(tf, f32([-2, -0.5, 0, 0.5, 7]))
    return [_second_order(tf, f(x), [x]) for f in (tf.nn.relu, tf.nn.relu6, tf.nn.softplus)]


def flat_parts_let_nan_through(tf, tmp):
    x, upstream = fed(tf, f32([-1, 1, 7])), fed(tf, f32([inf, inf, nan]))
    return run(tf, [tf.gradients(f(x), x, upstream) for f in (tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu)])


def gradient_op_types(tf, tmp):
    x = fed(tf, arr(2, 2))
    ys = [getattr(tf.nn, name)(x) for name in _ACTIVATIONS[:7]]
    bias = fed(tf, arr(2))
    return [tf.gradients(y, x)[0].op.type for y in ys] + [tf.gradients(tf.nn.bias_add(x, bias), bias)[0].op.type]


def softplus_gradient_op_of_older_graphs(tf, tmp):
    xs = [fed(tf, arr(4)), fed(tf, f32([-9, -1, 0, 3]))]
    return with_grads(tf, tf.get_default_graph().create_op("SoftplusGrad", xs, [tf.float32]).outputs[0], xs)


def leaky_relu_slopes(tf, tmp):
    x = fed(tf, f32([-2, 0, 3]))
    return run(tf, [_derivatives(tf, tf.nn.leaky_relu(x, alpha), x, 1) for alpha in (0, 0.01, -0.5, np.array(0.3))])


def crelu_on_any_axis(tf, tmp):
    x = fed(tf, arr(2, 3), [None, 3])
    ys = [tf.nn.crelu(x), tf.nn.crelu(x, axis=0)]
    return [_shapes(ys), [with_grads(tf, y, [x]) for y in ys]]


def bias_add_in_both_formats(tf, tmp):
    out = []
    for shape, data_format in (
        ((2, 3), None),
        ((2, 2, 3), "NWC"),
        ((2, 3, 2), "NCW"),
        ((2, 3, 1, 2), "NCHW"),
        ((0, 3), None),
    ):
        x, bias = fed(tf, arr(*shape), [None] * len(shape)), fed(tf, arr(3, seed=1))
        y = tf.nn.bias_add(x, bias, data_format)
        out.append([str(y.shape), with_grads(tf, y, [x, bias])])
    return [out, run(tf, tf.nn.bias_add(fed(tf, i32([[1, 2]]), None), [3, 4]))]


def bias_gradient_is_differentiable(tf, tmp):
    x, bias = fed(tf, arr(2, 3, 2, 3)), fed(tf, arr(3, seed=1))
    return [_second_order(tf, tf.nn.bias_add(x, bias, data_format), [bias, x]) for data_format in ("NHWC", "NCHW")]


def dense_layers(tf, tmp):
    xs = [fed(tf, arr(3, 4), [None, 4]), fed(tf, arr(4, 2, seed=1)), fed(tf, arr(2, seed=2))]
    return [with_grads(tf, layer(*xs), xs) for layer in (tf.nn.xw_plus_b, tf.nn.relu_layer)]


def softmax_on_any_axis(tf, tmp):
    x = fed(tf, 3 * arr(2, 3, 2), [None, 3, 2])
    ys = [
        tf.nn.softmax(x),
        tf.nn.softmax(x, 0),
        tf.nn.softmax(x, dim=-2),
        tf.nn.log_softmax(x, 2),
        tf.nn.log_softmax(x, axis=1),
    ]
    return [_shapes(ys), [with_grads(tf, y, [x]) for y in ys]]


def softmax_on_a_fed_axis(tf, tmp):
    axis = tf.placeholder(tf.int32, [])
    y = tf.nn.softmax(arr(2, 3, 2), axis)
    with tf.Session() as sess:
        return [str(y.shape), [sess.run(y, {axis: k}) for k in (0, -2, 1)]]


def softmax_of_odd_inputs(tf, tmp):
    inputs = [arr(4), arr(0, 3), arr(2, 0), arr(2, 1), arr(2, 3).astype("f2"), arr(2, 37).astype("f8"), f32([[1, inf]])]
    return run(tf, [[f(fed(tf, x, None)) for x in inputs] for f in (tf.nn.softmax, tf.nn.log_softmax)])


def softmax_second_order(tf, tmp):
    x = fed(tf, arr(2, 3))
    return [_second_order(tf, f(x) * arr(2, 3, seed=1), [x]) for f in (tf.nn.softmax, tf.nn.log_softmax)]


def cross_entropy_of_any_rank_and_axis(tf, tmp):
    out = []
    for shape, static, axis in (
        ((4,), "static", -1),
        ((3, 4), [None, 4], 1),
        ((3, 4), [None, None], 0),
        ((2, 3, 2), None, -1),
        ((2, 3, 2), [None, 3, 2], 1),
        ((2, 3, 2), "static", 0),
        ((0, 3), [None, 3], -1),
    ):
        labels, logits = fed(tf, _distribution(*shape, axis=axis), static), fed(tf, 3 * arr(*shape), static)
        loss = tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits, axis)
        out.append([str(loss.shape), with_grads(tf, loss, [logits, labels])])
    return out


def cross_entropy_casts_and_broadcasts_labels(tf, tmp):
    logits = fed(tf, arr(2, 3))
    return run(
        tf,
        [
            tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=x, **more)
            for labels, x, more in (
                ([[0, 1, 0], [1, 0, 0]], logits, {}),
                ([0.0, 0.5, 0.5], logits, {}),
                ([[1.0], [0.5]], logits, {}),
                (np.eye(2, 3), tf.cast(logits, tf.float16), {}),
                (np.eye(2, 3), tf.cast(logits, tf.float64), {"dim": 0}),
            )
        ],
    )


def cross_entropy_of_masked_logits(tf, tmp):
    logits = fed(tf, f32([[-inf, 1], [-inf, 1], [inf, 1], [-1e9, 1e9]]))
    losses = [
        _sparse(tf, [1, 0, 1, 0], logits),
        tf.nn.softmax_cross_entropy_with_logits_v2(np.eye(2)[[1, 0, 1, 0]], logits),
    ]
    return [with_grads(tf, loss, [logits]) for loss in losses]


def cross_entropy_second_order(tf, tmp):
    logits = fed(tf, arr(2, 3), [None, 3])
    return _second_order(tf, tf.nn.softmax_cross_entropy_with_logits_v2(_distribution(2, 3), logits), [logits])


def sparse_cross_entropy_of_any_rank(tf, tmp):
    out = []
    for shape, partial, dtype in (
        ((4,), False, "f4"),
        ((3, 4), True, "f8"),
        ((3, 4), False, "f2"),
        ((2, 3, 4), False, "f4"),
        ((2, 3, 4), True, "f4"),
        ((2, 3, 4), None, "f4"),
        ((0, 4), True, "f4"),
        ((2, 19), True, "f4"),
    ):
        labels = np.random.RandomState(1).randint(shape[-1], size=shape[:-1]).astype("i8" if partial else "i4")
        labels, logits = (
            fed(tf, x, None if partial is None else (None,) + x.shape[1:] if partial else "static")
            for x in (labels, (3 * arr(*shape)).astype(dtype))
        )
        loss = _sparse(tf, labels, logits)
        out.append([str(loss.shape), with_grads(tf, loss, [logits])])
    return out


def elementwise_losses(tf, tmp):
    x, y = fed(tf, f32([[-50, -1, 0], [0, 2, 50]]), [None, 3]), fed(tf, f32([[1, 0.3, 0], [1, 0.5, 0]]))
    losses = [
        tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=x),
        tf.nn.weighted_cross_entropy_with_logits(y, x, 2.5),
        tf.nn.weighted_cross_entropy_with_logits(targets=y, logits=x, pos_weight=tf.constant([0.5, 1, 3])),
    ]
    return [_shapes(losses), [with_grads(tf, loss, [x, y]) for loss in losses], _second_order(tf, losses[0], [x, y])]


def poisson_loss(tf, tmp):
    counts, x = fed(tf, f32([0, 0.5, 1, 2, 30])), fed(tf, 3 * arr(5))
    return [with_grads(tf, tf.nn.log_poisson_loss(counts, x, full), [x, counts]) for full in (False, True)]


def dropout_masks(tf, tmp):
    x = fed(tf, arr(3, 4), [None, 4])
    ys = [
        tf.nn.dropout(x, 0.5, seed=1),
        tf.nn.dropout(x, rate=0.25, seed=2),
        tf.nn.dropout(x, 0.5, [3, 1], 3),
        tf.nn.dropout(x, 0.5, [1, None], 4),
        tf.nn.dropout(x, 0.5, [tf.shape(x)[0], 1], 5),
        tf.nn.dropout(x, rate=fed(tf, f32(0.5), None), noise_shape=tf.shape(x)[1:], seed=6),
        tf.nn.dropout(tf.cast(x, tf.float64), np.float32(0.5), seed=7),
        tf.nn.dropout(tf.cast(x, tf.float16), 0.5, seed=8),
    ]
    return [_shapes(ys), steps(tf, [ys, tf.gradients(ys[2], x)], 2)]


@tolerance(0)
def dropout_that_keeps_everything(tf, tmp):
    x = fed(tf, arr(5))
    same = [
        tf.nn.dropout(x, 1.0),
        tf.nn.dropout(x, 1),
        tf.nn.dropout(x, rate=0),
        tf.nn.dropout(x, rate=tf.constant(0.0)),
    ]
    return [[y is x for y in same], run(tf, [tf.nn.dropout(x, fed(tf, f32(1))), tf.nn.dropout(x, fed(tf, f32(0)))])]


def moments_on_any_axes(tf, tmp):
    x = fed(tf, arr(2, 3, 2) + 3, [None, 3, 2])
    pairs = [tf.nn.moments(x, [0, 1]), tf.nn.moments(x, -1, keepdims=True), tf.nn.moments(x, [0, 1, 2], shift=1.0)]
    return [
        [[_shapes(pair), with_grads(tf, pair[0] + 2 * pair[1], [x])] for pair in pairs],
        run(tf, [tf.nn.moments(tf.cast(x, tf.float16) * 100, [0]), tf.nn.moments(x[:0], [0])]),
    ]


def weighted_moments(tf, tmp):
    x, weights = fed(tf, arr(3, 2), [None, 2]), fed(tf, f32([[1], [0], [3]]))
    pairs = [tf.nn.weighted_moments(x, [0], weights), tf.nn.weighted_moments(x, [0, 1], weights, keep_dims=True)]
    return [
        [[_shapes(pair), with_grads(tf, pair[0] + 2 * pair[1], [x, weights])] for pair in pairs],
        run(tf, tf.nn.weighted_moments(tf.cast(x, tf.float16), [1], [1, 2])),
    ]


def moments_from_sufficient_statistics(tf, tmp):
    out = []
    for shape, shift, keep in (("static", None, False), ([None, 3, 2], 0.5, True)):
        statistics = tf.nn.sufficient_statistics(fed(tf, arr(2, 3, 2), shape), [0, 1], shift, keep)
        out.append([statistics[3] is None, run(tf, [statistics[:3], tf.nn.normalize_moments(*statistics)])])
    return out


def batch_normalization(tf, tmp):
    xs = [fed(tf, arr(4, 3), [None, 3])] + [fed(tf, arr(3, seed=k) + 1) for k in range(1, 5)]
    x, mean, variance, offset, scale = xs
    return [
        with_grads(tf, tf.nn.batch_normalization(*xs, 1e-3), xs),
        run(
            tf,
            [
                tf.nn.batch_normalization(x, mean, variance, None, None, 0.1),
                tf.nn.batch_normalization(tf.cast(x, tf.float16), mean, variance, offset, None, 0.1),
                tf.nn.batch_norm_with_global_normalization(x, mean, variance, offset, scale, 0.1, False),
                tf.nn.batch_norm_with_global_normalization(
                    input=x,
                    mean=mean,
                    variance=variance,
                    beta=offset,
                    gamma=scale,
                    variance_epsilon=0.1,
                    scale_after_normalization=True,
                ),
            ],
        ),
    ]


def embedding_gradients_are_sparse(tf, tmp):
    out = []
    for use_resource in (False, True):
        table = tf.Variable(arr(5, 2), use_resource=use_resource)
        rows = tf.nn.embedding_lookup(table, fed(tf, np.int64([[4, 0, 4]]), [None, 3]))
        (grad,) = tf.gradients(rows * rows, table)
        out.append([str(rows.shape), type(grad).__name__, run(tf, [rows, grad.indices, grad.values])])
    return out


def embedding_shards(tf, tmp):
    out = []
    ids = fed(tf, np.int64([[7, 0, 3, 5], [6, 2, 3, 1]]), [None, 4])
    for strategy, shape in (("mod", "static"), ("div", "static"), ("div", [None, None])):
        shards = [fed(tf, arr(n, 2, seed=k), shape) for k, n in enumerate((3, 3, 2))]
        rows = tf.nn.embedding_lookup(shards, ids, strategy)
        out.append([str(rows.shape), with_grads(tf, rows, shards)])
    variables = [tf.Variable(arr(2, 3, seed=k)) for k in range(2)]
    return [out, run(tf, [tf.nn.embedding_lookup(variables, ids, "div") for ids in (3, [2, 1])])]


def embedding_max_norm(tf, tmp):
    table = fed(tf, arr(4, 2, 2))
    lookups = [
        tf.nn.embedding_lookup(table, [3, 0], max_norm=0.9),
        tf.nn.embedding_lookup(table, fed(tf, i32([[1]]), None), max_norm=0.5),
        tf.nn.embedding_lookup([table[:2], table[2:]], [[3], [0]], max_norm=0.9),
    ]
    return [
        [with_grads(tf, rows, [table]) for rows in lookups],
        run(tf, tf.nn.embedding_lookup(f32([3, -4]), [1, 0], max_norm=1.0)),
    ]


def names_and_numbers_of_ops(tf, tmp):
    x, v, ids = fed(tf, arr(2, 2), [None, 2]), fed(tf, arr(2)), fed(tf, i32([0, 1]), [None])
    cube, nn, out = fed(tf, arr(2, 2, 2)), tf.nn, []
    for make in (
        lambda: nn.relu([1.0]),
        lambda: nn.relu6(x),
        lambda: nn.leaky_relu([1]),
        lambda: nn.elu(x),
        lambda: nn.selu(x),
        lambda: nn.softplus(x),
        lambda: nn.softsign(x),
        lambda: nn.crelu(x),
        lambda: nn.bias_add(x, [1, 2]),
        lambda: nn.xw_plus_b(x, x, v),
        lambda: nn.relu_layer(x, x, v, "layer"),
        lambda: nn.softmax(x),
        lambda: nn.log_softmax(cube, 2, "scores"),
        lambda: nn.softmax_cross_entropy_with_logits(labels=x, logits=x),
        lambda: nn.softmax_cross_entropy_with_logits_v2(cube, cube),
        lambda: _sparse(tf, ids, x),
        lambda: _sparse(tf, [[0, 1], [1, 0]], cube),
        lambda: nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x),
        lambda: nn.weighted_cross_entropy_with_logits(x, x, 2.0),
        lambda: nn.log_poisson_loss(v, v, True),
        lambda: nn.dropout(x, 0.5),
        lambda: nn.moments(x, [0]),
        lambda: nn.weighted_moments(x, [0], v),
        lambda: nn.sufficient_statistics(x, [0], 1.0),
        lambda: nn.normalize_moments(v, v, v, None),
        lambda: nn.batch_normalization(x, v, v, v, v, 0.1),
        lambda: nn.embedding_lookup(x, [1]),
        lambda: nn.embedding_lookup(x, [1], max_norm=1.0),
        lambda: nn.embedding_lookup([x, x], ids),
    ):
        result = make()
        out.append(
            [names(result if isinstance(result, tuple) else [result]), len(tf.get_default_graph().get_operations())]
        )
    return out


def mistakes_when_building(tf, tmp):
    x, nn = fed(tf, arr(2, 3)), tf.nn
    return [
        raised(tf, make)
        for make in (
            lambda: nn.elu([1]),
            lambda: nn.relu("a"),
            lambda: nn.leaky_relu(x, tf.constant(0.1)),
            lambda: nn.bias_add(x, [1.0, 2.0]),
            lambda: nn.bias_add(x, [[1.0, 2.0, 3.0]]),
            lambda: nn.bias_add(x[0], x[0]),
            lambda: nn.bias_add(x, x[0], "NCHW"),
            lambda: nn.bias_add(x, x[0], "HW"),
            lambda: nn.bias_add(x, tf.range(3)),
            lambda: nn.softmax(1.0),
            lambda: nn.softmax([1, 2]),
            lambda: nn.softmax(x, 2),
            lambda: nn.softmax(x, 0, dim=0),
            lambda: nn.softmax_cross_entropy_with_logits(x, x),
            lambda: nn.softmax_cross_entropy_with_logits(labels=x),
            lambda: nn.softmax_cross_entropy_with_logits_v2(arr(2, 2), x),
            lambda: nn.sigmoid_cross_entropy_with_logits(x, x),
            lambda: nn.sigmoid_cross_entropy_with_logits(labels=x[0], logits=x),
            lambda: nn.sigmoid_cross_entropy_with_logits(labels=i32(x.shape.as_list()), logits=x[:, 0]),
            lambda: nn.log_poisson_loss(x[0], x),
            lambda: _sparse(tf, [[0], [1]], x),
            lambda: _sparse(tf, [0, 1, 2], x),
            lambda: _sparse(tf, [0.0, 1.0], x),
            lambda: _sparse(tf, 0, 1.0),
            lambda: nn.dropout(x),
            lambda: nn.dropout(x, 0),
            lambda: nn.dropout(x, 1.5),
            lambda: nn.dropout(x, 0.5, rate=0.5),
            lambda: nn.dropout(x, [0.5]),
            lambda: nn.dropout(x, x[0]),
            lambda: nn.dropout([1, 2], 0.5),
            lambda: nn.dropout(x, 0.5, [2]),
            lambda: nn.moments(x, [2]),
            lambda: nn.embedding_lookup([], [0]),
            lambda: nn.embedding_lookup(x, [0.0]),
            lambda: nn.embedding_lookup([x, x], [0], "hash"),
        )
    ]


def mistakes_when_running(tf, tmp):
    def unknown(*shape):
        return fed(tf, arr(*shape), None)

    def labels(values):
        return fed(tf, np.int64(values), [None] * np.ndim(values))

    x, nn = fed(tf, arr(2, 3), [None, None]), tf.nn
    return [
        run_raises(tf, y)
        for y in (
            nn.bias_add(x, unknown(1)),
            nn.bias_add(x, unknown(1, 3)),
            nn.bias_add(unknown(3), arr(3)),
            nn.softmax(unknown()),
            nn.softmax_cross_entropy_with_logits_v2(unknown(2, 2), x),
            nn.softmax_cross_entropy_with_logits_v2(unknown(3, 3), x),
            _sparse(tf, labels([0]), x),
            _sparse(tf, labels([0, 3]), x),
            _sparse(tf, labels([-1, 0]), x),
            _sparse(tf, labels([0, 2**32]), x),
            _sparse(tf, labels([0, 0]), x[:, :0]),
            _sparse(tf, labels([[0, 0, 0], [0, 0, 0]]), fed(tf, arr(3, 2, 2), [None, None, 2])),
            nn.embedding_lookup(x, labels([2])),
            nn.embedding_lookup([x, x], labels([4])),
        )
    ]
