"""Attention runs in blocks of queries, keeps its scores out of the step's memory, and gives the same numbers."""

import numpy as np
import pytest

import graphjit as tf

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cpu")
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)


def inputs(declared, queries, keys):
    """Queries, keys and values, which have their tokens before their heads, and a mask for each key."""
    shapes = [(*queries, 8), (*keys, 8), (*keys, 5), keys[:2]]
    given = [tf.placeholder(tf.float32, [*map(declared, shape[:2]), *shape[2:]]) for shape in shapes]
    return given, {x: RANDOM.standard_normal(shape).astype(np.float32) for x, shape in zip(given, shapes)}


def masked(scores, mask):
    return tf.nn.softmax(scores * 0.3 + tf.cast(mask > 1, tf.float32)[:, None, None] * -1e4)


def causal(scores, mask):
    earlier = tf.cast(tf.range(tf.shape(scores)[2])[:, None] >= tf.range(tf.shape(scores)[3]), tf.float32)
    scores = scores * earlier - 1e10 * (1 - earlier)
    powers = tf.exp(scores - tf.reduce_max(scores, -1, keepdims=True))
    return powers / tf.reduce_sum(powers, -1, keepdims=True)


def flattened(scores, mask):
    return tf.reshape(tf.nn.softmax(tf.reshape(scores, [-1, tf.shape(scores)[-1]])), tf.shape(scores))


def attend(weigh, *given):
    query, key, value = (tf.transpose(x, [0, 2, 1, 3]) for x in given[:3])
    chances = weigh(tf.matmul(query, key, transpose_b=True), given[3])
    return tf.transpose(chances @ value, [0, 2, 1, 3]), chances


def check(monkeypatch, fetches, feeds, in_blocks):
    one, three = (tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads)) for threads in (1, 3))
    assert ("blocks of" in str(one.explain(fetches, feeds))) == in_blocks
    with monkeypatch.context() as patch:
        patch.setenv("GRAPHJIT_INTERPRET", "1")
        wanted = tf.Session().run(fetches, feeds)
    found = one.run(fetches, feeds)
    np.testing.assert_equal(three.run(fetches, feeds), found)
    for ours, theirs in zip(found, wanted):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("weigh", [masked, causal, flattened])
@pytest.mark.parametrize("declared", [int, lambda size: None], ids=["static", "unknown"])
def test_it_gives_the_interpreters_numbers(monkeypatch, weigh, declared):
    given, feeds = inputs(declared, (2, 203, 3), (2, 301, 3))
    check(monkeypatch, attend(weigh, *given)[:1], feeds, True)


@pytest.mark.parametrize(("batch", "queries", "keys"), [(1, 1, 65), (0, 4, 4), (2, 0, 3), (2, 3, 0)])
def test_unknown_sizes_may_be_one_or_zero(monkeypatch, batch, queries, keys):
    given, feeds = inputs(lambda size: None, (batch, queries, 2), (batch, keys, 2))
    check(monkeypatch, attend(lambda scores, _: tf.sigmoid(scores), *given)[:1], feeds, True)


def test_scores_that_are_needed_elsewhere_are_made_whole(monkeypatch):
    given, feeds = inputs(int, (2, 70, 2), (2, 70, 2))
    check(monkeypatch, attend(masked, *given), feeds, False)


def test_a_softmax_over_the_queries_is_no_attention(monkeypatch):
    given, feeds = inputs(int, (2, 70, 2), (2, 70, 2))
    check(monkeypatch, attend(lambda scores, _: tf.nn.softmax(scores, 2), *given)[:1], feeds, False)


def test_eight_heads_of_1024_tokens_hold_no_scores():
    given, feeds = inputs(int, (1, 1024, 8), (1, 1024, 8))
    session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=2))
    session.run(attend(masked, *given)[0], feeds)
    assert session._environment.workspaces[0].size < 8 << 20  # the scores alone would take 32 MB
