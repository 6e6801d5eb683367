"""Whole plans in the disk cache: a second Session lowers nothing, and nothing that matters is missing from the key."""

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels import cache, system
from graphjit.kernels.cpu import jit
from graphjit.runtime.execution import fingerprints, plan_cache

X = np.arange(12, dtype=np.float32).reshape(4, 3) / 7
WIDE = np.linspace(-1, 1, 3 * 4000, dtype=np.float32).reshape(3, 4000)


@pytest.fixture
def lowered(monkeypatch, tmp_path):
    """Gains an item for each lowering of a step with fetches."""
    monkeypatch.setenv("GRAPHJIT_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cpu")
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)
    calls, specialize = [], plan_cache.specialize

    def counted(segment, *rest):
        calls.extend([segment] * bool(segment.step.signature.fetches))
        return specialize(segment, *rest)

    monkeypatch.setattr(plan_cache, "specialize", counted)
    return calls


def run(build, *feeds, initialise=True, **options):
    """Builds the fetches on a placeholder in a new graph, and runs them on each feed."""
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, None])
        fetches = build(x)
        if initialise:
            session.run(tf.global_variables_initializer())
        return [session.run(fetches, {x: feed}, **options) for feed in feeds or [X]]


def training(x):
    w = tf.Variable(WIDE[:, :5])
    loss = tf.reduce_sum(tf.nn.dropout(tf.tanh(x @ w), rate=0.5, seed=1))
    return loss, tf.train.AdamOptimizer(0.1).minimize(loss)


def loop(x):
    return tf.scan(lambda total, row: tf.tanh(total + row), x)


def from_dataset(x):
    rows = tf.data.Dataset.from_tensor_slices(X).repeat().batch(2).make_one_shot_iterator().get_next()
    return tf.reduce_sum(rows * x[:2])


@pytest.mark.parametrize("build", [training, loop, from_dataset, lambda x: tf.boolean_mask(x, x > 0.5) * 2,
                                   lambda x: x @ tf.constant(WIDE), lambda x: x @ tf.transpose(WIDE.T)])  # fmt: skip
def test_a_second_session_lowers_nothing_and_gets_the_same_bits(lowered, build):
    first = run(build, X, X[:2] * 2, X)
    lowered.clear()
    np.testing.assert_equal(run(build, X, X[:2] * 2, X), first)
    assert not lowered


def test_arithmetic_on_constants_is_folded_once_and_its_results_are_the_callers_own(lowered):
    def results(rate):
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.linspace(0.0, rate, 5)
            fetches = [tf.nn.softplus(x * 2 + 1), tf.reduce_sum(x), tf.as_string(x)[1]]
            session.run(fetches)[0][:] = 0
            return session.run(fetches)

    first = results(1.0)
    lowered.clear()
    second = results(1.0)
    assert not lowered and list(map(type, second)) == [np.ndarray, np.float32, bytes] and second[0].all()
    np.testing.assert_equal(second, first)
    assert results(2.0)[1] == 2 * first[1]


def with_summaries(x):
    loss, step = training(x)
    return tf.summary.merge([tf.summary.scalar("loss", loss), tf.summary.histogram("x", x * 2)]), loss, step


def with_strings(x):
    words = tf.string_split(tf.as_string(tf.reshape(x * 3, [-1]), precision=2), ".").values
    return words[::2], tf.reduce_sum(tf.string_to_number(words) * 2), tf.matrix_determinant(x[:2, :2] + 1) * 2


@pytest.mark.parametrize("build", [with_summaries, with_strings])
def test_a_step_with_host_calls_skips_the_passes(lowered, monkeypatch, build):
    first = run(build, X, X[:2] * 2, X)
    monkeypatch.setattr(plan_cache, "make_plan", None)
    np.testing.assert_equal(run(build, X, X[:2] * 2, X), first)


def test_each_session_calls_its_own_functions_once_and_explains_a_failure(lowered):
    for offset in (1, 2):
        calls = []

        def build(x):
            index = tf.py_func(lambda y: calls.append(y) or np.int32(y + offset), [x[0, 0] * 2], tf.int32)  # noqa: B023
            return tf.gather(X[0], tf.reshape(index, [])) * 7

        np.testing.assert_allclose(run(build), [offset])
        with pytest.raises(tf.errors.InvalidArgumentError, match=rf"{8 + offset} is not in \[0, 3\)"):
            run(build, X + 4)
        assert calls == [0, 8]


def test_each_value_of_an_axis_keeps_its_plan(lowered):
    def build(x):
        return tf.reduce_sum(tf.constant(X), tf.cast(x[0, 0], tf.int32))

    for _ in range(2):
        lowered.clear()
        np.testing.assert_allclose(np.concatenate(run(build, [[0.0]], [[1.0]])), [*X.sum(0), *X.sum(1)], rtol=1e-6)
    assert not lowered


def changed(array):
    other = array.copy()
    other.flat[-1] += 1
    return other


def shaped(x, shape):
    x.set_shape(shape)
    return tf.exp(x)


