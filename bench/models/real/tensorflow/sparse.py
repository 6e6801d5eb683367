"""Models of embeddings and sparse matrices: word2vec, DeepFM and a graph convolution."""

from __future__ import annotations

import tensorflow.compat.v1 as tf

from .layers import Program


def word2vec(batch: int, width: int, words: int, sampled: int, rate: float) -> Program:
    centres, neighbours = tf.placeholder(tf.int32, [batch]), tf.placeholder(tf.int32, [batch, 1])
    embedded = tf.nn.embedding_lookup(tf.get_variable("embeddings", [words, width]), centres)
    weights, biases = tf.get_variable("nce_embeddings", [words, width]), tf.get_variable("nce_biases", [words])
    # The sampler that nce_loss would make, with a seed so that every library draws the same words.
    drawn = tf.nn.log_uniform_candidate_sampler(tf.cast(neighbours, tf.int64), 1, sampled, True, words, seed=1)
    loss = tf.reduce_mean(tf.nn.nce_loss(weights, biases, neighbours, embedded, sampled, words, sampled_values=drawn))
    return [centres, neighbours], [loss, tf.train.GradientDescentOptimizer(rate).minimize(loss)]


def deepfm(fields: int, ids: int, width: int, hidden: int, rate: float) -> Program:
    chosen, clicks = tf.placeholder(tf.int32, [None, fields]), tf.placeholder(tf.float32, [None])
    singles = tf.reduce_sum(tf.nn.embedding_lookup(tf.get_variable("linear", [ids]), chosen), 1)
    vectors = tf.nn.embedding_lookup(tf.get_variable("embeddings", [ids, width]), chosen)
    pairs = 0.5 * tf.reduce_sum(tf.square(tf.reduce_sum(vectors, 1)) - tf.reduce_sum(tf.square(vectors), 1), 1)
    x = tf.reshape(vectors, [-1, fields * width])
    for _ in range(2):
        x = tf.layers.dense(x, hidden, tf.nn.relu)
    logits = singles + pairs + tf.reshape(tf.layers.dense(x, 1), [-1])
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=clicks, logits=logits))
    return [chosen, clicks], [loss, tf.train.AdagradOptimizer(rate).minimize(loss)]


def gcn(features: int, width: int, classes: int, rate: float) -> Program:
    ends, shares = tf.placeholder(tf.int64, [None, 2]), tf.placeholder(tf.float32, [None])
    nodes = tf.placeholder(tf.float32, [None, features])
    labels, labelled = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
    count = tf.shape(nodes, out_type=tf.int64)[0]
    adjacency = tf.SparseTensor(ends, shares, tf.stack([count, count]))
    first, second = tf.get_variable("first", [features, width]), tf.get_variable("second", [width, classes])
    x = tf.nn.relu(tf.sparse_tensor_dense_matmul(adjacency, tf.matmul(nodes, first)))
    logits = tf.sparse_tensor_dense_matmul(adjacency, tf.matmul(x, second))
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses * (labelled / tf.reduce_mean(labelled))) + 5e-4 * tf.nn.l2_loss(first)
    return [ends, shares, nodes, labels, labelled], [loss, tf.train.AdamOptimizer(rate).minimize(loss)]
