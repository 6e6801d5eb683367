"""The Penn Treebank language model, whose state is fetched and fed again between steps."""

from __future__ import annotations

import tensorflow.compat.v1 as tf

from ..workloads import LANGUAGE_MODEL_CLIP
from .layers import Program


def language_model(batch: int, tokens: int, width: int, layers: int, words: int, rate: float) -> Program:
    ids, targets = (tf.placeholder(tf.int32, [batch, tokens]) for _ in range(2))
    embedded = tf.nn.embedding_lookup(tf.get_variable("embeddings", [words, width]), ids)
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(width, forget_bias=0.0) for _ in range(layers)])
    first = cell.zero_state(batch, tf.float32)
    outputs, last = tf.nn.static_rnn(cell, tf.unstack(embedded, axis=1), first)
    softmax = tf.get_variable("softmax_w", [width, words]), tf.get_variable("softmax_b", [words])
    logits = tf.nn.xw_plus_b(tf.reshape(tf.concat(outputs, 1), [-1, width]), *softmax)

    # What contrib's sequence_loss adds: a weighted mean over the batch for each place in the sequence.
    weights = tf.ones([batch, tokens])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(targets, [-1]), logits=logits)
    losses = tf.reshape(losses * tf.reshape(weights, [-1]), [batch, tokens])
    loss = tf.reduce_sum(tf.reduce_sum(losses, 0) / (tf.reduce_sum(weights, 0) + 1e-12))

    trained = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, trained), LANGUAGE_MODEL_CLIP)
    optimizer = tf.train.GradientDescentOptimizer(rate)
    train = optimizer.apply_gradients(zip(gradients, trained), tf.train.get_or_create_global_step())
    return [ids, targets, *(part for state in first for part in state)], [loss, last, train]