def counter(x, is_ordered):
    v = tf.Variable(1.0)
    update = tf.assign_add(v, 1.0)
    with tf.control_dependencies([update] * is_ordered):
        return v * x, update


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda x: tf.nn.leaky_relu(-x, 0.1), lambda x: tf.nn.leaky_relu(-x, 0.2)),
        (lambda x: x * 2, lambda x: x * 3),
        (lambda x: 1 / (x * 0.0), lambda x: 1 / (x * -0.0)),
        (lambda x: x @ tf.constant(WIDE), lambda x: x @ tf.constant(changed(WIDE))),
        (lambda x: tf.add(x, x, "y"), lambda x: tf.multiply(x, x, "y")),
        (lambda x: tf.subtract(tf.exp(x), x), lambda x: tf.subtract(x, tf.exp(x))),
        (lambda x: tf.cast(x, tf.int32), lambda x: tf.cast(x, tf.int64)),
        (lambda x: shaped(x, [None, 3]), lambda x: shaped(x, [4, 3])),
        (lambda x: x @ tf.Variable(tf.ones([3, 2])), lambda x: x @ tf.Variable(tf.ones([3, 4]))),
        (lambda x: x + tf.random_uniform([], seed=1), lambda x: x + tf.random_uniform([], seed=2)),
        (lambda x: counter(x, False), lambda x: counter(x, True)),
        (lambda x: [tf.exp(x), tf.sin(x)][0], lambda x: [tf.exp(x), tf.sin(x)][1]),
    ],
)
def test_any_change_to_the_graph_misses(lowered, one, other):
    run(one)
    lowered.clear()
    run(other)
    assert lowered


def edited(name, stamp=fingerprints.stamp):
    return lambda path: (0, 0) if path.endswith(name) else stamp(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setenv("GRAPHJIT_SKIP_PASSES", "fusion"),
        lambda patch: patch.setenv("GRAPHJIT_CHECK_NUMERICS", "1"),
        lambda patch: patch.setenv("GRAPHJIT_VERIFY", "1"),
        lambda patch: patch.setenv("GRAPHJIT_VECTOR_BITS", "128"),
        lambda patch: patch.setattr(system, "memory_bytes", lambda: 1 << 30),
        lambda patch: patch.setattr(np, "__version__", "9.0"),
        lambda patch: patch.setattr(jit, "versions", lambda: "another LLVM"),
        lambda patch: patch.setattr(fingerprints, "stamp", edited("elementwise.py")),
    ],
)
def test_any_change_of_a_setting_or_a_version_misses(lowered, monkeypatch, change):
    run(tf.exp)
    lowered.clear()
    with monkeypatch.context() as patch:
        change(patch)
        run(tf.exp)
    assert lowered


def test_what_a_process_makes_after_an_upgrade_under_it_is_its_own(lowered, monkeypatch):
    digest = cache.generator_digest()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_IMPORTED", 1)  # so every file has changed since
        patch.setattr(fingerprints, "stamp", fingerprints.stamp.__wrapped__)
        assert cache.generator_digest.__wrapped__() != digest
        run(tf.exp)
    lowered.clear()
    run(tf.exp)
    assert lowered


def test_a_variable_that_has_no_value_is_still_an_error(lowered):
    run(training)
    with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized value Variable"):
        run(training, initialise=False)


def test_a_failed_check_has_its_details_and_changes_nothing(lowered):
    for _ in range(2):
        with tf.Graph().as_default(), tf.Session() as session:
            index, total = tf.placeholder(tf.int32, []), tf.Variable(0.0)
            step = tf.assign_add(total, tf.gather(X[0], index))
            session.run(total.initializer)
            session.run(step, {index: 1})
            with pytest.raises(tf.errors.InvalidArgumentError, match=r"7 is not in \[0, 3\)"):
                session.run(step, {index: 7})
            assert session.run(step, {index: 1}) == 2 * X[0, 1]


def test_a_trace_names_the_ops(lowered):
    run(tf.exp)
    metadata = tf.RunMetadata()
    run(tf.exp, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata)
    assert "Exp" in str(metadata.step_stats)


def test_a_vocabulary_file_is_read_again(lowered, tmp_path):
    def sample(x):
        path = str(tmp_path / "counts.csv")
        return tf.nn.fixed_unigram_candidate_sampler([[0]], 1, 4, False, 2, vocab_file=path)[0]

    for counts, expected in (("a,1\nb,0\n", 0), ("a,0\nb,1\n", 1)):
        (tmp_path / "counts.csv").write_text(counts)
        assert run(sample)[0].tolist() == [expected] * 4


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:40] + b"?" + data[41:], lambda _: b""])
def test_a_damaged_entry_costs_a_recompile(lowered, tmp_path, damage):
    first = run(training)
    for path in tmp_path.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    lowered.clear()
    np.testing.assert_equal(run(training), first)
    assert lowered


def test_a_plan_whose_kernels_have_gone_is_made_again(lowered, monkeypatch):
    first = run(training)
    monkeypatch.setattr(jit, "_engines", type(jit._engines)())
    monkeypatch.setattr(jit, "cache", type("Emptied", (), vars(cache) | {"read": lambda key: None}))
    lowered.clear()
    np.testing.assert_equal(run(training), first)
    assert lowered
