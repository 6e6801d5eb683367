"""What makes a dataset as fast as feed_dict, by counting plans, kernels, host ops, copies and Python calls."""

import sys
import tracemalloc

import numpy as np
import pytest

import graphjit as tf

Dataset = tf.data.Dataset
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((100, 32), np.float32), np.eye(4, dtype=np.float32)[RANDOM.integers(4, size=100)]


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)


def model(x, y):
    weights = tf.Variable(np.zeros((32, 4), np.float32))
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=y, logits=tf.matmul(x, weights)))
    return [loss, tf.train.GradientDescentOptimizer(0.1).minimize(loss)]


def next_of(dataset):
    return dataset.make_one_shot_iterator().get_next()


def python_calls(action):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(None))
    try:
        action()
    finally:
        sys.setprofile(None)
    return len(calls)


def test_a_step_has_the_kernels_and_results_of_its_fed_twin_even_where_a_batch_wraps(session):
    x, y = tf.placeholder(tf.float32, [None, 32]), tf.placeholder(tf.float32, [None, 4])
    fed, read = model(x, y), model(*next_of(Dataset.from_tensor_slices((X, Y)).repeat().batch(24)))
    session.run(tf.global_variables_initializer())
    plan = session.explain(read)
    assert not plan.host_ops
    assert len(plan.kernels) == len(session.explain(fed).kernels)
    batches = np.arange(240).reshape(10, 24) % 100
    expected = [session.run(fed, {x: X[rows], y: Y[rows]})[0] for rows in batches]
    plans, kernels = session.stats.plans, session.stats.distinct_kernels
    assert [session.run(read)[0] for _ in batches] == expected
    assert (session.stats.plans, session.stats.distinct_kernels) == (plans + 1, kernels)


def test_shuffle_and_maps_join_the_step_and_keep_one_plan(session):
    rows = Dataset.from_tensor_slices((X, Y)).map(lambda x, y: (x - tf.reduce_mean(x) + tf.random_normal([32]), y))
    step = model(*next_of(rows.shuffle(100).repeat().batch(24).map(lambda x, y: (x * 2, y)).prefetch(1)))
    session.run(tf.global_variables_initializer())
    plan = session.explain(step)
    assert not plan.host_ops
    assert any(name.startswith("Dataset_map/") for kernel in plan.kernels for name in kernel.ops)
    for _ in range(30):
        session.run(step)
    assert session.stats.plans == 2


def test_new_passes_datasets_sizes_and_short_batches_share_one_plan(session):
    data, size = tf.placeholder(tf.float32, [None, 32]), tf.placeholder(tf.int64, [])
    iterator = tf.data.Iterator.from_structure(tf.float32, [None, 32])
    fed, fixed = (iterator.make_initializer(Dataset.from_tensor_slices(rows).batch(size)) for rows in (data, X[:10]))
    total = tf.reduce_sum(iterator.get_next())
    for initializer, rows, batch in [(fed, X, 33), (fixed, X[:10], 4), (fed, X[:50], 7), (fixed, X[:10], 10)]:
        source = rows.copy()
        session.run(initializer, {data: source, size: batch})
        source[:] = 0
        for start in range(0, len(rows), batch):
            assert session.run(total) == pytest.approx(rows[start : start + batch].sum(), 1e-5)
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(total)
    assert session.stats.plans == 3


def test_a_feedable_iterator_makes_no_host_call(session):
    handle = tf.placeholder(tf.string, [])
    total = tf.reduce_sum(tf.data.Iterator.from_string_handle(handle, tf.float32, [None, 32]).get_next())
    feeds = {handle: session.run(Dataset.from_tensor_slices(X).batch(8).make_one_shot_iterator().string_handle())}
    assert not session.explain(total, feeds).host_ops
    assert session.run(total, feeds) == pytest.approx(X[:8].sum(), 1e-5)


def test_the_source_is_never_copied_and_a_fetched_batch_once(session):
    source = np.arange(1 << 21, dtype=np.float32).reshape(-1, 64)
    batch = next_of(Dataset.from_tensor_slices(source).repeat().batch(len(source) // 2))
    tracemalloc.start()
    try:
        for _ in range(5):
            session.run(batch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 < peak / source.nbytes < 0.6


PIPELINES = {
    "shuffle": lambda d: d.shuffle(1000).repeat(),
    "order": lambda d: Dataset.zip((d.skip(5).shard(2, 1), d.concatenate(d))).map(tf.add).repeat().shuffle(50),
    "split": lambda d: d.shuffle(1000, seed=1).take(15_000).repeat(),
    "filter": lambda d: d.filter(lambda x: x % 3 > 0).repeat(),
    "checked map": lambda d: d.map(lambda x: 100 // (x + 1)).repeat(),
    "branch": lambda d: d.map(lambda x: tf.cond(tf.random_uniform([]) < 0.5, lambda: x, lambda: -x)).repeat(),
    "crop": lambda d: d.map(lambda x: tf.random_crop(tf.stack([x, x + 1, x + 2]), [2])).repeat(),
    "cache": lambda d: d.flat_map(Dataset.from_tensors).take(500).cache().shuffle(500).repeat(),
    "one element": lambda d: d.take(1).repeat(),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_no_python_runs_for_each_element(session, name):
    batch = next_of(PIPELINES[name](Dataset.from_tensor_slices(np.arange(20_000))).batch(10_000))
    for _ in range(4):
        session.run(batch)
    assert python_calls(lambda: [session.run(batch) for _ in range(4)]) < 40_000 / 4


def test_an_ordinary_step_costs_few_more_python_calls_than_a_fed_one(session):
    x = tf.placeholder(tf.float32, [None, 32])
    fed, read = tf.reduce_sum(x), tf.reduce_sum(next_of(Dataset.from_tensor_slices(X).batch(2)))
    actions = [lambda: session.run(fed, {x: X[:2]}), lambda: session.run(read)]
    for action in actions:
        action()
    by_feed, by_dataset = map(python_calls, actions)
    assert by_dataset <= by_feed + 4


@pytest.mark.parametrize("interprets", ["", "1"])
def test_a_crop_and_a_flip_of_a_batch_give_each_elements_own(monkeypatch, interprets):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interprets)
    images = np.arange(9 * 6 * 7 * 3).reshape(9, 6, 7, 3).astype(np.uint8)
    corners = np.int32([[k % 3, k % 4] for k in range(9)])

    def crop(image, corner):
        part = tf.slice(image, [corner[0], corner[1], 0], [4, 4, 3])
        shared = tf.slice(images[0], [corner[0], 0, 1], [4, 2, 1])
        return tf.cond(corner[1] > 1, lambda: part[:, ::-1], lambda: part), shared

    found = tf.Session().run(next_of(Dataset.from_tensor_slices((images, corners)).map(crop).batch(9)))
    parts = [x[i : i + 4, j : j + 4][:, :: -1 if j > 1 else 1] for x, (i, j) in zip(images, corners)]
    np.testing.assert_equal(found, (parts, [images[0, i : i + 4, :2, 1:2] for i, _ in corners]))
