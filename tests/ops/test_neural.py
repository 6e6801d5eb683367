"""What the neural and random ops promise beyond the results that TensorFlow 1.14 can record."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import graphjit as tf

POINT = np.array([[-1.5, -0.3, 0.4], [2.0, 0.7, -0.8]])


def sparse_loss(logits, labels=(2, 0)):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def op_types_behind(tensor):
    seen, pending = set(), [tensor.op]
    while pending:
        op = pending.pop()
        if op not in seen:
            seen.add(op)
            pending += [x.op for x in op.inputs]
    return {op.type for op in seen}


@pytest.mark.parametrize(
    "function", [tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu, tf.nn.softsign, tf.nn.swish, sparse_loss]
)
def test_second_derivatives_agree_with_finite_differences(session, function):
    x = tf.placeholder(tf.float64, [2, 3])
    penalty = tf.reduce_sum(tf.square(tf.gradients(tf.sin(function(x)), x)[0]))
    step = 1e-6
    nudges = step * np.eye(6).reshape(6, 2, 3)
    changes = [session.run(penalty, {x: POINT + d}) - session.run(penalty, {x: POINT - d}) for d in nudges]
    gradient = session.run(tf.gradients(penalty, x)[0], {x: POINT})
    assert_allclose(gradient.ravel(), np.array(changes) / (2 * step), rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("shape", [[2, 3], [None, 3], [2, 3000]])
def test_first_gradient_of_cross_entropy_computes_no_second_softmax(shape):
    logits, labels = tf.placeholder(tf.float32, shape), tf.placeholder(tf.float32, shape)
    for loss in (tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits), sparse_loss(logits)):
        assert not op_types_behind(tf.gradients(loss, logits)[0]) & {"Softmax", "LogSoftmax"}


@pytest.mark.parametrize("axis", [0, 1, 2, -2, -3])
def test_any_axis_works_without_a_static_rank(session, axis):
    x = tf.placeholder(tf.float64)
    value = np.random.RandomState(0).randn(2, 3, 4)
    wanted = np.exp(value) / np.exp(value).sum(axis, keepdims=True)
    softmax = tf.nn.softmax(x, axis)
    entropy = tf.nn.softmax_cross_entropy_with_logits(labels=softmax, logits=x, axis=axis)
    assert_allclose(session.run(softmax, {x: value}), wanted)
    assert_allclose(session.run(entropy, {x: value}), -(wanted * np.log(wanted)).sum(axis))


@pytest.mark.parametrize("axis", [2, 5, -3])
def test_a_fed_axis_out_of_range_is_refused(session, axis):
    fed = tf.placeholder(tf.int32, [])
    with pytest.raises(tf.errors.InvalidArgumentError):
        session.run(tf.nn.softmax(POINT, fed), {fed: axis})


def test_noise_shape_may_leave_the_batch_size_open(session):
    x = tf.placeholder(tf.float32, [None, 3])
    rows = session.run(tf.nn.dropout(x, 0.5, [None, 1], seed=1), {x: np.ones((20, 3))})
    assert set(map(tuple, rows)) == {(0, 0, 0), (2, 2, 2)}


def test_looking_up_no_ids_in_shards_gives_no_rows(session):
    rows = tf.nn.embedding_lookup([POINT, POINT], np.zeros(0, np.int32), "div")
    assert session.run(rows).shape == (0, 3)


def test_one_plan_serves_every_batch_size(session):
    x, labels = tf.placeholder(tf.float32, [None, None, 3]), tf.placeholder(tf.int32, [None, None])
    logits = tf.nn.dropout(tf.nn.bias_add(tf.nn.relu(x), [1.0, 2.0, 3.0]), 0.5)
    loss = sparse_loss(logits, labels) + tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(x), logits)
    fetches = [loss, tf.gradients(loss, x), tf.multinomial(tf.reshape(logits, [-1, 3]), 1), tf.random_shuffle(x)]
    for rows in (5, 1, 0, 9):
        assert session.run(fetches, {x: np.ones((rows, 2, 3)), labels: np.ones((rows, 2))})[0].shape == (rows, 2)
    assert session.stats.plans == 1


@pytest.mark.parametrize("classes", [4, 100])
def test_large_draws_of_classes_follow_their_probabilities(session, classes):
    probabilities = np.random.RandomState(0).dirichlet(np.ones(classes), 2)
    draws = session.run(tf.multinomial(np.log(probabilities), 50000, seed=1))
    assert_allclose([np.bincount(row, minlength=classes) / 50000 for row in draws], probabilities, atol=0.01)


@pytest.mark.parametrize("alpha", [9e5, 2e6, 1e30])
def test_mean_of_gamma_grows_one_for_one_with_a_large_alpha(session, alpha):
    alpha = tf.constant(alpha, tf.float64)
    mean = tf.reduce_mean(tf.random_gamma([100], alpha, dtype=tf.float64, seed=1))
    assert_allclose(session.run(tf.gradients(mean, alpha)), [1], rtol=1e-3)
