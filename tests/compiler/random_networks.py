"""Random networks with layers wide and deep enough to reach every way of making a matrix product."""

import os
import random
from unittest import mock

import numpy as np

import graphjit as tf
from tests.compiler import guard_zones
from tests.compiler.guard_zones import fenced

WIDTHS = [1, 1, 2, 3, 10, 16, 20, 27, 40, 64, 75, 128, 200, 301, 784]
BATCHES = [0, 1, 2, 3, 16, 37, 100, 257, 600, 1111]


class RandomNetwork:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dtype = self.random.choice([np.float32, np.float64])
        kind = self.random.choice([self.layers, self.layers, self.derivatives, self.unrolled, self.looped])
        self.widths = WIDTHS if kind == self.layers else WIDTHS[:10]
        self.batches = self.random.sample(BATCHES, 3)
        if self.random.random() < 0.25:
            self.batches = [max(self.batches[0], 1)]
        self.x = tf.placeholder(self.dtype, [None if self.batches[1:] else self.batches[0], self.width()])
        y = kind(self.x)
        loss = tf.reduce_sum(tf.sin(y))
        self.fetches = [loss, y] + [g for g in tf.gradients(loss, [self.x, *tf.global_variables()]) if g is not None]
        self.train = tf.train.MomentumOptimizer(1e-4, 0.5).minimize(loss)
        self.feeds = [{self.x: fenced(self.values(rows, self.x.shape[1].value))} for rows in self.batches]

    def width(self):
        return self.random.choice(self.widths)

    def values(self, *shape):
        return self.numbers.uniform(-1, 1, shape).astype(self.dtype)

    def dense(self, inputs, outputs):
        flipped, biased = self.random.random() < 0.25, self.random.random() < 0.8
        matrix = tf.Variable(self.values(*(inputs, outputs)[:: -1 if flipped else 1]) / inputs**0.5)
        bias = tf.Variable(self.values(outputs)) if biased else 0.5
        return lambda x: tf.matmul(x, matrix, transpose_b=flipped) + bias

    def layers(self, x):
        for _ in range(self.random.randint(1, 4)):
            activation = self.random.choice([tf.tanh, tf.sigmoid, tf.identity, tf.nn.softmax, tf.nn.softplus])
            y = activation(self.dense(x.shape[1].value, self.width())(x))
            x = self.random.choice([y, y, y, tf.concat([y, x], 1), y[:, : max(y.shape[1].value // 2, 1)]])
        return x

    def derivatives(self, x):
        y, hidden = x, self.width()
        for outputs in [hidden] * self.random.randint(2, 4) + [self.random.choice([1, 2])]:
            y = tf.tanh(self.dense(y.shape[1].value, outputs)(y))
        (slope,) = tf.gradients(y, x)
        return tf.gradients(slope, x)[0] + slope * y[:, :1]

    def cell(self, x):
        hidden = self.width()
        layer = self.dense(x.shape[1].value + hidden, 2 * hidden)

        def step(state, scale):
            gate, value = tf.split(layer(tf.concat([x * scale, state], 1)), 2, 1)
            return tf.sigmoid(gate) * tf.tanh(value) + state * 0.5

        return step, tf.zeros([tf.shape(x)[0], hidden], self.dtype)

    def unrolled(self, x):
        step, state = self.cell(x)
        for scale in self.values(self.random.choice([3, 9, 12])):
            state = step(state, scale)
        return state

    def looped(self, x):
        step, state = self.cell(x)
        scales = self.values(self.random.choice([1, 5, 12]))
        return self.random.choice([lambda: tf.foldl(step, scales, state), lambda: tf.scan(step, scales, state)])()

    def run(self, **environment):
        with mock.patch.dict(os.environ, environment), tf.Session() as session:
            session.run(tf.global_variables_initializer())
            results = [session.run([self.fetches, self.train], feeds)[0] for feeds in self.feeds]
            return tf.nest.flatten([results, session.run(tf.global_variables())])


def check(seed):
    with tf.Graph().as_default(), mock.patch.dict(os.environ, GRAPHJIT_VERIFY="structure"):
        network = RandomNetwork(seed)
        expected = network.run(GRAPHJIT_INTERPRET="1")
        with guard_zones.everywhere(network.random):
            alone, shared = (network.run(GRAPHJIT_INTERPRET="0", GRAPHJIT_THREADS=count) for count in "15")
    tolerance = 2e-4 if network.dtype is np.float32 else 1e-11
    for got, again, want in zip(alone, shared, expected, strict=True):
        np.testing.assert_array_equal(got, again, err_msg=f"seed {seed}: the threads matter")
        scale = np.abs(want).max(initial=1)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=f"seed {seed}")
