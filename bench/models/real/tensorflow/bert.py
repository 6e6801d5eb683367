"""BERT, from the ops that its authors' program uses, without dropout."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from ..workloads import BERT_BETAS, BERT_CLIP, BERT_DECAY, BERT_EPSILON, BERT_NORM_EPSILON, BERT_POSITIONS, HEAD_WIDTH
from .layers import Program, dimensions, gelu


def _layer_norm(name: str, x: Any) -> Any:
    with tf.variable_scope(name):
        beta, gamma = (tf.get_variable(part, x.shape[-1:]) for part in ("beta", "gamma"))
        mean, variance = tf.nn.moments(x, [x.shape.ndims - 1], keep_dims=True)
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, BERT_NORM_EPSILON)


def _embed(ids: Any, segments: Any, width: int, words: int) -> Any:
    shape = [*dimensions(ids), width]
    x = tf.reshape(tf.gather(tf.get_variable("word_embeddings", [words, width]), tf.reshape(ids, [-1])), shape)
    kinds = tf.matmul(tf.one_hot(tf.reshape(segments, [-1]), 2), tf.get_variable("segment_embeddings", [2, width]))
    places = tf.slice(tf.get_variable("position_embeddings", [BERT_POSITIONS, width]), [0, 0], [shape[1], -1])
    return _layer_norm("embedding_norm", x + tf.reshape(kinds, shape) + tf.reshape(places, [1, *shape[1:]]))


def _attend(x: Any, visible: Any, batch: Any, tokens: int) -> Any:
    width = int(x.shape[-1])
    by_head = [batch, tokens, width // HEAD_WIDTH, HEAD_WIDTH]
    query, key, value = (
        tf.transpose(tf.reshape(tf.layers.dense(x, width, name=name), by_head), [0, 2, 1, 3])
        for name in ("query", "key", "value")
    )
    scores = tf.matmul(query, key, transpose_b=True) * HEAD_WIDTH**-0.5
    scores += (1.0 - tf.expand_dims(visible, 1)) * -10000.0
    mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), [0, 2, 1, 3])
    return tf.layers.dense(tf.reshape(mixed, [batch * tokens, width]), width, name="attended")


def bert(tokens: int, width: int, layers: int, words: int) -> Program:
    ids, mask, segments = inputs = [tf.placeholder(tf.int32, [None, tokens]) for _ in range(3)]
    batch = dimensions(ids)[0]
    visible = tf.ones([batch, tokens, 1]) * tf.cast(tf.reshape(mask, [batch, 1, tokens]), tf.float32)
    x = tf.reshape(_embed(ids, segments, width, words), [-1, width])
    for layer in range(layers):
        with tf.variable_scope(f"layer_{layer}"):
            x = _layer_norm("attention_norm", _attend(x, visible, batch, tokens) + x)
            inner = tf.layers.dense(x, 4 * width, gelu, name="intermediate")
            x = _layer_norm("output_norm", tf.layers.dense(inner, width, name="output") + x)
    sequence = tf.reshape(x, [batch, tokens, width])
    return inputs, [sequence, tf.layers.dense(tf.squeeze(sequence[:, 0:1, :], 1), width, tf.tanh, name="pooler")]


def _adam_with_decay(variable: Any, gradient: Any, rate: float) -> list[Any]:
    """BERT's optimizer is written in plain ops, and does not correct the bias of its averages."""
    mean, square = (
        tf.get_variable(f"{variable.op.name}/{slot}", variable.shape, tf.float32, tf.zeros_initializer(), None, False)
        for slot in ("adam_m", "adam_v")
    )
    new_mean = tf.multiply(BERT_BETAS[0], mean) + tf.multiply(1 - BERT_BETAS[0], gradient)
    new_square = tf.multiply(BERT_BETAS[1], square) + tf.multiply(1 - BERT_BETAS[1], tf.square(gradient))
    change = new_mean / (tf.sqrt(new_square) + BERT_EPSILON)
    if variable.shape.ndims > 1:
        change += BERT_DECAY * variable
    return [variable.assign(variable - rate * change), mean.assign(new_mean), square.assign(new_square)]


def bert_training(tokens: int, width: int, layers: int, words: int, rate: float) -> Program:
    inputs, (_, pooled) = bert(tokens, width, layers, words)
    labels = tf.placeholder(tf.int32, [None])
    log_chances = tf.nn.log_softmax(tf.layers.dense(pooled, 2, name="logits"))
    loss = tf.reduce_mean(-tf.reduce_sum(tf.one_hot(labels, 2) * log_chances, -1))
    # The gradient of the keys' bias is zero but for rounding, on which no two libraries would agree.
    trained = [variable for variable in tf.trainable_variables() if not variable.op.name.endswith("key/bias")]
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, trained), BERT_CLIP)
    updates = [update for pair in zip(trained, gradients) for update in _adam_with_decay(*pair, rate)]
    return [*inputs, labels], [loss, tf.group(*updates)]
