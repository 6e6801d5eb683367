"""Convolution and pooling: values, gradients to second order, static shapes, names and errors."""

import numpy as np

from kit import arr, f32, fed, inf, names, nan, raised, run, run_raises, tolerance


def _weighted(tf, y, seed):
    """A sum in which every element of y has a weight of its own."""
    count = tf.cast(tf.reshape(tf.range(tf.size(y)), tf.shape(y)), y.dtype)
    return tf.reduce_sum(y * tf.cos(count + seed))


def _orders(tf, y, xs, second=False):
    """y, its gradients, and those of a sum of them, with all their static shapes."""
    first = tf.gradients(_weighted(tf, y * y if second else y, 0), xs)
    tensors = [y] + first
    if second:
        tensors += tf.gradients(tf.add_n([_weighted(tf, g, 1) for g in first]), xs)
    return [[str(t.shape) for t in tensors], run(tf, tensors)]


def _conv(tf, op, image, kernel, *args, second=False, open_sizes=False, dtype=np.float32, **kwargs):
    shape = [None] * (len(image) - 1) + [image[-1]] if open_sizes else (None,) + image[1:]
    x, k = fed(tf, arr(*image).astype(dtype), shape), fed(tf, arr(*kernel, seed=1).astype(dtype))
    return _orders(tf, op(x, k, *args, **kwargs), [x, k], second)


def _pool(tf, op, image, *args, second=False, open_sizes=False, **kwargs):
    x = fed(tf, arr(*image), [None] * len(image) if open_sizes else (None,) + image[1:])
    return _orders(tf, op(x, *args, **kwargs), [x], second)


def _ones(tf, *sizes, shape="static"):
    return fed(tf, np.ones(sizes, np.float32), shape)


_sums = tolerance(1e-4, 2e-5)


@_sums
def conv2d_to_second_order(tf, tmp):
    return _conv(tf, tf.nn.conv2d, (2, 4, 5, 2), (3, 2, 2, 3), [1, 2, 1, 1], "SAME", second=True)


@_sums
def conv2d_with_many_channels(tf, tmp):
    return [_conv(tf, tf.nn.conv2d, (1, 4, 3, 8), (3, 2, 8, 2), 1, padding) for padding in ("SAME", "VALID")]


@_sums
def conv2d_with_many_channels_and_strides(tf, tmp):
    forms = [((4, 4), [2, 2], "SAME"), ((3, 5), [2, 3], "SAME"), ((1, 2), [2, 3], "VALID")]
    return [
        _conv(tf, tf.nn.conv2d, (1, 4, 7, 8), window + (8, 2), strides, padding) for window, strides, padding in forms
    ]


@_sums
def conv2d_of_open_sizes(tf, tmp):
    return [
        _conv(tf, tf.nn.conv2d, (1, 5, 4, c), (3, 3, c, 2), 2, p, open_sizes=True)
        for c, p in ((8, "SAME"), (1, "VALID"))
    ]


@_sums
def conv2d_with_explicit_padding(tf, tmp):
    return [
        _conv(tf, tf.nn.conv2d, (1, 3, 4, c), (2, 3, c, 2), [2, 1], [[0, 0], [3, 1], [0, 4], [0, 0]]) for c in (1, 8)
    ]


@_sums
def conv2d_with_dilations(tf, tmp):
    x, k = fed(tf, arr(1, 7, 6, 2)), fed(tf, arr(3, 2, 2, 2, seed=1))
    return run(tf, [tf.nn.conv2d(x, k, 1, "SAME", dilations=[1, 2, 3, 1]), tf.nn.conv2d(x, k, 2, "VALID", dilations=2)])


def conv2d_in_float64(tf, tmp):
    return _conv(tf, tf.nn.conv2d, (1, 4, 4, 2), (3, 3, 2, 2), 1, "SAME", dtype=np.float64)


@tolerance(1e-2, 1e-2)
def float16(tf, tmp):
    x, k = fed(tf, arr(1, 4, 4, 2).astype(np.float16)), fed(tf, arr(2, 2, 2, 2, seed=1).astype(np.float16))
    ys = [
        tf.nn.conv2d(x, k, 1, "SAME"),
        tf.nn.depthwise_conv2d(x, k, [1] * 4, "SAME"),
        tf.nn.max_pool(x, 3, 2, "SAME"),
        tf.nn.avg_pool(x, 3, 2, "SAME"),
    ]
    return run(tf, ys + [tf.gradients(y, x) for y in ys])


