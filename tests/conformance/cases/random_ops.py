"""Random ops with all their arguments: streams, seeds, names, static shapes and errors."""

import numpy as np
from kit import arr, f32, fed, i32, inf, names, nan, raised, run, run_raises, steps, tolerance


def _ops(tf):
    return [(op.name, op.type) for op in tf.get_default_graph().get_operations()]


def _shapes(tensors):
    return [str(x.shape) for x in tensors]


@tolerance(0)
def uniform_of_every_dtype_and_odd_counts(tf, tmp):
    return steps(
        tf, [tf.random_uniform([n], dtype=d, seed=n) for d in ("float16", "float32", "float64") for n in (1, 7)], 2
    )


def normal_of_every_dtype_and_odd_counts(tf, tmp):
    return steps(
        tf, [tf.random_normal([n], dtype=d, seed=n) for d in ("float16", "float32", "float64") for n in (1, 7)], 2
    )


def truncated_normal_of_every_dtype(tf, tmp):
    return steps(tf, [tf.truncated_normal([61], dtype=d, seed=3) for d in (tf.float16, tf.float32, tf.float64)], 2)


def long_streams(tf, tmp):
    makers = (tf.random_uniform, tf.random_normal, tf.truncated_normal)
    return steps(tf, [make([100003], dtype=d, seed=1)[-3:] for make in makers for d in (tf.float32, tf.float64)], 2)


def parameters_broadcast_and_have_gradients(tf, tmp):
    a, b = fed(tf, f32([1, 2, 3])), fed(tf, f32([[4], [9]]))
    draws = [make([2, 3], a, b, seed=2) for make in (tf.random_uniform, tf.random_normal, tf.truncated_normal)]
    return run(tf, [[x, tf.gradients(x, [a, b])] for x in draws])


def integers_over_whole_ranges(tf, tmp):
    return steps(tf, [tf.random_uniform([5], d.min, d.max, d, seed=1) for d in (tf.int32, tf.int64)], 2)


def integer_bounds_may_be_fed(tf, tmp):
    return steps(tf, tf.random_uniform([], fed(tf, i32(-7)), fed(tf, i32(-2)), tf.int32, seed=1), 4)


def stream_follows_a_changing_batch(tf, tmp):
    x = tf.placeholder(tf.float32, [None, 2])
    draws = [
        tf.random_normal(tf.shape(x), seed=1),
        tf.random_uniform([tf.shape(x)[0]], 0, 9, tf.int64, seed=2),
        tf.multinomial(x, 3, seed=3),
        tf.random_shuffle(x, seed=4),
        tf.truncated_normal(tf.shape(x), seed=5),
    ]
    with tf.Session() as sess:
        return [_shapes(draws), [sess.run(draws, {x: arr(n, 2)}) for n in (3, 0, 1, 6, 2)]]


def shapes_of_every_kind(tf, tmp):
    shapes = [
        [],
        (),
        [0, 2],
        np.int64([2, 1]),
        tf.TensorShape([3]),
        fed(tf, i32([1, 2])),
        fed(tf, i32([2]), None),
        [fed(tf, i32(1)), 2],
    ]
    draws = [tf.random_uniform(shape, seed=1) for shape in shapes]
    return [_shapes(draws), run(tf, draws)]


def pairs_of_seeds(tf, tmp):
    out = []
    for graph_seed in (None, 0, 5, -1, 2**31 - 1, 2**40):
        tf.set_random_seed(graph_seed)
        tf.constant(0)
        out.append([tf.get_seed(seed) for seed in (None, 0, 7, -3, 2**35)])
    return out


def graph_seed_alone_fixes_every_stream(tf, tmp):
    tf.set_random_seed(11)
    x = fed(tf, arr(4, 3), [None, 3])
    draws = [
        tf.random_uniform([2]),
        tf.random_normal([3]),
        tf.truncated_normal([3]),
        tf.random_uniform([2], 0, 9, tf.int32),
        tf.random_shuffle(x),
        tf.multinomial(x, 2),
        tf.random.categorical(x, 1),
        tf.random_crop(x, [2, 2]),
        tf.nn.dropout(x, 0.5),
        tf.nn.dropout(x, fed(tf, f32(0.7))),
        tf.nn.dropout(x, rate=0.2, noise_shape=[3]),
    ]
    tf.random_gamma([2], 1.0)
    tf.random_poisson(1.0, [2])
    return steps(tf, draws + [tf.random_uniform([2])], 2)


def node_names_and_types(tf, tmp):
    tf.random.uniform([2])
    tf.random.uniform([2], 0, 3, tf.int64, name="dice")
    tf.random.normal([2])
    tf.random.truncated_normal([2], name="w")
    tf.random.shuffle([1, 2])
    tf.random.multinomial([[1.0]], 1)
    tf.random.categorical([[1.0]], 1)
    tf.random.gamma([2], 1.0)
    tf.random.poisson(1.0, [2])
    return [_ops(tf), names([tf.random_crop([1, 2], [1])])]


def mistakes_when_building(tf, tmp):
    return [
        raised(tf, make)
        for make in (
            lambda: tf.random_uniform([2], dtype=tf.int32),
            lambda: tf.random_uniform([2], dtype=tf.uint8),
            lambda: tf.random_uniform(3),
            lambda: tf.random_uniform([-2]),
            lambda: tf.random_uniform([2.0]),
            lambda: tf.random_uniform([[2]]),
            lambda: tf.random_uniform([2], [0, 1], 3, tf.int32),
            lambda: tf.random_normal([None, 2]),
            lambda: tf.random_normal([2], dtype=tf.int32),
            lambda: tf.random_normal([2], [1.0, 2.0, 3.0]),
            lambda: tf.multinomial([1.0, 2.0], 1),
            lambda: tf.multinomial([[1.0]], -1),
            lambda: tf.multinomial([[1.0]], [1]),
            lambda: tf.multinomial([[1.0]], 1, output_dtype=tf.float32),
            lambda: tf.random_gamma([2], 1, dtype=tf.int32),
        )
    ]


