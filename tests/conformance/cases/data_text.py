"""Pipelines of text whose elements differ in length, with enough lines that they travel in several blocks."""

import os
import zlib

import numpy as np

from kit import outcomes


def _lines(tf, tmp, count=700, seed=0, name="lines"):
    random, path = np.random.RandomState(seed), os.path.join(tmp, name)
    with open(path, "wb") as file:
        for length in random.randint(0, 9, count):
            file.write(b" ".join(b"%d" % k for k in random.randint(0, 30, length)) + b"\n")
    return tf.data.TextLineDataset([path] * 2)


def _numbers(tf, lines):
    words = lines.map(lambda line: tf.string_split([line]).values)
    return words.map(lambda x: tf.string_to_number(x, tf.int32))


def _plain(value):
    return (
        [_plain(x) for x in value] if isinstance(value, (tuple, list)) else [np.shape(value), np.ravel(value).tolist()]
    )


def _read(tf, dataset):
    """The number of elements, the first of them, and a checksum of all."""
    with tf.Session() as sess:
        found = outcomes(tf, sess, dataset.make_one_shot_iterator().get_next(), 3000)
    return len(found), found[0], zlib.crc32(repr(_plain(found)).encode())


def shuffled_before_and_after_splitting(tf, tmp):
    lines = _lines(tf, tmp)
    return [
        _read(tf, _numbers(tf, lines.shuffle(size, seed=1)).shuffle(size, seed=2).repeat(2).padded_batch(90, [None]))
        for size in (1, 50, 900, 5000)
    ]


def selected_and_joined(tf, tmp):
    rows = _numbers(tf, _lines(tf, tmp)).filter(lambda x: tf.size(x) > 1).skip(3).shard(3, 1).take(300).cache()
    both = rows.repeat(2).concatenate(rows.map(lambda x: x[::-1])).prefetch(2)
    return _read(tf, both.padded_batch(70, [8], -1)), _read(tf, both.padded_batch(70, [7])), _read(tf, both.batch(2))


def zipped_and_padded_on_two_axes(tf, tmp):
    first, second = (_numbers(tf, _lines(tf, tmp, seed=k, name=str(k))) for k in (1, 2))
    pairs = tf.data.Dataset.zip((first, second, tf.data.Dataset.range(1300))).shuffle(100, seed=3)
    tables = pairs.map(lambda a, b, k: (a[:, None] * b, tf.as_string(a), k, tf.stack([b, b])))
    return _read(tf, tables.padded_batch(64, ([None, None], [None], [], [3, None])))


def bucketed_with_elements_that_fail(tf, tmp):
    rows = _numbers(tf, _lines(tf, tmp, 300)).map(lambda x: x + x[0]).apply(tf.data.experimental.ignore_errors())
    bucketed = tf.data.experimental.bucket_by_sequence_length(tf.size, [3, 6], [50, 20, 7])
    return _read(tf, rows.shuffle(40, seed=4).apply(bucketed))


def shuffled_across_elements_of_other_sizes(tf, tmp):
    rows = _numbers(tf, _lines(tf, tmp, 30))
    large = tf.data.Dataset.range(2000, 2004).map(lambda k: tf.range(tf.to_int32(k)))
    return _read(tf, rows.concatenate(large).concatenate(rows).shuffle(20, seed=5).padded_batch(3, [None]))


def interleaved_files(tf, tmp):
    for k, count in enumerate([300, 700, 40, 0, 500]):
        _lines(tf, tmp, count, k, str(k))
    names, out = tf.data.Dataset.from_tensor_slices([os.path.join(tmp, str(k)) for k in range(5)]), []
    for block, calls in [(1, None), (7, None), (1, 2), (7, 2)]:
        out.append(_read(tf, names.interleave(tf.data.TextLineDataset, 3, block, calls).batch(100)))
    split = names.flat_map(lambda name: _numbers(tf, tf.data.TextLineDataset(name)))
    return out, _read(tf, split.padded_batch(100, [None]))
