"""A transformer that decodes in a while_loop, with a cache of keys and values that grows by one token per turn."""

import numpy as np

import graphjit as tf

WORDS, WIDTH, HEADS, LONGEST = 23, 8, 2, 48
RANDOM = np.random.RandomState(4)
EMBEDDING, POSITIONS, PROJECTION, OUTPUT = (
    RANDOM.randn(*shape) for shape in [(WORDS, WIDTH), (LONGEST, WIDTH), (WIDTH, 3 * WIDTH), (WIDTH, WORDS)]
)


def next_token(tokens, keys, values):
    """Attends from the new tokens to the cache and themselves. The cache is [batch, head, time, feature]."""
    batch, new, old = tf.shape(tokens)[0], tf.shape(tokens)[1], tf.shape(keys)[2]
    places = tf.range(old, old + new)
    hidden = tf.gather(EMBEDDING, tokens) + tf.gather(POSITIONS, places)
    projected = tf.reshape(tf.tensordot(hidden, PROJECTION, 1), [batch, new, 3, HEADS, WIDTH // HEADS])
    query, key, value = tf.unstack(tf.transpose(projected, [2, 0, 3, 1, 4]))
    keys, values = tf.concat([keys, key], 2), tf.concat([values, value], 2)
    is_later = tf.cast(tf.range(old + new) > places[:, None], tf.float64)
    mixed = tf.nn.softmax(tf.matmul(query, keys, transpose_b=True) / 8 - 1e9 * is_later) @ values
    hidden += tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch, new, WIDTH])
    return tf.argmax(hidden[:, -1] @ OUTPUT, 1, output_type=tf.int32)[:, None], keys, values


def decode(prompt, count):
    def extend(text, keys, values):
        token, keys, values = next_token(text[:, tf.shape(keys)[2] :], keys, values)
        return tf.concat([text, token], 1), keys, values

    empty = tf.zeros([tf.shape(prompt)[0], HEADS, 0, WIDTH // HEADS], tf.float64)
    cache = tf.TensorShape([None, HEADS, None, WIDTH // HEADS])
    start = (prompt, empty, empty)
    return tf.while_loop(lambda *_: True, extend, start, (prompt.shape, cache, cache), maximum_iterations=count)[0]


def decode_with_no_cache(text, count):
    text = list(text)
    for _ in range(count):
        hidden = EMBEDDING[text] + POSITIONS[: len(text)]
        query, keys, values = (hidden @ PROJECTION).reshape(len(text), 3, HEADS, -1).transpose(1, 2, 0, 3)
        weights = np.exp(np.einsum("hf,htf->ht", query[:, -1], keys) / 8)
        mixed = np.einsum("ht,htf->hf", weights / weights.sum(1, keepdims=True), values)
        text.append(np.argmax((hidden[-1] + mixed.ravel()) @ OUTPUT))
    return text


def test_a_growing_cache_needs_no_new_plan_or_kernel(session):
    prompt, count = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [])
    text = decode(prompt, count)
    random, costs = np.random.RandomState(0), set()
    for batch, length, tokens in [(2, 3, 2), (2, 3, 40), (3, 7, 20), (1, 1, 30)]:
        prompts = random.randint(WORDS, size=(batch, length))
        expected = [decode_with_no_cache(row, tokens) for row in prompts]
        assert session.run(text, {prompt: prompts, count: tokens}).tolist() == expected
        costs.add((session.stats.plans, session.stats.distinct_kernels))
    assert len(set(expected[0])) > 5
    ((plans, kernels),) = costs
    assert plans == 1 and kernels < 30
