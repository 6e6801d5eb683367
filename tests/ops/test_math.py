"""What TensorFlow cannot record: the size of gradient graphs and plans, and inputs on which it misbehaves."""

import numpy as np
import pytest

import graphjit as tf
from graphjit.graph import build


def added_by(action):
    graph = tf.get_default_graph()
    before = len(graph.get_operations())
    action()
    return {op.type for op in graph.get_operations()[before:]}


def test_gradients_use_static_shapes_to_undo_a_broadcast():
    x, bias, column = (tf.placeholder(tf.float32, shape) for shape in ([None, 4, 3], [3], [4, 1]))
    y = (x + bias) * 2 / column
    added = added_by(lambda: tf.gradients(y, [x, bias, column], x))
    assert "Sum" in added
    assert not added & {"BroadcastGradientArgs", "Reshape", "Shape"}


def test_reduction_gradients_need_one_plan_for_every_batch_size(session):
    x = tf.placeholder(tf.float32, [None, 3])
    (slope,) = tf.gradients(tf.reduce_mean(tf.reduce_sum(x * x, 1)) + tf.reduce_mean(x, 0), x)
    for rows in (5, 1, 0, 37):
        batch = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
        np.testing.assert_allclose(session.run(slope, {x: batch}), (6 * batch + 1) / max(rows, 1), rtol=1e-6)
    assert session.stats.plans == 1


def mean_gradient_as_tensorflow_writes_it(x, axis, grad):
    shape, rank = tf.shape(x), tf.size(tf.shape(x))
    axes = (axis + rank) % rank
    kept = tf.dynamic_stitch([tf.range(rank), axes], [shape, tf.fill(tf.shape(axes), 1)])
    tiled = tf.tile(tf.reshape(grad, kept), shape // tf.maximum(kept, 1))
    return tiled / tf.to_float(tf.reduce_prod(shape) // tf.maximum(tf.reduce_prod(tf.shape(grad)), 1))


@pytest.mark.parametrize("axis", [0, 1])
def test_the_shape_arithmetic_of_an_imported_gradient_costs_no_kernel(session, axis):
    x = tf.placeholder(tf.float32, [None, 3])
    y = x * mean_gradient_as_tensorflow_writes_it(x, axis, x[:, 0] if axis else tf.constant([0.0, 1, 2]))
    for rows in (5, 1, 37, 0):
        batch = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
        expected = batch * batch[:, :1] / 3 if axis else batch * np.arange(3) / max(rows, 1)
        np.testing.assert_allclose(session.run(y, {x: batch}), expected, rtol=1e-6)
        assert session.stats.plans == 1 or rows == 0
    assert len(session.explain(y, {x: np.ones((4, 3))}).kernels) == 1


@pytest.mark.parametrize("divide", [tf.truncatediv, tf.truncatemod])
def test_truncating_division_by_zero_is_an_error(session, divide):
    y = tf.placeholder(tf.int32, [2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        session.run(divide(4, y), {y: [1, 0]})


def test_a_constant_exponent_still_broadcasts(session):
    x = tf.placeholder(tf.float32, [])
    np.testing.assert_array_equal(session.run([x ** np.full(2, e) for e in (2, 0.5)], {x: 4}), [[16, 16], [2, 2]])


@pytest.mark.parametrize("dtype", [np.int32, np.uint8])
def test_integers_sort_over_their_whole_range(session, dtype):
    values = np.array([2, np.iinfo(dtype).max, np.iinfo(dtype).min, 1], dtype)
    x = tf.placeholder(dtype, [None])
    np.testing.assert_array_equal(session.run(tf.sort(x), {x: values}), np.sort(values))


def test_histograms_count_infinity_in_the_last_bin(session):
    x = tf.placeholder(tf.float32, [None])
    assert session.run(tf.histogram_fixed_width(x, [0.0, 1.0], 3), {x: [np.inf, 1e30, 0.5]}).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.math.top_k(x, 2).values,
        lambda x: tf.sparse_segment_mean(x, [1, 0, 1], [0, 2, 2]),
        lambda x: tf.unsorted_segment_prod(x, [0, 0], 2),
        lambda x: tf.atan2(x, x[0]),
        lambda x: tf.norm(x, 2, (0, 1)),
        lambda x: build("AddV2", x, x[:, :1]),
        lambda x: build("BatchMatMul", x[None], x[None], adj_y=True),
    ],
)
def test_second_derivatives_match_finite_differences(session, function):
    x = tf.placeholder(tf.float64, [2, 3])
    point, direction = np.random.RandomState(0).uniform(0.5, 1.5, (2, 2, 3))
    y = tf.reduce_sum(tf.sin(function(x)))
    for _ in range(2):
        slope = tf.reduce_sum(tf.convert_to_tensor(tf.gradients(y, x)[0]) * direction)
        after, before = (session.run(y, {x: point + step * direction}) for step in (1e-6, -1e-6))
        np.testing.assert_allclose(session.run(slope, {x: point}), (after - before) / 2e-6, rtol=1e-6)
        y = slope


def test_operators_defer_to_classes_that_know_tensors():
    class Scaled:
        def __rmul__(self, other):
            return other.name

    assert tf.constant(1.0, name="one") * Scaled() == "one:0"


@pytest.mark.parametrize("equation", ["ijji->", "a...a", "ijik->kj"])
def test_einsum_sums_along_the_diagonal_of_a_repeated_axis(session, equation):
    value = np.arange(81.0).reshape(3, 3, 3, 3) ** 2
    np.testing.assert_array_equal(session.run(tf.einsum(equation, value)), np.einsum(equation, value))