def mistakes_when_running(tf, tmp):
    return [
        run_raises(tf, x)
        for x in (
            tf.random_uniform([-1]),
            tf.random_normal(fed(tf, i32([2, -3]))),
            tf.random_normal(fed(tf, i32(3), None)),
            tf.random_uniform([2], 3, 3, tf.int32),
            tf.random_uniform([2], fed(tf, i32(4)), 3, tf.int32),
            tf.random_uniform([0], 3, 3, tf.int32),
            tf.random_uniform([2], fed(tf, i32([0, 1]), None), 3, tf.int32),
            tf.multinomial(fed(tf, arr(2, 0)), 1),
            tf.multinomial(fed(tf, arr(2), None), 1),
            tf.multinomial(arr(2, 2), fed(tf, i32(-1))),
            tf.random_crop(fed(tf, arr(2, 2)), [3, 1]),
        )
    ]


def multinomial_streams(tf, tmp):
    draws = [tf.multinomial(fed(tf, 3 * arr(3, 5).astype(d)), n, seed=n) for d, n in (("f2", 1), ("f4", 7), ("f8", 4))]
    draws += [tf.random.categorical(arr(1, 3), fed(tf, i32(5)), tf.int32, seed=1), tf.multinomial(arr(2, 3), 0)]
    return [_shapes(draws), steps(tf, draws, 3)]


def multinomial_with_many_classes(tf, tmp):
    return steps(
        tf,
        [tf.multinomial(fed(tf, 4 * arr(1, classes)), 30, seed=2) for classes in (65, 128, 1000)]
        + [tf.multinomial(fed(tf, arr(2, 70)), 9, seed=2)],
        2,
    )


def multinomial_skips_what_is_not_finite(tf, tmp):
    logits = f32([[nan, inf, -inf, 0, 0], [-inf] * 5, [1000, 1001, 0, 0, 0]])
    return run(tf, [tf.multinomial(fed(tf, logits), 8, seed=1), tf.multinomial(fed(tf, np.tile(logits[1:2], 20)), 9)])


def shuffle_moves_whole_rows(tf, tmp):
    values = [fed(tf, arr(7, 2)), tf.constant(["a", "b", "c", "d"]), [True, False, False], 3, [5], tf.range(2)]
    return steps(
        tf, [tf.random_shuffle(x, seed=2) for x in values] + [tf.random_shuffle(tf.range(1000), seed=1)[-5:]], 3
    )


def crop_streams(tf, tmp):
    x = fed(tf, arr(5, 6, 2), [None, None, 2])
    crops = [tf.random_crop(x, [2, 3, 2], seed=1), tf.random_crop(x, fed(tf, i32([5, 1, 1])), seed=2)]
    return [_shapes(crops), steps(tf, [crops, tf.gradients(crops[0], x)], 2)]


def gamma_and_poisson_shapes(tf, tmp):
    rates = fed(tf, f32([1, 2, 3]), [None])
    draws = [
        tf.random_gamma([2], rates),
        tf.random_gamma([], [1.0, 2.0], [[1.0], [2.0], [3.0]], tf.float64),
        tf.random_gamma([0], 1.0, dtype=tf.float16),
        tf.random_poisson(rates, [4, 2]),
        tf.random_poisson([[2]], fed(tf, i32([3])), tf.int64),
    ]
    return [_shapes(draws), [(x.shape, x.dtype.name) for x in run(tf, draws)]]


@tolerance(0.05)
def gamma_and_poisson_moments(tf, tmp):
    draws = run(
        tf,
        [
            tf.random_gamma([100000], [0.5, 1.0, 7.0], 2.0, seed=1),
            tf.random_poisson([0.5, 4.0, 80.0], [100000], seed=1),
        ],
    )
    return [[x.mean(0), x.var(0)] for x in draws]


def gamma_and_poisson_repeat_with_a_seed(tf, tmp):
    out = []
    for x in (tf.random_gamma([20], 2.0, seed=1), tf.random_poisson(20.0, [20], seed=1)):
        first, second = steps(tf, x, 2)
        out.append([bool((first == second).all()), bool((first == run(tf, x)).all())])
    return out


def gamma_and_poisson_at_the_edges(tf, tmp):
    return run(tf, [tf.random_gamma([2], [-1.0, 0.0, nan, inf]), tf.random_poisson([-1.0, 0.0], [2])])


@tolerance(1e-4)
def gamma_slope_by_alpha(tf, tmp):
    alpha = np.array([0.01, 0.5, 1, 1, 1, 3, 3, 50, 900, 2])
    sample = np.array([1e-8, 0.2, 0.01, 1, 15, 0.3, 9, 61, 870, 0])
    op = tf.get_default_graph().create_op("RandomGammaGrad", [fed(tf, alpha), fed(tf, sample)], [tf.float64])
    return run(tf, op.outputs)


@tolerance(0.02)
def gamma_mean_is_differentiable(tf, tmp):
    alpha, beta = fed(tf, f32([0.5, 3, 40])), fed(tf, f32(2))
    return run(tf, tf.gradients(tf.reduce_mean(tf.random_gamma([50000], alpha, beta, seed=1), 0), [alpha, beta]))
