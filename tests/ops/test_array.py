"""Array ops against NumPy over many sizes, and what they cost in plans and kernels."""

import numpy as np
import pytest

import graphjit as tf


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("step", [1, 2, -1, -3, 2**63 - 1])
def test_fed_slice_bounds_behave_as_in_python(session, step):
    x, begin, end = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int64, []), tf.placeholder(tf.int64, [])
    y = x[begin:end:step]
    (grad,) = tf.gradients(y, x, y)
    bounds = [-(2**62), -6, -5, -2, -1, 0, 1, 4, 5, 2**62]
    for size in (5, 1, 0):
        data = numbered(size)
        for first in bounds:
            for last in bounds:
                picked, spread = session.run([y, grad], {x: data, begin: first, end: last})
                expected = np.zeros_like(data)
                expected[first:last:step] = data[first:last:step]
                assert picked.tolist() == data[first:last:step].tolist()
                assert spread.tolist() == expected.tolist()


BY_BATCH = {
    "slice": (lambda x: x[1:, ::-2], lambda x: x[1:, ::-2]),
    "differences": (lambda x: x[1:] - x[:-1], lambda x: x[1:] - x[:-1]),
    "reshape": (lambda x: tf.reshape(x, [tf.shape(x)[0], 2, -1]), lambda x: x.reshape(len(x), 2, 2)),
    "concat": (lambda x: tf.concat([x, 2 * x], 0), lambda x: np.concatenate([x, 2 * x])),
    "tile": (lambda x: tf.tile(x, [2, 1]), lambda x: np.tile(x, [2, 1])),
    "pad": (lambda x: tf.pad(x, [[1, 2], [0, 1]]), lambda x: np.pad(x, [[1, 2], [0, 1]])),
    "roll": (lambda x: tf.roll(x, -9, 0), lambda x: np.roll(x, -9, 0)),
    "band": (lambda x: tf.matrix_band_part(x, -1, 0), np.tril),
    "diagonal": (tf.matrix_diag_part, np.diagonal),
    "mask": (lambda x: tf.boolean_mask(x, x[:, 0] > 4), lambda x: x[x[:, 0] > 4]),
    "unique": (lambda x: tf.unique(x[:, 0] % 3).y, lambda x: x[:3, 0] % 3),
    "columns": (lambda x: tf.gather(x, [3, 3, 0], axis=1), lambda x: x[:, [3, 3, 0]]),
}


@pytest.mark.parametrize("name", BY_BATCH)
def test_one_plan_serves_every_batch_size(session, name):
    build, expected = BY_BATCH[name]
    x = tf.placeholder(tf.float32, [None, 4])
    y = build(x)
    fetches = [y] if name == "unique" else [y, tf.convert_to_tensor(tf.gradients(y, x, y)[0])]
    for rows in (5, 1, 0, 37):
        data = numbered(rows, 4)
        value, *grads = session.run(fetches, {x: data})
        np.testing.assert_array_equal(value, expected(data), strict=True)
        for grad in grads:  # for a linear op A, x . A'Ax is |Ax|^2
            assert np.sum(grad * data, dtype=np.float64) == pytest.approx(np.sum(value**2, dtype=np.float64))
    assert session.stats.plans == 1


def test_arithmetic_on_shapes_launches_no_kernel(session):
    x = tf.placeholder(tf.float32, [None, 4, 3])
    axes, _ = tf.setdiff1d(tf.range(3), [0, 2])
    kept = tf.dynamic_stitch([tf.range(3), axes], [tf.shape(x), tf.ones_like(axes)])
    y = tf.exp(tf.reshape(x[:, 0], tf.gather(kept, [1, 0, 2])))
    feed = {x: numbered(2, 4, 3)}
    assert session.run(y, feed).shape == (1, 2, 3)
    assert len(session.explain(y, feed).kernels) == 1


def test_unique_of_many_numbers_is_native_and_keeps_first_appearances(session):
    data = np.random.default_rng(0).integers(-300, 300, 2000)
    x = tf.placeholder(tf.int64, [None])
    found = tf.unique_with_counts(x)
    values, places, counts = session.run(found, {x: data})
    assert values.tolist() == list(dict.fromkeys(data.tolist()))
    assert values[places].tolist() == data.tolist()
    assert counts.tolist() == np.bincount(places).tolist()
    assert not session.explain(found, {x: data}).host_ops


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_reaches_every_position_of_a_row_of_any_length(session, side):
    table, values = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None])
    found = tf.searchsorted(table, values, side)
    for length in (0, 1, 255, 256, 700):
        row, probes = np.arange(length) // 2, np.arange(-1, length // 2 + 2)
        assert session.run(found, {table: row, values: probes}).tolist() == row.searchsorted(probes, side).tolist()


def test_channels_first_blocks_match_channels_last(session):
    forward, backward = tf.space_to_depth, tf.depth_to_space
    images = numbered(2, 4, 6, 3)
    packed = forward(images.transpose(0, 3, 1, 2), 2, data_format="NCHW")
    np.testing.assert_array_equal(*session.run([tf.transpose(packed, [0, 2, 3, 1]), forward(images, 2)]))
    np.testing.assert_array_equal(session.run(backward(packed, 2, data_format="NCHW")), images.transpose(0, 3, 1, 2))


def test_a_bad_index_is_named_and_leaves_the_session_usable(session):
    indices = tf.placeholder(tf.int32, [None, 2])
    y = tf.gather_nd(numbered(2, 3), indices, name="pick")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1\] = \[0, 3\] .* shape \[2,3\]") as caught:
        session.run(y, {indices: [[1, 1], [0, 3]]})
    assert caught.value.op.name == "pick"
    assert session.run(y, {indices: [[1, 1]]}).tolist() == [5]


def test_a_size_computed_from_narrow_labels_is_a_valid_size(session):
    classes = np.uint8([3, 1]).max() + 1
    made = [
        tf.zeros([classes]),
        tf.truncated_normal([classes]),
        tf.reshape(tf.range(4), [classes]),
        tf.one_hot(1, classes),
    ]
    assert [x.shape for x in session.run(made)] == [(4,)] * 4
