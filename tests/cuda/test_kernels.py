"""CUDA kernels give the CPU's results, with no races, and compile for real GPUs."""

import dataclasses
import functools

import numpy as np
import pytest

import graphjit as tf
from tests.compiler import random_graphs
from tests.cuda import devices, launchers, programs
from tests.cuda.programs import PROGRAMS, both


@functools.cache
def on_cpu(name):
    with devices.on_cpu():
        return programs.run(name)


@pytest.mark.parametrize("device", ["simulator", "tiny lockstep", "full lockstep", "translated", "gpu"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_primitive_and_fusion_gives_the_cpus_result(name, device):
    with devices.using(device) as driver:
        programs.assert_close(programs.run(name), on_cpu(name))
    assert driver.named("launch")


@pytest.mark.parametrize("name", ["elementwise", "gather", "check", "half_precision", "top_k"])
def test_kernels_run_under_numbas_own_launcher(name):
    with devices.using("stock simulator"):
        programs.assert_close(programs.run(name), on_cpu(name))


@devices.needs_extra
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_primitive_and_fusion_compiles_to_a_cubin(name):
    devices.check_kernels_compile(lambda: programs.run(name))


@pytest.fixture
def small_graphs(monkeypatch):
    monkeypatch.setattr(random_graphs, "SIZES", [0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 7, 9, 17])
    monkeypatch.setattr(random_graphs, "MOST_ELEMENTS", 1500)


@pytest.mark.parametrize(
    ("device", "seeds"),
    [
        ("simulator", range(30)),
        ("simulator", range(30, 60)),
        ("tiny lockstep", range(60, 120)),
        ("full lockstep", range(120, 135)),
        ("full lockstep", range(135, 150)),
        pytest.param("translated", range(150, 190), marks=pytest.mark.slow),
        pytest.param("tiny translated", range(190, 230), marks=pytest.mark.slow),
        ("gpu", range(40)),
    ],
)
def test_random_graphs_agree_with_the_interpreter(device, seeds, small_graphs):
    with devices.using(device):
        for seed in seeds:
            random_graphs.check(seed)


@pytest.mark.slow
@devices.needs_extra
@pytest.mark.parametrize("seed", range(150))
def test_random_graphs_compile_to_cubins(seed, small_graphs):
    devices.check_kernels_compile(lambda: random_graphs.check(seed))


def dense(x):
    return tf.layers.dense(tf.nn.dropout(tf.layers.dense(tf.reshape(x, [-1, 36]), 8, tf.nn.relu), 0.8), 3)


def convolutional(x):
    pooled = tf.layers.max_pooling2d(tf.layers.conv2d(x, 3, 3, padding="same", activation=tf.nn.relu), 2, 2)
    return tf.layers.dense(tf.layers.flatten(tf.layers.conv2d(pooled, 4, 2, activation=tf.tanh)), 3)


def train(model):
    random = np.random.default_rng(0)
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        x, labels = tf.placeholder(tf.float32, [None, 6, 6, 1]), tf.placeholder(tf.int32, [None])
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=model(x)))
        step = tf.train.AdamOptimizer(0.01, epsilon=1e-3).minimize(loss)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            batches = [{x: random.normal(size=(n, 6, 6, 1)), labels: random.integers(0, 3, n)} for n in (4, 4, 4, 3)]
            return [session.run([loss, step], batch)[0] for batch in batches], session.run(tf.global_variables())


@pytest.mark.parametrize("device", ["simulator", "full lockstep", "gpu"])
@pytest.mark.parametrize("model", [dense, convolutional])
def test_training_equals_the_cpus(model, device):
    with devices.on_cpu():
        expected = train(model)
    with devices.using(device):
        programs.assert_close(train(model), expected)


@pytest.mark.slow
@devices.needs_extra
@pytest.mark.parametrize("model", [dense, convolutional])
def test_training_compiles_to_cubins(model):
    devices.check_kernels_compile(lambda: train(model))


each_device = pytest.mark.parametrize("device", ["tiny lockstep", "full lockstep", "gpu"])


@each_device
def test_long_sums_are_accurate_and_keep_infinity_and_nan(device):
    x = np.full((3, 3000), 0.1, np.float32)
    x[1, 5], x[2, 77] = np.inf, np.nan

    def build(fed):
        rows = tf.placeholder_with_default(x, [None, None])
        fed.feeds[rows] = x
        return tf.reduce_sum(rows, 1), tf.reduce_max(rows, 1)

    (sums, maxima), _ = both(device, build)
    np.testing.assert_allclose(sums, [300, np.inf, np.nan], rtol=3e-7)
    np.testing.assert_array_equal(maxima, np.float32([0.1, np.inf, np.nan]))


@each_device
def test_a_running_sum_of_positive_terms_never_falls(device):
    terms = (10.0 ** np.random.default_rng(0).uniform(-9, 0, 2000)).astype(np.float32)
    got, expected = both(device, lambda fed: tf.cumsum(fed.feed(terms)))
    assert (np.diff(got) >= 0).all()
    np.testing.assert_allclose(got, expected, rtol=1e-5)


@each_device
def test_empty_operands_give_empty_results_and_identities(device):
    def build(fed):
        x = fed(0, 40)
        return x + 1, tf.reduce_max(x, 0), tf.matmul(x, x, transpose_a=True), tf.cumsum(x), tf.nn.softmax(x)

    np.testing.assert_equal(*both(device, build))


@pytest.mark.parametrize("name", ["full_reduction_in_parts", "deep_matmul_that_updates_a_variable", "column_reduction"])
def test_a_long_sum_with_few_results_is_shared_among_blocks(name):
    with devices.using("full lockstep") as driver:
        programs.run(name)
    (*_, first), (*_, second) = driver.named("launch")[:2]
    assert first[-2] == second[-1] > 1  # the parts that one makes, and the other adds up


@pytest.mark.parametrize("missing", [0, 1])
def test_the_race_detector_notices_a_missing_barrier(missing):
    def launcher(rendered):
        pieces = rendered.text.split("cuda.syncthreads()")
        pieces[missing : missing + 2] = [pieces[missing] + "pass" + pieces[missing + 1]]
        return launchers.lockstep(dataclasses.replace(rendered, text="cuda.syncthreads()".join(pieces)))

    with devices.using("full lockstep") as recorder, pytest.raises(launchers.Race):
        recorder.driver.launcher = launcher
        programs.run("softmax")
