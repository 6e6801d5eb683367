"""What a step asks of a CUDA device: which copies, how many waits, and what survives a failure."""

import signal
import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.runtime.cuda import choice, simulator
from tests.cuda import devices


@pytest.fixture(params=["simulator", "gpu"])
def driver(request):
    with devices.using(request.param) as recorder:
        yield recorder


@pytest.fixture
def session(driver, fresh_default_graph):
    with tf.Session() as sess:
        yield sess


def regression(x, y):
    weights = tf.Variable(np.ones((3, 2), np.float32))
    loss = tf.reduce_mean(tf.square(tf.matmul(x, weights) - y))
    return loss, tf.train.AdamOptimizer(0.1).minimize(loss)


def sizes(driver, name):
    return sorted(call[-1] for call in driver.named(name))


def test_a_steady_step_copies_only_its_feeds_and_fetches_and_is_one_graph(session, driver):
    x, y = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 2])
    fetches = regression(x, y)
    session.run(tf.global_variables_initializer())

    def step(rows):
        driver.calls.clear()
        return session.run(fetches, {x: np.ones((rows, 3)), y: np.zeros((rows, 2))})[0]

    losses = []
    for rows in (5, 4):
        losses += [step(rows), step(rows)]
        assert len(driver.named("end_capture")) == 1  # so these copies are all that the graph holds
        assert (sizes(driver, "upload"), sizes(driver, "download")) == ([rows * 2 * 4, rows * 3 * 4], [4])
    for rows in (5, 4, 5):
        losses.append(step(rows))
        assert [name for name, *_ in driver.calls] == ["activate", "replay", "synchronize", "deactivate"]
    assert losses == sorted(set(losses), reverse=True)


def test_a_dataset_feeds_a_replayed_step(session, driver):
    batch = tf.data.Dataset.from_tensor_slices(np.arange(24.0)).batch(4).make_one_shot_iterator().get_next()
    total = tf.reduce_sum(batch * 2)
    assert [session.run(total) for _ in range(6)] == [12 + 32 * k for k in range(6)]
    assert len(driver.named("replay")) == 5
    with pytest.raises(tf.errors.OutOfRangeError):
        session.run(total)


def test_results_outlive_later_steps_and_growth(session):
    x = tf.placeholder(tf.float32, [None])
    y, counts = x * 2, (2, 2, 2, 9, 2, 2, 2, 0, 9, 9)
    results = [session.run(y, {x: np.arange(count) + step}) for step, count in enumerate(counts)]
    np.testing.assert_equal(results, [(np.arange(count) + step) * 2 for step, count in enumerate(counts)])


def test_reads_initializers_and_checkpoints_see_the_devices_values(session, driver, tmp_path):
    v = tf.Variable([1.0, 2.0])
    double, saver = v.assign(v * 2).op, tf.train.Saver()
    session.run(v.initializer)
    for _ in range(3):
        session.run(double)
    assert not driver.named("download")
    path = saver.save(session, str(tmp_path / "model"))
    assert v.eval().tolist() == [8, 16] and len(driver.named("download")) == 1
    for reset, expected in ((v.initializer.run, [2, 4]), (lambda: saver.restore(session, path), [16, 32])):
        session.run(double)
        reset()
        session.run(double)
        assert v.eval().tolist() == expected


def test_host_calls_get_and_give_device_values(session):
    v, seen = tf.Variable([1.0, 2.0]), []

    def on_host(old, tripled):
        seen.append(old.tolist())
        return tripled[::-1] + np.float32(1)

    step = v.assign(tf.py_func(on_host, [v, v * 3], tf.float32) * 2)
    session.run(v.initializer)
    assert [session.run(step).tolist() for _ in range(3)] == [[14, 8], [50, 86], [518, 302]]
    assert seen == [[1, 2], [14, 8], [50, 86]]


def test_a_variable_may_change_its_shape(session):
    v = tf.Variable([1.0])
    add, grow = v.assign_add(v).op, tf.assign(v, tf.concat([v, v + 1], 0), validate_shape=False).op
    for op in (v.initializer, add, grow, add, add, grow):
        session.run(op)
    assert v.eval().tolist() == [8, 12, 9, 13]


def test_a_failed_check_changes_no_variable_even_in_a_replay(session, driver):
    index, a, b = tf.placeholder(tf.int32, [2]), tf.Variable([1.0, 2.0]), tf.Variable(np.eye(2, dtype="f4"))
    step = [a.assign_add(tf.gather([10.0, 20.0], index)).op, b.assign(tf.transpose(b) + [0.0, 1.0]).op]
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        before = session.run([a, b])
        with pytest.raises(tf.errors.InvalidArgumentError) as failure:
            session.run(step, {index: [0, 7]})
        assert "7" in failure.value.message and failure.value.op.type == "GatherV2"
        np.testing.assert_equal(session.run([a, b]), before)
        driver.calls.clear()
        session.run(step, {index: [0, 1]})
        assert len(driver.named("synchronize")) == 1
    assert driver.named("replay") and a.eval().tolist() == [31, 62]


def test_the_first_check_to_fail_is_raised_and_no_host_call_follows(session):
    x, calls = tf.placeholder(tf.float32, [3]), []
    with tf.control_dependencies([tf.assert_positive(x, message="first")]):
        y = tf.cumsum(x)
    with tf.control_dependencies([tf.assert_positive(y, message="second")]):
        z = tf.py_func(calls.append, [y], [])
    with pytest.raises(tf.errors.InvalidArgumentError, match="first"):
        session.run(z, {x: [-1, 0, 0]})
    assert not calls


