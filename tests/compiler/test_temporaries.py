"""A temporary is made over the one that it is computed from, but only where that cannot change a value."""

import numpy as np
import pytest

import graphjit as tf
from graphjit.compiler.schedule import memory

SIDE = 301  # not a whole number of vectors or tiles


@pytest.fixture
def overwritten(monkeypatch, tmp_path):
    """Gains an item for each temporary that another is made over."""
    monkeypatch.setenv("GRAPHJIT_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)
    nodes, allocate = [], memory.allocate

    def watched(steps, lasting, may_overwrite):
        return allocate(steps, lasting, lambda k, old, new: may_overwrite(k, old, new) and not nodes.append(old))

    monkeypatch.setattr(memory, "allocate", watched)
    return nodes


@pytest.mark.parametrize(
    "skip, expected_skip, can_share",
    [
        (lambda h: h, lambda h: h, True),
        (tf.transpose, np.transpose, False),
        (lambda h: h[::-1], lambda h: h[::-1], False),
        (lambda h: h[:1], lambda h: h[:1], False),
    ],
)
def test_a_residual_block(overwritten, skip, expected_skip, can_share):
    given, *weights = np.random.default_rng(0).normal(0, SIDE**-0.5, (5, SIDE, SIDE)).astype(np.float32)
    x = tf.placeholder(tf.float32, given.shape)
    hidden = tf.tanh(x @ weights[0])
    result = (tf.tanh(hidden @ weights[1]) @ weights[2] + skip(hidden)) @ weights[3]
    with tf.Session() as session:
        found = session.run(result, {x: given})
    hidden = np.tanh(given.astype(float) @ weights[0])
    expected = (np.tanh(hidden @ weights[1]) @ weights[2] + expected_skip(hidden)) @ weights[3]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert bool(overwritten) == can_share
