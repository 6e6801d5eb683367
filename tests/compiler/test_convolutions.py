"""The passes that choose the algorithm and the layout of a convolution."""

import numpy as np
import pytest

import graphjit as tf

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cpu")
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def run(fetches, feeds, threads=2):
    with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads)) as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feeds), [kernel.source for kernel in session.explain(fetches, feeds).kernels]


def interpret(monkeypatch, fetches, feeds):
    with monkeypatch.context() as patch:
        patch.setenv("GRAPHJIT_INTERPRET", "1")
        return run(fetches, feeds)[0]


def uses_winograd(sources):
    return sum("Winograd" in source for source in sources)


@pytest.mark.parametrize(
    ("declared", "shape", "outputs", "padding", "dtype"),
    [
        ([None, 7, 10, 32], (3, 7, 10, 32), 32, "SAME", np.float32),
        ([None, None, None, 35], (2, 9, 6, 35), 41, "VALID", np.float32),
        ([1, 45, 49, 16], (1, 45, 49, 16), 16, "SAME", np.float32),
        ([None, 6, 6, 300], (5, 6, 6, 300), 210, "SAME", np.float32),
        ([4, 12, 11, 16], (4, 12, 11, 16), 18, [[0, 0], [2, 0], [1, 3], [0, 0]], np.float64),
    ],
)
def test_winograd_gives_the_values_and_both_gradients(monkeypatch, declared, shape, outputs, padding, dtype):
    x, filters = tf.placeholder(dtype, declared), tf.placeholder(dtype, [3, 3, shape[-1], outputs])
    y = tf.nn.conv2d(x, filters, [1] * 4, padding)
    fetches = [y, *tf.gradients(tf.sin(y), [x, filters])]
    feeds = {x: normal(*shape, dtype=dtype), filters: normal(*filters.shape, dtype=dtype) / 16}
    found, sources = run(fetches, feeds)
    assert uses_winograd(sources) == 3
    for ours, wanted in zip(found, interpret(monkeypatch, fetches, feeds)):
        np.testing.assert_allclose(ours, wanted, atol=16 * np.finfo(dtype).eps * np.abs(wanted).max())
    np.testing.assert_equal(run(fetches, feeds, threads=3)[0], found)
    if declared[0] is None:
        empty = run(fetches, feeds | {x: feeds[x][:0]})[0]
        assert empty[0].size == 0 and not empty[2].any()


def test_winograd_rounds_about_as_the_direct_sum_does(monkeypatch):
    images, weights = normal(2, 16, 16, 64), normal(3, 3, 64, 64)
    x = tf.placeholder(tf.float32, images.shape)
    y, exact = (tf.nn.conv2d(tf.cast(x, t), weights.astype(t), [1] * 4, "SAME") for t in (np.float32, np.float64))
    (found, exact), sources = run([y, exact], {x: images})
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", "winograd")
    assert uses_winograd(sources) and np.std(found - exact) <= 1.2 * np.std(run(y, {x: images})[0] - exact)


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
@pytest.mark.parametrize("spoiled", range(3))
def test_winograd_gives_the_infinities_and_nans_of_the_direct_sum(monkeypatch, spoiled, value):
    arrays = [normal(2, 16, 15, 19) / 8, normal(3, 3, 19, 21) / 8, normal(2, 16, 15, 21) / 8]
    arrays[spoiled][1, 1:3, 8, 3] = value
    x, filters, upstream = inputs = [tf.placeholder(tf.float32, array.shape) for array in arrays]
    y = tf.nn.conv2d(x, filters, [1] * 4, "SAME")
    fetches, feeds = [y, *tf.gradients(y, [x, filters], upstream)], dict(zip(inputs, arrays))
    found, sources = run(fetches, feeds)
    assert uses_winograd(sources) == 3
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", "winograd")
    for ours, wanted in zip(found, run(fetches, feeds)[0]):
        np.testing.assert_allclose(ours, wanted, atol=1e-5 * np.abs(wanted[np.isfinite(wanted)]).max())


def test_what_follows_winograd_is_in_its_kernel(monkeypatch):
    x = tf.placeholder(tf.float32, [None, 8, 8, 16])
    y = tf.nn.softmax(tf.nn.relu(tf.nn.conv2d(x, normal(3, 3, 16, 16) / 8, [1] * 4, "SAME") + normal(16)))
    feeds = {x: normal(3, 8, 8, 16)}
    found, sources = run(y, feeds)
    assert "Winograd" in sources[-1] and "exp(" in sources[-1]
    np.testing.assert_allclose(found, interpret(monkeypatch, y, feeds), atol=1e-6)


def network(x, layout):
    settings = {"data_format": {"NHWC": "channels_last", "NCHW": "channels_first"}[layout], "padding": "same"}
    axis, start = layout.index("C"), tf.glorot_uniform_initializer(1)
    x = tf.transpose(x, [0, 3, 1, 2]) if layout == "NCHW" else x
    first = tf.layers.conv2d(x, 8, 3, kernel_initializer=start, **settings)
    x = tf.nn.relu(tf.layers.batch_normalization(first, axis, training=True))
    x = tf.concat([x, first + tf.layers.conv2d(x, 8, 3, kernel_initializer=start, **settings)], axis)
    x = tf.layers.conv2d(tf.layers.max_pooling2d(x, 2, 2, **settings), 4, 1, kernel_initializer=start, **settings)
    loss = tf.reduce_sum(tf.tanh(tf.reduce_mean(x, [layout.index("H"), layout.index("W")])))
    return [loss, *tf.gradients(loss, tf.trainable_variables())]


@pytest.mark.parametrize("batch", [1, None])
def test_channels_first_takes_no_more_kernels_than_channels_last(batch):
    images, results = normal(batch or 2, 6, 6, 3), []
    for layout in ("NHWC", "NCHW"):
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, [batch, 6, 6, 3])
            results.append(run(network(x, layout), {x: images}))
    for last, first in zip(results[0][0], results[1][0]):
        np.testing.assert_allclose(first, last, rtol=1e-4, atol=1e-6)
    assert len(results[1][1]) <= len(results[0][1])


def test_a_depthwise_convolution_and_what_follows_it_are_one_pass(monkeypatch):
    x = tf.placeholder(tf.float32, [None, 5, 6, 8])
    y = tf.nn.relu6(tf.nn.depthwise_conv2d(x, normal(3, 3, 8, 1), [1, 2, 2, 1], "SAME") + normal(8))
    feeds = {x: normal(2, 5, 6, 8)}
    found, (source,) = run(y, feeds)
    assert "add=" not in source
    np.testing.assert_allclose(found, interpret(monkeypatch, y, feeds), atol=1e-5)


def test_a_dataset_maps_a_convolution_over_whole_batches():
    images, weights = normal(4, 1, 5, 5, 2), normal(4, 3, 3, 2, 3)

    def both(x, own):
        return [tf.nn.conv2d(x, filters, [1] * 4, "SAME") for filters in (weights[0], own)]

    dataset = tf.data.Dataset.from_tensor_slices((images, weights)).map(both).batch(4)
    fetches = [dataset.make_one_shot_iterator().get_next(), [both(*pair) for pair in zip(images, weights)]]
    mapped, one_by_one = tf.Session().run(fetches)
    np.testing.assert_allclose(mapped, np.swapaxes(one_by_one, 0, 1), atol=1e-5)
