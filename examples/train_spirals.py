"""Trains a network to tell three interlocking spirals apart, and draws what it learned.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/train_spirals.py
"""

import sys
import time

import numpy as np
import tensorflow as tf

ARMS, STEPS, BATCH = 3, 3000, 128
COLUMNS, ROWS = 64, 26


def spirals(count, random):
    arm, radius = random.randint(ARMS, size=count), random.uniform(0.08, 1, count)
    angle = 2 * np.pi * arm / ARMS + 7.5 * radius + random.normal(0, 0.18, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), arm


def dense(inputs, units, name):
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [inputs.shape[1], units])
        bias = tf.get_variable("bias", [units], initializer=tf.zeros_initializer())
    return tf.matmul(inputs, weights) + bias


def draw(classify, samples):
    """Shades the plane by the predicted arm, and marks the samples on it."""
    x, y = np.meshgrid(np.linspace(-1, 1, COLUMNS), np.linspace(1, -1, ROWS))
    arms = classify(np.stack([x.ravel(), y.ravel()], axis=1)).reshape(ROWS, COLUMNS)
    marked = {(round((1 - y) / 2 * (ROWS - 1)), round((x + 1) / 2 * (COLUMNS - 1))) for x, y in samples}

    def cell(arm, has_sample):
        if sys.stdout.isatty():
            return f"\033[97;48;5;{(24, 130, 29)[arm]}m{'o' if has_sample else ' '}\033[0m"
        return "#o+"[arm] if has_sample else ". -"[arm]

    for row in range(ROWS):
        print("".join(cell(arms[row, column], (row, column) in marked) for column in range(COLUMNS)))


random = np.random.RandomState(0)
train_points, train_arms = spirals(4000, random)
test_points, test_arms = spirals(1000, random)

tf.set_random_seed(0)
points = tf.placeholder(tf.float32, [None, 2])
arms = tf.placeholder(tf.int64, [None])
hidden = tf.tanh(dense(3 * points, 64, "first"))
hidden = tf.tanh(dense(hidden, 64, "second"))
logits = dense(hidden, ARMS, "output")

loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=arms, logits=logits))
train = tf.train.AdamOptimizer(0.002).minimize(loss)
prediction = tf.argmax(logits, axis=1)
accuracy = tf.reduce_mean(tf.cast(tf.equal(prediction, arms), tf.float32))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    start = time.perf_counter()
    for step in range(1, STEPS + 1):
        batch = random.randint(len(train_points), size=BATCH)
        sess.run(train, {points: train_points[batch], arms: train_arms[batch]})
        if step == 1 or step % (STEPS // 10) == 0:
            test_loss, test_accuracy = sess.run([loss, accuracy], {points: test_points, arms: test_arms})
            bar = "#" * (20 * step // STEPS)
            print(f"step {step:4d} [{bar:20}] test loss {test_loss:.4f}  accuracy {test_accuracy:6.1%}", flush=True)
    seconds = time.perf_counter() - start

    print()
    draw(lambda grid: sess.run(prediction, {points: grid}), test_points[:400])
    print(f"\nTest accuracy {test_accuracy:.1%} after {STEPS} steps, in {seconds:.1f} s.")
