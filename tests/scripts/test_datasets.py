"""Whole programs that read through tf.data."""

import re
from pathlib import Path

import numpy as np


def test_the_pipeline_example_learns_the_circle(python):
    done = python("-m", "graphjit", Path(__file__).parents[2] / "examples" / "input_pipeline.py")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"Round 3: 200 steps, test accuracy ([\d.]+)%", done.stdout)[1]) > 95


def test_softmax_regression_learns_from_one_iterator_and_is_tested_on_another(output, tmp_path):
    random = np.random.default_rng(0)
    patterns, digits = random.integers(200, size=(10, 28, 28)), random.integers(10, size=2500, dtype=np.uint8)
    images = (patterns[digits] + random.integers(56, size=(2500, 28, 28))).astype(np.uint8)
    (tmp_path / "datasets").mkdir()
    with open(tmp_path / "datasets" / ".digits.npz", "wb") as file:
        np.savez(file, x_train=images[:2100], y_train=digits[:2100], x_test=images[2100:], y_test=digits[2100:])
    program = """
        import numpy as np
        import tensorflow as tf

        (images, digits), (test_images, test_digits) = tf.keras.datasets.mnist.load_data(".digits.npz")

        def endless(images, answers, size):
            arrays = images.reshape(-1, 784).astype(np.float32), answers.astype(np.float32)
            return tf.data.Dataset.from_tensor_slices(arrays).repeat().batch(size).make_one_shot_iterator().get_next()

        pixels, target = endless(images, np.eye(10)[digits], 512)
        test_pixels, digit = endless(test_images, test_digits, len(test_images))
        matrix, bias = tf.Variable(tf.random_normal((784, 10), seed=1)), tf.Variable(tf.random_normal((10,), seed=2))
        losses = tf.nn.softmax_cross_entropy_with_logits_v2(labels=target, logits=tf.matmul(pixels, matrix) + bias)
        train = tf.train.GradientDescentOptimizer(0.001).minimize(losses)
        guesses = tf.cast(tf.argmax(tf.matmul(test_pixels, matrix) + bias, axis=1), tf.float32)
        accuracy = tf.reduce_mean(tf.cast(tf.equal(guesses, digit), tf.float32))

        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            before = session.run(accuracy)
            for _ in range(40):
                assert session.run(test_pixels).shape == (400, 784)
                session.run(train)
            print(before, session.run(accuracy), session.stats.plans, len(session.explain(train).host_ops))
    """
    before, after, plans, host_ops = map(float, output(program, KERAS_HOME=str(tmp_path)).split())
    assert before < 0.3 and after > 0.95
    assert (plans, host_ops) == (4, 0)


def test_a_prefetching_thread_does_not_keep_the_program_alive(output):
    program = """
        import threading
        import tensorflow as tf
        from tensorflow.contrib.data import unbatch

        def stuck():
            yield [1]
            threading.Event().wait()

        dataset = tf.data.Dataset.from_generator(stuck, tf.int32, [1]).apply(unbatch()).prefetch(2)
        session = tf.Session()
        print(session.run(dataset.make_one_shot_iterator().get_next()))
    """
    assert output(program) == "1\n"
