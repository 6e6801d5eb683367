"""GPT-2, from the ops that its authors' program uses. The graph does not know how many tokens there are."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from ..workloads import GPT2_POSITIONS, HEAD_WIDTH
from .layers import Program, dimensions, gelu


def _norm(name: str, x: Any) -> Any:
    gamma, beta = (tf.get_variable(f"{name}/{part}", x.shape[-1:]) for part in ("gamma", "beta"))
    mean = tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(x - mean), -1, keepdims=True)
    return (x - mean) * tf.rsqrt(variance + 1e-5) * gamma + beta


def _project(name: str, x: Any, outputs: int) -> Any:
    *leading, inputs = dimensions(x)
    matrix = tf.reshape(tf.get_variable(f"{name}/w", [1, inputs, outputs]), [-1, outputs])
    rows = tf.matmul(tf.reshape(x, [-1, inputs]), matrix) + tf.get_variable(f"{name}/b", [outputs])
    return tf.reshape(rows, [*leading, outputs])


def _attend(x: Any, past: Any) -> tuple[Any, Any]:
    """The attention's output, and the keys and values of the new tokens."""
    batch, tokens, width = dimensions(x)
    query, key, value = (
        tf.transpose(tf.reshape(part, [batch, tokens, width // HEAD_WIDTH, HEAD_WIDTH]), [0, 2, 1, 3])
        for part in tf.split(_project("c_attn", x, 3 * width), 3, 2)
    )
    keys, values = (tf.concat(pair, -2) for pair in zip(tf.unstack(past, axis=1), (key, value)))
    scores = tf.matmul(query, keys, transpose_b=True) * tf.rsqrt(float(HEAD_WIDTH))
    asking, seen = dimensions(scores)[2:]
    earlier = tf.range(asking)[:, None] >= tf.range(seen) - seen + asking
    visible = tf.reshape(tf.cast(earlier, tf.float32), [1, 1, asking, seen])
    scores = scores * visible - 1e10 * (1 - visible)
    powers = tf.exp(scores - tf.reduce_max(scores, -1, keepdims=True))
    mixed = tf.transpose(tf.matmul(powers / tf.reduce_sum(powers, -1, keepdims=True), values), [0, 2, 1, 3])
    return _project("c_proj", tf.reshape(mixed, [batch, tokens, width]), width), tf.stack([key, value], 1)


def gpt2(batch: int, width: int, layers: int, words: int) -> Program:
    ids = tf.placeholder(tf.int32, [batch, None])
    past = tf.placeholder(tf.float32, [batch, layers, 2, width // HEAD_WIDTH, None, HEAD_WIDTH])
    tokens, table = dimensions(ids)[1], tf.get_variable("word_embeddings", [words, width])
    places = tf.tile(tf.expand_dims(tf.shape(past)[-2] + tf.range(tokens), 0), [batch, 1])
    x = tf.gather(table, ids) + tf.gather(tf.get_variable("position_embeddings", [GPT2_POSITIONS, width]), places)
    presents = []
    for layer, layer_past in enumerate(tf.unstack(past, axis=1)):
        with tf.variable_scope(f"h{layer}"):
            attended, present = _attend(_norm("ln_1", x), layer_past)
            x += attended
            x += _project("mlp/c_proj", gelu(_project("mlp/c_fc", _norm("ln_2", x), 4 * width)), width)
            presents.append(present)
    logits = tf.matmul(tf.reshape(_norm("ln_f", x), [batch * tokens, width]), table, transpose_b=True)
    return [ids, past], [tf.reshape(logits, [batch, tokens, words]), tf.stack(presents, 1)]