def empty_batches_and_results(tf, tmp):
    x, k = _ones(tf, 0, 4, 4, 2, shape=[None, 4, 4, 2]), _ones(tf, 3, 3, 2, 2)
    small = _ones(tf, 1, 2, 2, 2, shape=None)
    return run(
        tf,
        [
            tf.nn.conv2d(x, k, 2, "SAME"),
            tf.nn.max_pool(x, 2, 2, "VALID"),
            tf.nn.avg_pool(x, 3, 1, "SAME"),
            tf.nn.conv2d(small, k, 1, "VALID"),
            tf.nn.max_pool(small, 4, 2, "VALID"),
        ],
    )


@_sums
def conv2d_transpose_to_second_order(tf, tmp):
    return _conv(tf, tf.nn.conv2d_transpose, (1, 2, 2, 2), (3, 3, 8, 2), [1, 6, 5, 8], 2, "VALID", second=True)


@_sums
def backprop_ops_by_hand(tf, tmp):
    x, k, y = fed(tf, arr(1, 4, 4, 2)), fed(tf, arr(2, 2, 2, 1, seed=1)), fed(tf, arr(1, 2, 2, 2, seed=2))
    steps = [1, 2, 2, 1], "VALID"
    return run(
        tf,
        [
            tf.nn.conv2d_backprop_input(fed(tf, np.int32([1, 5, 4, 2])), k, y[..., :1], *steps),
            tf.nn.conv2d_backprop_filter(x, fed(tf, np.int32([2, 2, 2, 2])), y, *steps),
            tf.nn.depthwise_conv2d_backprop_input([1, 4, 4, 2], k, y, *steps),
            tf.nn.depthwise_conv2d_backprop_filter(x, [2, 2, 2, 1], y, *steps),
        ],
    )


@_sums
def conv1d_and_its_transpose(tf, tmp):
    return [
        _conv(tf, tf.nn.conv1d, (2, 6, 2), (3, 2, 2), 1, "VALID"),
        _conv(tf, tf.nn.conv1d_transpose, (1, 3, 2), (3, 2, 2), [1, 6, 2], 2),
    ]


@_sums
def conv3d_and_its_transpose(tf, tmp):
    return [
        _conv(tf, tf.nn.conv3d, (1, 3, 4, 3, 2), (2, 3, 2, 2, 2), [1, 1, 2, 2, 1], "SAME", second=True),
        _conv(tf, tf.nn.conv3d_transpose, (1, 2, 1, 2, 2), (3, 2, 3, 8, 2), [1, 4, 2, 3, 8], [1, 2, 2, 2, 1]),
    ]


@_sums
def atrous_of_open_sizes(tf, tmp):
    return _conv(tf, tf.nn.atrous_conv2d, (1, 5, 6, 2), (2, 3, 2, 2), 2, "SAME", open_sizes=True)


@_sums
def atrous_transpose(tf, tmp):
    return [
        _conv(tf, tf.nn.atrous_conv2d_transpose, image, (2, 3, 1, 2), [1, 5, 7, 1], rate, padding)
        for image, rate, padding in (((1, 5, 7, 2), 3, "SAME"), ((1, 3, 3, 2), 2, "VALID"))
    ]


@_sums
def convolution_of_each_rank(tf, tmp):
    return [
        _conv(tf, tf.nn.convolution, (1, 7, 2), (3, 2, 2), "SAME", dilation_rate=[2]),
        _conv(tf, tf.nn.convolution, (1, 3, 3, 3, 1), (2, 2, 2, 1, 2), "VALID", strides=[1, 2, 1]),
        _conv(tf, tf.nn.conv_transpose, (1, 2, 2, 1), (2, 2, 2, 1), [1, 4, 4, 2], 2),
    ]


@_sums
def depthwise_and_separable(tf, tmp):
    def separable(x, k):
        return tf.nn.separable_conv2d(x, k, arr(1, 1, 4, 3), [1, 1, 1, 1], "SAME", rate=[2, 1])

    return [
        _conv(tf, tf.nn.depthwise_conv2d, (2, 5, 4, 3), (3, 2, 3, 1), [1, 2, 2, 1], "SAME", open_sizes=True),
        _conv(tf, separable, (1, 4, 4, 2), (2, 2, 2, 2)),
    ]


@_sums
def max_pool_to_second_order(tf, tmp):
    return [
        _pool(tf, tf.nn.max_pool, (2, 5, 4, 2), *form, second=True) for form in ((2, 2, "VALID"), (3, [2, 1], "SAME"))
    ]


