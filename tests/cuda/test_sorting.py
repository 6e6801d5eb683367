"""Top-k and scatters give the CPU's results exactly, and their work grows no faster than a merge sort's."""

from unittest import mock

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels.cuda import simulation
from tests.cuda import devices
from tests.cuda.programs import both

AWKWARD = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 2.5])


def best_positions(x, k):
    keys = np.where(np.isnan(x), 1e300, np.clip(x.astype(np.float64), -1e299, 1e299))
    return np.argsort(-keys, axis=-1, kind="stable")[..., :k]


@pytest.mark.parametrize(
    ("device", "shapes"),
    [
        ("simulator", [(2, 19)]),
        ("tiny lockstep", [(0, 5), (2, 0), (3, 1), (9, 2), (5, 3), (3, 16), (2, 17), (2, 32), (2, 33), (1, 150)]),
        ("full lockstep", [(3, 5), (1, 2100)]),
        ("translated", [(700, 5), (3, 2048), (2, 2049), (2, 9000)]),
        ("gpu", [(700, 5), (3, 2048), (2, 2049), (3, 300000)]),
    ],
)
def test_top_k_of_any_length_is_a_stable_sort_with_nan_first(device, shapes):
    random, x, k = np.random.default_rng(0), tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int32, [])
    positions = tf.nn.top_k(x, k).indices
    with devices.using(device), tf.Session() as session:
        for shape in shapes:
            values = np.where(random.random(shape) < 0.5, random.choice(AWKWARD, shape), random.normal(size=shape))
            for count in {min(shape[1], count) for count in (0, 1, 5, shape[1] // 2 + 1, shape[1])}:
                got = session.run(positions, {x: values, k: count})
                np.testing.assert_array_equal(got, best_positions(values.astype(np.float32), count))


@pytest.mark.parametrize("device", ["tiny lockstep", "gpu"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "f2", "f8"])
def test_every_type_sorts(dtype, device):
    values = np.random.default_rng(0).integers(-100, 100, (2, 40)).astype(dtype)
    if dtype == "i8":
        values += (values > 0) * 2**62  # neighbours that a float would not tell apart
    np.testing.assert_equal(*both(device, lambda fed: tuple(tf.nn.top_k(fed.feed(values), 40))))


@pytest.mark.parametrize("device", ["tiny lockstep", "translated", "gpu"])
def test_scatters_combine_duplicates_in_order_and_drop_what_is_out_of_range(device):
    count = 70 if device == "tiny lockstep" else 5000

    def build(fed):
        rows, shape = fed.feed(fed.random.integers(-2, 9, count)), (count, 3)
        updates = fed.feed((fed.random.normal(size=shape) * 10.0 ** fed.random.integers(-6, 6, shape)).astype("f4"))
        return [
            tf.unsorted_segment_sum(updates, rows, 10),
            tf.unsorted_segment_max(updates[:, 0], rows, 10),
            tf.unsorted_segment_sum(updates, tf.minimum(rows, 0), 1),
            tf.scatter_update(tf.Variable(tf.ones([10, 3])), tf.abs(rows), updates),
        ]

    np.testing.assert_equal(*both(device, build))


@pytest.mark.parametrize("device", ["tiny lockstep", "gpu"])
def test_a_scatter_of_a_variables_own_rows_reads_them_first(device):
    def build(fed):
        table, rows = tf.Variable(fed.values(6, 2)), fed.feed(fed.random.integers(0, 6, 30))
        return tf.scatter_add(table, rows, tf.gather(table, 5 - rows) * 2)

    np.testing.assert_equal(*both(device, build))


def test_a_scatter_whose_rows_have_several_unknown_sizes():
    def build(fed):
        images = tf.placeholder(tf.float32, [None, None, None, 2])
        fed.feeds[images] = fed.values(2, 3, 4, 2)
        return tf.gradients(tf.image.resize_bilinear(images, fed.feed(np.int32([6, 8]))), images)

    np.testing.assert_equal(*both("tiny lockstep", build))


def reads(build, length):
    """How many elements the kernels read in all."""
    values, read, counts = np.random.default_rng(0).permutation(length), simulation.Pointer.__getitem__, []

    def counting(pointer, index):
        counts.append(index)
        return read(pointer, index)

    x = tf.placeholder(tf.int32, [None])
    with devices.using("full lockstep"), mock.patch.object(simulation.Pointer, "__getitem__", counting):
        tf.Session().run(build(x), {x: values})
    return len(counts)


def test_the_work_of_a_sort_or_a_scatter_is_far_from_quadratic():
    def sort(x):
        return tf.nn.top_k(x, tf.size(x)).indices

    def scatter(x):
        return tf.unsorted_segment_sum(x, x, tf.size(x))

    for build in (sort, scatter):
        few, many = reads(build, 300), reads(build, 2400)
        assert many < 15 * few  # quadratic work would be 64 times as much
        assert many < 10 * 2400 * np.log2(2400)


def test_the_work_of_a_small_top_k_is_linear():
    def best(x):
        return tf.nn.top_k(x, 4).indices

    few, many = reads(best, 300), reads(best, 2400)
    assert many < 8.5 * few and many < 20 * 2400


def test_a_long_row_is_sorted_by_many_blocks_in_few_launches():
    x, values = tf.placeholder(tf.int32, [None]), np.random.default_rng(0).permutation(1 << 15)
    with devices.using("translated") as driver:
        np.testing.assert_array_equal(tf.Session().run(tf.argsort(x), {x: values}), np.argsort(values))
    launches = driver.named("launch")
    assert len(launches) < 10 and sum(blocks >= 16 for _, _, blocks, _, _ in launches) >= 5
