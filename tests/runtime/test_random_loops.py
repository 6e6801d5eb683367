"""Random loops that update a variable, and so run one iteration at a time, against the same program in Python."""

import random

import numpy as np
import pytest

import graphjit as tf

_WIDTH = 3


class InPython:
    def __init__(self):
        self.total = 0

    def add(self, x):
        self.total += x
        return self.total

    def cond(self, test, first, second):
        return first() if test else second()

    def by_axis(self, x):
        return (2, 3)[x % 2]

    def call(self, x):
        return x + 1

    def loop(self, count, body, values):
        for i in range(count):
            values = body(i, values)
        return values


class InGraph:
    def __init__(self):
        self.total = tf.Variable(0, use_resource=True)

    def add(self, x):
        return tf.identity(self.total.assign_add(x))

    def cond(self, test, first, second):
        return tf.cond(test, lambda: tf.identity(first()), lambda: tf.identity(second()))

    def by_axis(self, x):
        return tf.reduce_max(tf.reduce_sum(tf.ones([2, 3], tf.int32), x % 2))

    def call(self, x):
        return tf.py_func(lambda x: np.int32(x + 1), [x], tf.int32)

    def loop(self, count, body, values):
        def step(i, *values):
            results = [tf.convert_to_tensor(x) for x in body(i, list(values))]
            with tf.control_dependencies(results):
                return [i + 1, *results]

        free = [tf.TensorShape(None)] * (1 + _WIDTH)
        return tf.while_loop(lambda i, *_: i < count, step, [0, *values], free)[1:]


def random_body(chance, depth):
    """Each value of the next iteration is a function of a machine, the counter, the values, and the update's result."""

    def term():
        a, b, modulus = chance.randrange(_WIDTH), chance.randrange(_WIDTH), chance.randrange(2, 4)
        return chance.choice(
            [
                lambda m, i, v, seen: v[a],
                lambda m, i, v, seen: modulus,
                lambda m, i, v, seen: (v[a] + 3 * v[b] + i) % 97,
                lambda m, i, v, seen: (seen + v[a]) % 89,
                lambda m, i, v, seen: m.cond(i % modulus < 1, lambda: v[a], lambda: v[b] + 1),
                lambda m, i, v, seen: m.by_axis(i // modulus) + v[a] % 7,
                lambda m, i, v, seen: m.call(v[a]) if modulus == a == 2 else v[b],
            ]
        )

    terms, source = [term() for _ in range(_WIDTH)], chance.randrange(_WIDTH)
    inner = random_body(chance, depth - 1) if depth and chance.random() < 0.4 else None

    def body(machine, i, values):
        seen = machine.add(sum(values) % 5 + i)
        following = [each(machine, i, values, seen) for each in terms]
        if inner is not None:  # its updates come after this iteration's, since its length depends on that
            following = machine.loop((seen + values[source]) % 3, lambda k, v: inner(machine, k, v), following)
        return [following[0] + seen * 0, *following[1:]]

    return body


@pytest.mark.parametrize("seed", [*range(8), *[pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 150)]])
def test_values_and_updates_are_those_of_python(session, seed):
    body, graph, python = random_body(random.Random(seed), 1), InGraph(), InPython()
    count, start = tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, [_WIDTH])
    results = graph.loop(count, lambda i, values: body(graph, i, values), tf.unstack(start))
    session.run(graph.total.initializer)
    for rounds in 5, 0, 1, 40, 2:
        first = [rounds, 1, 2]
        expected = python.loop(rounds, lambda i, values: body(python, i, values), first)
        assert list(session.run(results, {count: rounds, start: first})) == expected
        assert session.run(graph.total) == python.total