@_sums
def avg_pool_to_second_order(tf, tmp):
    return _pool(tf, tf.nn.avg_pool, (2, 5, 4, 2), [3, 2], 2, "SAME", second=True)


@_sums
def pooling_of_open_sizes(tf, tmp):
    return [_pool(tf, op, (1, 5, 6, 2), 3, 2, "SAME", open_sizes=True) for op in (tf.nn.max_pool, tf.nn.avg_pool)]


def pooling_with_gaps_and_with_windows_beyond_the_image(tf, tmp):
    return [_pool(tf, op, (1, 7, 3, 1), [2, 5], [3, 1], "SAME") for op in (tf.nn.max_pool, tf.nn.avg_pool)]


@_sums
def pooling_of_each_rank(tf, tmp):
    return [
        _pool(tf, tf.nn.max_pool3d, (1, 3, 4, 3, 1), 2, [1, 2, 2], "SAME", second=True),
        _pool(tf, tf.nn.avg_pool3d, (1, 3, 4, 3, 1), 2, [1, 2, 2], "SAME"),
        _pool(tf, tf.nn.pool, (1, 7, 2), [2], "MAX", "VALID", [3]),
        _pool(tf, tf.nn.pool, (1, 7, 2), [3], "AVG", "SAME", strides=[2]),
    ]


_AWKWARD = f32(
    [
        [nan, 1, 2],
        [1, nan, 2],
        [2, 1, nan],
        [nan] * 3,
        [-inf] * 3,
        [1, 1, 1],
        [1, 1.000001, 0],
        [0, inf, inf],
        [-inf, nan, -inf],
    ]
)


def _awkward(tf, op, shape):
    x, window = fed(tf, _AWKWARD.reshape(shape)), [1] + shape[1:]
    y = op(x, window, window, "VALID")
    dy = tf.ones_like(y)
    (dx,) = tf.gradients(y, x, dy)
    return run(tf, [y, dx, tf.gradients(dx, dy, tf.ones_like(x) * f32([[1], [2], [3]]))])


def max_pool_of_ties_nan_and_infinity(tf, tmp):
    return [_awkward(tf, tf.nn.max_pool, [9, 1, 3, 1]), _awkward(tf, tf.nn.max_pool3d, [9, 1, 1, 3, 1])]


def max_pool_ties_at_a_padded_edge(tf, tmp):
    x = fed(tf, np.round(arr(1, 4, 5, 2)))
    return _orders(tf, tf.nn.max_pool(x, 3, 1, "SAME"), [x])


def max_pool_of_integers_and_over_channels(tf, tmp):
    x = fed(tf, (arr(1, 3, 3, 4) * 50 - 60).astype(np.int32))
    return run(
        tf,
        [tf.nn.max_pool(x, 2, 2, "SAME"), tf.nn.max_pool(tf.cast(x, tf.float32), [1, 1, 1, 2], [1, 1, 1, 2], "VALID")],
    )