def test_branches_loops_and_tensor_arrays_give_the_cpus_results(driver):
    x, count = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int32, [])
    scanned = tf.scan(lambda total, row: tf.cond(row[0] > 0, lambda: tf.tanh(total) * row, lambda: total - row), x)
    grown = tf.while_loop(
        lambda i, _: i < count,
        lambda i, y: (i + 1, tf.concat([y, y[-1:] * 2], 0)),
        [0, x],
        [tf.TensorShape([]), x.shape],
    )[1]
    picked = tf.TensorArray(tf.float32, 5, element_shape=[2]).scatter([3, 0], x[:2]).gather([0, 1, 3])
    fetches, rows = [scanned, tf.gradients(scanned, x)[0], grown, picked], np.random.default_rng(0).normal(size=(5, 2))
    with tf.Session() as session, devices.on_cpu(), tf.Session() as cpu:
        for n in (3, 3, 3, 5, 2):
            feeds = {x: rows[:n], count: n}
            for got, want in zip(session.run(fetches, feeds), cpu.run(fetches, feeds)):
                assert (got.shape, got.dtype) == (want.shape, want.dtype)
                np.testing.assert_allclose(got, want, rtol=1e-5)
    assert driver.named("replay")


def test_threads_share_a_session(session):
    counter = tf.Variable(0)
    step = counter.assign_add(1)
    session.run(counter.initializer)
    threads = [threading.Thread(target=lambda: [session.run([step, counter]) for _ in range(8)]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counter.eval() == 24


@pytest.mark.parametrize("during", ["launch", "begin_capture", "synchronize"])
def test_a_signal_waits_until_the_step_is_whole_and_its_handler_may_use_the_session(session, driver, during):
    a, b, seen = tf.Variable([0.0] * 2), tf.Variable([0.0] * 3), []
    step = [a.assign_add([1.0, 1.0]).op, b.assign_add([1.0, 1.0, 1.0]).op]
    session.run(tf.global_variables_initializer())

    next(gpu for gpu in choice._opened.values() if gpu.driver is driver).is_real = True

    def interrupted(*arguments):
        delattr(driver, during)
        getattr(driver, during)(*arguments)
        signal.raise_signal(signal.SIGINT)

    def handler(*_):
        seen.extend(np.concatenate(session.run([a, b])))
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, handler)
    try:
        if during != "launch":
            session.run(step)
        setattr(driver, during, interrupted)
        with pytest.raises(KeyboardInterrupt):
            session.run(step)
    finally:
        assert signal.signal(signal.SIGINT, before) is handler
    session.run(step)
    assert seen == [1 if during == "launch" else 2] * 5 and (np.concatenate(session.run([a, b])) == seen[0] + 1).all()
    assert len(driver.named("activate")) == len(driver.named("deactivate"))


def test_running_out_of_memory_leaves_the_session_usable(session):
    count, v = tf.placeholder(tf.int64, []), tf.Variable(0.0)
    step = [tf.fill(tf.stack([count]), v + 1), v.assign_add(1.0)]
    session.run(v.initializer)
    with pytest.raises(tf.errors.ResourceExhaustedError, match="OOM"):
        session.run(step, {count: 1 << 45})
    np.testing.assert_equal(session.run(step, {count: 2}), [[1, 1], 1])


def test_the_memory_fraction_is_a_cap_and_memory_is_taken_only_as_needed():
    options = tf.GPUOptions(per_process_gpu_memory_fraction=3000 / simulator.PROPERTIES.memory_bytes, allow_growth=True)
    x = tf.placeholder(tf.float32, [None])
    with devices.using("simulator"), tf.Session(config=tf.ConfigProto(gpu_options=options)) as session:
        gpu = choice._opened["cudasim", 0]
        assert gpu.used_bytes == 0
        with pytest.raises(tf.errors.ResourceExhaustedError):
            session.run(x + 1, {x: np.zeros(400)})
        # Each takes most of the limit, so the other's idle buffers must go.
        for y, expected in [(x + 1, 1), (x - 1, -1)] * 2:
            assert (session.run(y, {x: np.zeros(300)}) == expected).all() and 2400 <= gpu.used_bytes <= 3000
    assert gpu.used_bytes == 0


def test_closing_a_session_frees_all_that_it_took(driver):
    loss, step = regression(tf.ones([4, 3]) * tf.random_uniform([]), tf.constant(np.ones((4, 2), "f4").cumsum(0)))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(3):
            session.run([loss, step])
    for taken, freed in (("allocate", "free"), ("allocate_pinned", "free_pinned"), ("end_capture", "destroy_graph")):
        assert len(driver.named(taken)) == len(driver.named(freed)) > 0


def test_a_new_batch_size_loads_no_kernel(session):
    x = tf.placeholder(tf.float32, [None, 3])
    y = tf.nn.softmax(x)
    for rows in (5, 1, 0, 9):
        np.testing.assert_allclose(session.run(y, {x: np.ones((rows, 3))}), np.full((rows, 3), 1 / 3), rtol=1e-6)
    assert session.stats.distinct_kernels == 1


def test_explain_shows_the_source_and_the_launch_shape_and_only_comments_hold_op_names(session, driver):
    y = tf.nn.softmax(tf.placeholder(tf.float32, [None, 10]), name="chosen_by_the_user")
    (kernel,) = session.explain(y).kernels
    comments, code = kernel.source.split("def kernel(")
    assert "chosen_by_the_user" in comments and "chosen_by_the_user" not in code
    assert f"x {driver.tuning.threads} threads" in comments and "cuda.syncthreads()" in code
    assert not driver.calls
