"""Whole programs, written for TensorFlow and run through `python -m graphjit`."""

import re
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("definition", "printed"),
    [
        ("first = tf.assign(n, tf.add(n, 1))", "2 2 2"),
        ("first = n = n + 1", "2 2 2"),
        ("first = n = tf.assign(n, tf.add(n, 1))", "2 3 4"),
    ],
    ids=["assign changes the variable", "plus makes a new tensor", "each evaluation assigns again"],
)
def test_assign_is_not_rebinding(output, definition, printed):
    program = f"""
        import tensorflow as tf

        with tf.Graph().as_default():
            n = tf.Variable(1, name="n")
            {definition}
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                print(session.run(first), n.eval(), n.eval())
    """
    assert output(program).strip() == printed


def test_a_counter_moves_only_when_its_update_is_needed(output):
    program = """
        import tensorflow as tf

        ticks = tf.Variable(0)
        shifted = tf.add(tf.assign(ticks, tf.add(ticks, tf.constant(1))), tf.constant(10))
        with tf.Session() as session:
            session.run(tf.initialize_all_variables())
            print(*[session.run(fetch) for fetch in [ticks, shifted] * 3])
    """
    assert output(program).strip() == "0 11 1 12 2 13"


def test_softmax_regression_learns_from_feeds_in_a_few_kernels(output, tmp_path):
    random = np.random.default_rng(0)
    patterns, digits = random.integers(200, size=(10, 28, 28)), random.integers(10, size=2500, dtype=np.uint8)
    images = (patterns[digits] + random.integers(56, size=(2500, 28, 28))).astype(np.uint8)
    (tmp_path / "datasets").mkdir()
    with open(tmp_path / "datasets" / ".digits.npz", "wb") as file:
        np.savez(file, x_train=images[:2048], y_train=digits[:2048], x_test=images[2048:], y_test=digits[2048:])
    program = """
        import numpy as np
        import tensorflow as tf

        (images, digits), (test_images, test_digits) = tf.keras.datasets.mnist.load_data(".digits.npz")
        images, test_images = (a.reshape(-1, 784).astype(np.float32) for a in (images, test_images))
        targets = np.eye(10, dtype=np.float32)[digits]

        pixels, target = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
        digit = tf.placeholder(tf.float32, [None])
        matrix, bias = tf.Variable(tf.random_normal((784, 10), seed=1)), tf.Variable(tf.random_normal((10,), seed=2))
        scores = tf.matmul(pixels, matrix) + bias
        losses = tf.nn.softmax_cross_entropy_with_logits_v2(labels=target, logits=scores)
        train = tf.train.GradientDescentOptimizer(0.001).minimize(losses)
        hits = tf.equal(tf.cast(tf.argmax(scores, axis=1), tf.float32), digit)
        accuracy = tf.reduce_mean(tf.cast(hits, tf.float32))

        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            before = accuracy.eval({pixels: test_images, digit: test_digits})
            for start in list(range(0, len(images), 512)) * 10:
                batch = {pixels: images[start : start + 512], target: targets[start : start + 512]}
                session.run(train, feed_dict=batch)
            plan = session.explain(train, batch)
            print(before, accuracy.eval({pixels: test_images, digit: test_digits}))
            print(len(plan.kernels), len(plan.host_ops))
    """
    printed = output(program, KERAS_HOME=str(tmp_path), GRAPHJIT_INTERPRET="")
    before, after, kernels, host_ops = map(float, printed.split())
    assert before < 0.3 and after > 0.95
    assert 1 <= kernels <= 6
    assert host_ops == 0


def test_the_demo_learns_the_spirals(python):
    done = python("-m", "graphjit", EXAMPLES / "train_spirals.py")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"Test accuracy ([\d.]+)%", done.stdout)[1]) > 98
