"""Large products and convolutions go to cuBLAS, and give the CPU's results. NumPy stands in for it in the simulator."""

import dataclasses
import itertools

import numpy as np
import pytest

import graphjit as tf
from graphjit.compiler.passes import blas
from tests.cuda import devices
from tests.cuda.programs import Inputs


@pytest.fixture(params=["tiny lockstep", "gpu"])
def driver(request, monkeypatch):
    """Every product counts as large, and few windows fit in scratch memory."""
    monkeypatch.setattr(blas, "_LEAST_SIDE", 2)
    monkeypatch.setattr(blas, "_LEAST_MULTIPLICATIONS", 1)
    with devices.using(request.param) as recorder:
        recorder.tuning = dataclasses.replace(recorder.tuning, scratch_bytes=2048)
        yield recorder


def gemms(driver):
    return [gemm for _, gemm in driver.named("multiply")]


def assert_same(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_array_equal(got, want)


def check(fetches, feeds):
    """The inputs make every sum exact. The interpreter gives the expected values, as it needs no compiling."""
    with devices.on_cpu(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHJIT_INTERPRET", "1")
        expected = tf.Session().run(fetches, feeds)
    with tf.Session() as session:
        for got, want in zip(*map(tf.nest.flatten, (session.run(fetches, feeds), expected))):
            assert_same(got, want)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_every_transpose_is_read_in_place(driver, dtype, batch):
    fed, flips = Inputs(), list(itertools.product([False, True], repeat=2))
    a = [fed(*batch, *shape, dtype=dtype) for shape in ((9, 11), (11, 9))]
    b = [fed(*batch, *shape, dtype=dtype) for shape in ((11, 7), (7, 11))]
    check([tf.matmul(a[left], b[right], left, right) for left, right in flips], fed.feeds)
    assert sorted((x.transpose_a, x.transpose_b) for x in gemms(driver)) == flips
    assert {(x.dtype, x.batch, x.tf32) for x in gemms(driver)} == {(np.dtype(dtype), np.prod(batch), False)}
    assert len(driver.named("launch")) <= 4 * (dtype is np.float16)  # which round the results


def test_operands_may_be_shared_sliced_computed_or_the_same(driver):
    fed = Inputs()
    x, y, heads = fed(9, 11), fed(3, 11, 7), fed(2, 9, 3, 7)
    heads = tf.transpose(heads, [0, 2, 1, 3])
    products = [
        tf.matmul(x[None], y),
        tf.matmul(x, x, transpose_b=True),
        tf.matmul(x[:, 2:], y[0, 2:, ::-1]),
        tf.nn.relu(tf.matmul(x * 2, fed.values(11, 13)) + 1),
        tf.matmul(heads, heads, transpose_b=True),
        tf.matmul(tf.cast(fed(9, 11, dtype=np.float16), tf.float32), y[1]),
    ]
    check(products, fed.feeds)
    assert len(gemms(driver)) == len(products)
    assert [(x.a_stride, x.b_stride) for x in gemms(driver) if x.batch == 3] == [(0, 77)]


def test_one_plan_serves_every_size_and_empty_operands_never_reach_the_library(driver):
    a, b, fed = tf.placeholder(tf.float32, [None] * 3), tf.placeholder(tf.float32, [None] * 3), Inputs()
    product = tf.matmul(a, b)
    with tf.Session() as session:
        for batch, m, k, n in [(2, 3, 4, 5), (0, 3, 4, 5), (2, 0, 4, 5), (2, 3, 0, 5), (2, 3, 4, 0), (3, 1, 1, 1)]:
            left, right = fed.values(batch, m, k), fed.values(batch, k, n)
            assert_same(session.run(product, {a: left, b: right}), left @ right)
        assert session.stats.plans == 1
    assert [(x.batch, x.m, x.k, x.n) for x in gemms(driver)] == [(2, 3, 4, 5), (3, 1, 1, 1)]


@pytest.mark.parametrize(
    ("images", "taps", "dtype", "options"),
    [
        ((2, 5, 4), (3, 3), np.float32, {"padding": "SAME"}),
        ((2, 7, 6), (3, 2), np.float64, {"padding": "VALID", "strides": [2, 1]}),
        ((1, 7, 6), (2, 2), np.float16, {"padding": "SAME", "dilation_rate": [2, 3]}),
        ((3, 6, 5), (1, 1), np.float32, {"padding": "SAME", "strides": [2, 2]}),
        ((2, 3, 3, 3), (2, 1, 2), np.float32, {"padding": "SAME"}),
        ((3, 11), (4,), np.float32, {"padding": "SAME", "strides": [3]}),
    ],
)
@pytest.mark.parametrize("known", [True, False])
def test_convolutions_and_both_gradients(driver, images, taps, dtype, options, known):
    fed = Inputs()
    x = tf.placeholder(dtype, [*(images if known else [None] * len(images)), 8])
    fed.feeds[x], filters = fed.values(*images, 8, dtype=dtype), fed(*taps, 8, 3, dtype=dtype, static=True)
    y = tf.nn.convolution(x, filters, **options)
    check([y, tf.gradients(y, [x, filters], tf.round(y / 16))], fed.feeds)
    assert len(gemms(driver)) >= 3 and {x.dtype for x in gemms(driver)} == {np.dtype(dtype)}


def test_windows_pass_through_scratch_memory_a_few_at_a_time(driver):
    fed = Inputs()
    x, filters = fed(2, 4, 4, 4), fed(3, 3, 4, 3, static=True)
    y = tf.nn.conv2d(x, filters, [1, 1, 1, 1], [[0, 0], [2, 0], [0, 2], [0, 0]])
    check(tf.gradients(y, filters, y), fed.feeds)
    rows = [(x.k, x.adds) for x in gemms(driver) if x.transpose_a]
    assert rows == [(14, False), (14, True), (4, True)] and max(size for _, size in driver.named("allocate")) == 2048
    fed.feeds[x] = fed.values(0, 4, 4, 4)
    check([y, tf.gradients(y, filters, y)], fed.feeds)


def test_a_pointwise_convolution_and_its_gradients_copy_nothing(driver):
    fed = Inputs()
    x, filters = fed(2, 4, 4, 8), fed(1, 1, 8, 9, static=True)
    y = tf.nn.conv2d(x, filters, [1, 1, 1, 1], "SAME")
    check([y, tf.gradients(y, [x, filters], y)], fed.feeds)
    assert len(gemms(driver)) == 3 and not driver.named("launch")


def test_products_run_in_loops_and_branches(driver):
    fed = Inputs()
    x, w, count = fed(9, 8), fed(8, 8, static=True), fed.feed(np.int32(3))

    def step(i, y):
        return i + 1, tf.cond(i > 0, lambda: tf.matmul(y, w), lambda: y + 1)

    check(tf.while_loop(lambda i, _: i < count, step, [0, x]), fed.feeds)
    assert gemms(driver)


def test_a_product_is_replayed_and_changes_no_variable_after_a_failed_check(driver):
    x, v = tf.placeholder(tf.float32, [9, 9]), tf.Variable(tf.zeros([9, 9]))
    with tf.control_dependencies([tf.assert_positive(x)]):
        step = v.assign(tf.matmul(x, x)).op
    with tf.Session() as session:
        session.run(v.initializer)
        for value in (1, 2, 3):
            session.run(step, {x: np.full((9, 9), value)})
            with pytest.raises(tf.errors.InvalidArgumentError):
                session.run(step, {x: np.full((9, 9), -5)})
            assert (session.run(v) == 9 * value**2).all()
    assert len(gemms(driver)) == 2 and len(driver.named("replay")) == 5


@pytest.mark.parametrize(("setting", "expected"), [("0", 1 + 2.0**-12), ("1", 1)])
def test_tf32_is_used_only_on_request(setting, expected, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_TF32", setting)
    x = tf.placeholder(tf.float32, [None, 256])
    y = tf.matmul(x, np.eye(256, dtype=np.float32))
    with devices.using("simulator"), tf.Session() as session:
        assert (session.run(y, {x: np.full((3, 256), 1 + 2.0**-12)}) == expected).all()
        assert f"tf32={setting == '1'}" in session.explain(y).kernels[0].source


@pytest.mark.parametrize(
    ("depth", "columns", "dtype", "skipped", "is_sent"),
    [
        (784, 256, tf.float32, "", True),
        (784, 256, tf.float32, "blas_products", False),
        (784, 256, tf.int32, "", False),
        (92, 256, tf.float32, "", False),
        (65536, 10, tf.float32, "", False),
    ],
)
def test_small_narrow_and_integer_products_keep_their_kernels(depth, columns, dtype, skipped, is_sent, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_SKIP_PASSES", skipped)
    y = tf.matmul(tf.placeholder(dtype, [None, depth]), tf.placeholder(dtype, [depth, columns])) + 1
    with devices.using("simulator"), tf.Session() as session:
        assert ["cuBLAS" in x.source for x in session.explain(y).kernels] == [True] * is_sent + [False]
