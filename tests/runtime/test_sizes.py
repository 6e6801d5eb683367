"""Memory stays flat, and tensors are refused or indexed rightly whatever their size."""

import functools
import gc
import sys

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels import system
from graphjit.kernels.cpu import jit
from tests.runtime import children

slow = pytest.mark.slow
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
GROWTH = """
    import gc
    def growth(work, count):
        def resident():
            gc.collect()
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        for k in range(count // 4): work(k)
        before = resident()
        for k in range(count): work(count + k)
        print((resident() - before) / count)
"""


@linux
@pytest.mark.parametrize("steps", [30_000, pytest.param(1_000_000, marks=slow)])
def test_memory_is_flat_over_steps(steps):
    program = f"""
    x = tf.placeholder(tf.float32, [None, 3])
    rows = tf.data.Dataset.range(9).repeat().shuffle(4).batch(2).make_one_shot_iterator().get_next()
    y = tf.map_fn(tf.tanh, tf.layers.dense(x, 2)) * tf.py_func(np.float32, [rows], tf.float32)
    step, session = [y, tf.train.AdamOptimizer().minimize(tf.nn.l2_loss(y))], tf.Session()
    session.run(tf.global_variables_initializer())
    growth(lambda k: session.run(step, {{x: np.ones((1 + k % 3, 3))}}), {steps})
    """
    output = children.finish(children.start(GROWTH + program), timeout=90 + steps / 2000)
    assert float(output) < 8  # bytes for each


@linux
@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=slow)])
def test_memory_is_flat_over_graphs_and_sessions(count):
    program = f"""
    def work(k):
        with tf.Graph().as_default():
            v, x = tf.Variable(tf.zeros([50_000]), name=f"v{{k}}"), tf.placeholder(tf.float32, [None])
            step, session = tf.train.GradientDescentOptimizer(1 / (k + 3)).minimize(tf.reduce_sum(v * x)), tf.Session()
            session.run(v.initializer)
            session.run(step, {{x: np.ones(50_000)}})
            if k % 2: session.close()
    growth(work, {count})
    """
    assert float(children.run(GROWTH + program)) * count < 8e6


def test_code_is_unloaded_once_no_plan_uses_it(monkeypatch):
    monkeypatch.setattr(jit, "FUNCTIONS_PER_ENGINE", 1)

    def step(size):
        with tf.Graph().as_default():
            x, session = tf.placeholder(tf.int16, [size]), tf.Session()
            run = functools.partial(session.run, x * x - 7, {x: np.full(size, 3)})
        assert run().sum() == 2 * size
        return run

    kept = step(1001)
    gc.collect()
    before = len(jit._engines)
    for size in range(1002, 1014):
        step(size)
    gc.collect()
    assert len(jit._engines) <= before + 2 and kept().sum() == 2002 and step(1002)().sum() == 2004


@pytest.mark.parametrize("interpret", "01")
@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize(
    ("use", "shape"),
    [
        (tf.identity, [system.memory_bytes() // 4 + 1]),
        (tf.exp, [2**20, 2**20]),
        (tf.reduce_sum, [2**25, 2**25]),
        (lambda x: tf.reduce_sum(tf.matmul(x, x)), [2**19, 2**19]),
        (lambda x: tf.reduce_sum(tf.cumsum(x)), [2**37]),
    ],
)
def test_a_tensor_too_large_for_memory_is_refused_by_name(monkeypatch, interpret, fed, use, shape):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    sizes, value = tf.placeholder(tf.int64, [len(shape)]), tf.placeholder(tf.float32, [])
    y = use(tf.fill(sizes if fed else tf.constant(shape, tf.int64), value))
    with tf.Session() as session:
        with pytest.raises(tf.errors.ResourceExhaustedError, match=r"(?s)shape \[.*test_sizes.py"):
            session.run(y, {sizes: shape, value: 1})
        assert session.run(value + 1, {value: 1}) == 2


@pytest.mark.parametrize("interpret", "01")
@pytest.mark.parametrize("shape", [[-1, 2], [-2, -2], [2**62, 4], [2**32, 2**32], [2**63 - 1, 2**63 - 1]])
@pytest.mark.parametrize(
    "make",
    [
        tf.zeros,
        tf.random_normal,
        lambda shape: tf.tile([[1.0]], shape),
        lambda shape: tf.broadcast_to(1.0, shape),
        lambda shape: tf.scatter_nd(tf.zeros([1, 2], tf.int64), [1.0], shape),
        lambda shape: tf.pad([[1.0]], tf.stack([shape, shape], 1)),
    ],
)
def test_a_negative_or_overflowing_size_is_refused(monkeypatch, interpret, shape, make):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    sizes = tf.placeholder(tf.int64, [2])
    error = tf.errors.InvalidArgumentError if shape[0] < 0 else tf.errors.ResourceExhaustedError
    with tf.Session() as session:
        for y in make(sizes), tf.reduce_sum(make(sizes)):
            with pytest.raises(error):
                session.run(y, {sizes: shape})


def test_a_variable_too_large_for_memory_is_refused(session):
    v = tf.Variable(tf.zeros([system.memory_bytes() // 4096 + 1, 1024]), name="vast")
    with pytest.raises(tf.errors.ResourceExhaustedError, match="vast"):
        session.run(v.initializer)


@linux
@pytest.mark.parametrize("rows", [None, 2**21 + 5])
def test_elements_past_two_to_the_31_are_reached(session, rows):
    """Pages that were never written take no memory."""
    value = np.zeros((2**21 + 5, 1024), np.uint8)
    value[-1, -3], value[-2, 7] = 9, 4
    x, place = tf.placeholder(tf.uint8, [rows, 1024]), tf.placeholder(tf.int64, [])
    flat = tf.reshape(x, tf.constant([-1], tf.int64))
    fetches = [x[-1, -3], tf.gather(flat, place), tf.gather(x, 2**21 + 3)[7], tf.size(x, out_type=tf.int64)]
    fetches += [tf.reverse(x, [0, 1])[0, 2], tf.transpose(x)[7, -2], tf.gather_nd(x, [2**21 + 4, 1021])]
    assert session.run(fetches, {x: value, place: value.size - 3}) == [9, 9, 4, value.size, 9, 4, 9]


@slow
def test_whole_tensors_past_two_to_the_31_are_computed(session):
    value = np.zeros((2**21 + 5, 1024), np.uint8)
    value[-1, -3] = 9
    x = tf.placeholder(tf.uint8, [None, 1024])
    wide = tf.cast(tf.reshape(x, tf.constant([-1], tf.int64)), tf.int32)
    total, place, plus = session.run([tf.reduce_sum(wide), tf.argmax(wide), x + 1], {x: value})
    assert (total, place, plus[-1, -3], plus[-1, -1], plus.min()) == (9, value.size - 3, 10, 1, 1)
    del plus
    floats, x = np.zeros(value.shape, np.float32), tf.placeholder(tf.float32, [None, 1024])
    floats[-1, -3] = 9
    assert session.run(tf.matmul(x, tf.ones([1024, 4]) * x[-1, -3]), {x: floats})[-2:, 0].tolist() == [0, 81]
