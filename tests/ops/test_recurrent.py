"""What TensorFlow cannot record about recurrent networks and sampling: costs, guards, and where it fails itself."""

import re

import numpy as np
import pytest

import graphjit as tf

WORDS = 100_003


def _longest_loop(explanation):
    lines = [line for kernel in explanation.kernels for line in kernel.source.splitlines()]
    headers = [line for line in lines if line.lstrip().startswith(("for ", "parallel "))]
    return max(int(number) for line in headers for number in re.findall(r"\b\d+\b", line))


@pytest.mark.parametrize(
    ("loss", "optimizer", "touches_every_row"),
    [
        (tf.nn.nce_loss, tf.train.GradientDescentOptimizer, False),
        (tf.nn.sampled_softmax_loss, tf.train.AdagradOptimizer, False),
        (tf.nn.nce_loss, tf.train.AdamOptimizer, True),  # its averages decay everywhere, as in TensorFlow
    ],
)
def test_a_word2vec_step_is_native_and_costs_by_the_rows_it_touches(session, loss, optimizer, touches_every_row):
    table, weights = tf.get_variable("table", [WORDS, 4]), tf.get_variable("weights", [WORDS, 4])
    ids, biases = tf.placeholder(tf.int64, [None]), tf.Variable(tf.zeros([WORDS]))
    train = optimizer(0.1).minimize(loss(weights, biases, ids[:, None], tf.nn.embedding_lookup(table, ids), 64, WORDS))
    explanation = session.explain(train, {ids: [1, 2, 3]})
    assert explanation.host_ops == []
    assert (_longest_loop(explanation) >= WORDS) == touches_every_row


def test_an_lstm_trains_natively_with_one_plan_for_every_batch_and_length(session):
    ids, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    inputs = tf.nn.embedding_lookup(tf.get_variable("table", [WORDS, 2]), ids)
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicLSTMCell(2), inputs, lengths, dtype=tf.float32)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.nn.l2_loss(outputs))
    session.run(tf.global_variables_initializer())
    kernels = set()
    for batch, steps in ((3, 4), (1, 1), (5, 9)):
        feeds = {ids: np.ones((batch, steps)), lengths: np.arange(batch) % steps + 1}
        assert session.run([outputs, train], feeds)[0].shape == (batch, steps, 2)
        kernels.add(session.stats.distinct_kernels)
    assert len(kernels) == 1
    explanation = session.explain(train, feeds)
    assert explanation.host_ops == []
    assert _longest_loop(explanation) < WORDS


def test_the_rarest_class_is_found_when_all_are_wanted(session):
    sampled = tf.nn.log_uniform_candidate_sampler(np.int64([[0]]), 1, 300, True, 300, seed=1).sampled_candidates
    for _ in range(20):
        assert sorted(session.run(sampled)) == list(range(300))


@pytest.mark.parametrize(
    ("unigrams", "cause"), [([1, 0, 0], "2 of them positive"), ([1, -1, 3], "not negative"), ([1, 2], "range_max is 3")]
)
def test_unusable_counts_are_an_error(session, unigrams, cause):
    sampled = tf.nn.fixed_unigram_candidate_sampler(np.int64([[0]]), 1, 2, True, 3, unigrams=unigrams)
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        session.run(sampled)


def test_a_wrapper_lists_the_variables_of_its_cell():
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(2), 0.5)])
    tf.nn.static_rnn(cell, [tf.zeros([1, 3])], dtype=tf.float32)
    assert [v.name for v in cell.trainable_variables] == [v.name for v in tf.trainable_variables()]


def test_buckets_that_share_a_cell_object_are_the_same_model(session):
    legacy, cell = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicRNNCell(2)])
    ids = [tf.constant([1, 2])]

    def model(sources, targets):
        return legacy.embedding_rnn_seq2seq(sources, targets, cell, 3, 3, 2)

    outputs, _ = legacy.model_with_buckets(ids, ids, ids, [tf.ones([2])], [(1, 1)] * 2, model)
    session.run(tf.global_variables_initializer())
    np.testing.assert_array_equal(*session.run(outputs))