def max_pool_with_argmax(tf, tmp):
    x = fed(tf, arr(2, 3, 4, 2))
    y, where = tf.nn.max_pool_with_argmax(x, [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    others = [
        tf.nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID", include_batch_in_index=True),
        tf.nn.max_pool_with_argmax(_AWKWARD.reshape(9, 1, 3, 1), [1, 1, 3, 1], [1] * 4, "VALID"),
    ]
    return [_orders(tf, y, [x]), run(tf, [where] + [list(pair) for pair in others])]


def default_names_and_static_shapes(tf, tmp):
    nn = tf.nn
    x1, x2, x3 = (tf.placeholder(tf.float32, [None] + [5] * n + [2]) for n in (1, 2, 3))
    k1, k2, k3 = (tf.placeholder(tf.float32, [3] * n + [2, 2]) for n in (1, 2, 3))
    unknown, first = tf.placeholder(tf.float32), tf.placeholder(tf.float32, [None, 2, 7, None])
    ys = [
        nn.conv1d(x1, k1, 2, "SAME"),
        nn.conv2d(x2, k2, 2, "VALID"),
        nn.conv3d(x3, k3, [1] * 5, "VALID"),
        nn.conv2d(unknown, k2, 1, "SAME"),
        nn.conv2d(x2, unknown, 2, "VALID"),
        nn.conv2d(first, k2, [1, 1, 2, 2], "VALID", data_format="NCHW"),
        nn.conv2d_transpose(x2, k2, [tf.shape(x2)[0], 10, 9, 2], 2),
        nn.atrous_conv2d(x2, k2, 2, "SAME", name="wide"),
        nn.convolution(x1, k1, "SAME"),
        nn.convolution(x2, k2, "SAME"),
        nn.depthwise_conv2d(x2, k2, [1] * 4, "VALID"),
        nn.separable_conv2d(x2, k2, tf.ones([1, 1, 4, 3]), [1] * 4, "SAME"),
        nn.max_pool(first, 2, 2, "SAME", "NCHW"),
        nn.max_pool2d(x2, 2, 2, "SAME"),
        nn.max_pool3d(x3, 2, 2, "VALID"),
        nn.max_pool_v2(x2, 2, 1, "VALID"),
        nn.avg_pool(unknown, 2, 2, "SAME"),
        nn.avg_pool_v2(x3, 2, 2, "SAME"),
        nn.pool(x1, [2], "AVG", "VALID"),
    ]
    return [
        names(ys),
        [y.op.type for y in ys],
        [str(y.shape) for y in ys],
        names([nn.max_pool1d(x1, 2, 2, "SAME"), nn.avg_pool1d(x1, 2, 2, "SAME")]),
    ]


def mistakes_when_building(tf, tmp):
    nn, x, k = tf.nn, _ones(tf, 1, 5, 5, 2), _ones(tf, 3, 3, 2, 2)
    return [
        raised(tf, action)
        for action in (
            lambda: nn.conv2d(x, k, 1, "same"),
            lambda: nn.conv2d(x, k, 0, "SAME"),
            lambda: nn.conv2d(x, k, [1, 1, 1], "SAME"),
            lambda: nn.conv2d(x[0], k, 1, "SAME"),
            lambda: nn.conv2d(x, k[0], 1, "SAME"),
            lambda: nn.conv2d(_ones(tf, 1, 5, 5, 3), k, 1, "SAME"),
            lambda: nn.conv2d(x, tf.cast(k, tf.float64), 1, "SAME"),
            lambda: nn.conv2d(tf.cast(x, tf.int32), tf.cast(k, tf.int32), 1, "SAME"),
            lambda: nn.conv2d(x, k, 1, [[1, 0], [0, 0], [0, 0], [0, 0]]),
            lambda: nn.conv2d(x, k, 1, [[0, 0], [-1, 0], [0, 0], [0, 0]]),
            lambda: nn.conv2d(x, k, 1, "SAME", data_format="HWCN"),
            lambda: nn.conv2d_transpose(x, k, [1, 5, 5], 1),
            lambda: nn.convolution(x, k, "SAME", [2, 2], [2, 2]),
            lambda: nn.atrous_conv2d(x, k, 0, "SAME"),
            lambda: nn.depthwise_conv2d(_ones(tf, 1, 5, 5, 4), k, [1] * 4, "SAME"),
            lambda: nn.separable_conv2d(x, k, k, [1] * 4, "SAME"),
            lambda: nn.max_pool(x, 2, 0, "SAME"),
            lambda: nn.pool(x, [2, 2], "MIN", "SAME"),
            lambda: nn.pool(x, [2, 2], "MAX", "SAME", [2, 2]),
        )
    ] + [raised(tf, lambda: nn.max_pool(x, 6, 1, "VALID"), "Negative dimension size")]


def mistakes_when_running(tf, tmp):
    nn, x, k = tf.nn, _ones(tf, 1, 5, 5, 2, shape=None), _ones(tf, 3, 3, 2, 2)
    return [
        run_raises(tf, y)
        for y in (
            nn.conv2d(x, _ones(tf, 8, 8, 2, 2), 1, "VALID"),
            nn.conv2d(x, _ones(tf, 3, 3, 3, 2), 1, "SAME"),
            nn.conv2d(x, _ones(tf, 3, 3, 1, 2), 1, "SAME"),
            nn.conv2d(_ones(tf, 5, 5, 2, shape=None), k, 1, "SAME"),
            nn.conv2d(x, k, [2, 1, 1, 1], "SAME"),
            nn.conv2d_transpose(x, k, [1, 12, 10, 2], 2),
            nn.conv2d_transpose(x, k, [-1, 10, 10, 2], 2),
            nn.conv2d_transpose(x, k, [2, 10, 10, 2], 2),
            nn.max_pool(x, 8, 1, "VALID"),
            nn.max_pool(x, [2, 1, 1, 1], 1, "SAME"),
            nn.avg_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "SAME"),
        )
    ]
