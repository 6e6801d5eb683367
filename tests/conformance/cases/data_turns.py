"""The order of interleaved datasets, and what an element or a file that fails does to it."""

import gzip
import os
import time

import numpy as np

from kit import outcomes


def _unless(tf, x, failing):
    with tf.control_dependencies([tf.Assert(tf.reduce_all(tf.not_equal(x, np.int64(failing))), [x])]):
        return tf.identity(x)


def _read(tf, dataset, limit=60):
    with tf.Session() as sess:
        return outcomes(tf, sess, dataset.make_one_shot_iterator().get_next(), limit)


def _read_slowly(tf, dataset):
    """As under a training step, TensorFlow's threads stay ahead. If they do not, its last turns depend on timing."""
    element, found = dataset.make_one_shot_iterator().get_next(), []
    with tf.Session() as sess:
        while True:
            item = outcomes(tf, sess, element, 1)
            if not item:
                return found
            found += item
            time.sleep(0.005)


def _in_parallel(tf, source, function, cycle, block):
    return [
        _read(tf, source.interleave(function, cycle, block, 2)),
        _read_slowly(tf, source.apply(tf.data.experimental.parallel_interleave(function, cycle, block))),
    ]


def last_turns_of_parallel_interleaves(tf, tmp):
    D, random, out = tf.data.Dataset, np.random.RandomState(0), []
    for _ in range(12):
        lengths, cycle, block = random.randint(0, 7, random.randint(1, 8)), random.randint(2, 5), random.randint(2, 5)
        source = D.from_tensor_slices((10 * np.arange(len(lengths), dtype=np.int64), np.int64(lengths)))
        out.append(_in_parallel(tf, source, lambda start, length: D.range(start, start + length), cycle, block))
    return out


def errors_take_turns_in_parallel_interleaves(tf, tmp):
    D, out = tf.data.Dataset, []

    def run_of(x):
        return D.range(x * 10, x * 10 + x * 7 % 5)

    for cycle, block in (2, 1), (3, 2):
        for source, function in [
            (D.range(1, 8), lambda x: run_of(x).map(lambda y: _unless(tf, y, [11, 21, 40, 42]))),
            (D.range(1, 9).map(lambda x: _unless(tf, x, [2, 6])), run_of),
            (D.range(1, 9), lambda x: run_of(_unless(tf, x, [2, 6]))),
        ]:
            out.append(_in_parallel(tf, source, function, cycle, block))
    return out


def experimental_transformations_make_the_same_ops(tf, tmp):
    X, dataset = tf.data.experimental, tf.data.Dataset.range(3)
    for change in X.parallel_interleave(tf.data.Dataset.range, 2), X.shuffle_and_repeat(2, 1, 3), X.map_and_batch(abs, 2):
        dataset = dataset.apply(change)
    return [(op.name, op.type) for op in tf.get_default_graph().get_operations()]


def shuffle_and_repeat_has_its_own_order_even_for_one_epoch(tf, tmp):
    numbers = tf.data.Dataset.range(6)
    once = numbers.apply(tf.data.experimental.shuffle_and_repeat(4, 1, seed=3))
    return [_read(tf, dataset) for dataset in (once, once.repeat(2), numbers.shuffle(4, 3).repeat(1))]


def _write(name, data):
    with open(name, "wb") as f:
        f.write(data)


def _records(tf, name, count):
    with tf.python_io.TFRecordWriter(name) as writer:
        for number in range(count):
            writer.write(b"%s%d" % (name.encode(), number))
    with open(name, "rb") as f:
        return f.read()


def a_damaged_record_ends_its_file(tf, tmp):
    whole = [_records(tf, name, 3) for name in "abcd"][1]
    _write("b", whole[:30] + b"?" + whole[31:])
    return [
        _read(tf, dataset)
        for reads in (None, 2, 3)
        for files in [tf.data.TFRecordDataset(list("abcd"), num_parallel_reads=reads)]
        for dataset in (files, files.apply(tf.data.experimental.ignore_errors()))
    ]


def a_file_that_cannot_be_read_keeps_failing(tf, tmp):
    _records(tf, "r", 2)
    _write("text", b"ab\ncd\n")
    _write("odd", b"abcd")
    _write("packed", gzip.compress(b"ab\n"))
    os.mkdir("folder")
    datasets = [
        tf.data.TextLineDataset(["text", "none", "text"]),
        tf.data.TextLineDataset(["text", "none", "text"]).shuffle(2, seed=1).batch(2).prefetch(1),
        tf.data.TextLineDataset(["packed", "text", "packed"], "GZIP"),
        tf.data.TFRecordDataset(["r", "none", "r"]),
        tf.data.TFRecordDataset(["r", "none", "r"], num_parallel_reads=2),
        tf.data.FixedLengthRecordDataset(["text", "odd", "text"], 3),
        tf.data.FixedLengthRecordDataset(["packed"] * 2, 2, compression_type="GZIP"),
        tf.data.FixedLengthRecordDataset(["packed"] * 2, 4, compression_type="GZIP"),
        tf.data.TextLineDataset(["folder", "text"]),
        tf.data.TFRecordDataset(["folder", "r"]),
    ]
    return [_read(tf, dataset, 8) for dataset in datasets]


def a_file_that_comes_late_is_read(tf, tmp):
    _write("first", b"a\n")
    line = tf.data.TextLineDataset(["first", "late", "first"]).make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        before = outcomes(tf, sess, line, 3)
        _write("late", b"b\nc\n")
        return before, outcomes(tf, sess, line)


def a_reinitializable_iterator_fuses_nothing(tf, tmp):
    D, X, out = tf.data.Dataset, tf.data.experimental, []

    def checked(x):
        return _unless(tf, x, [1])

    for dataset in [
        D.range(6).shuffle(4, 3).repeat(2),
        D.range(6).shuffle(4, 3).take(-1).repeat().batch(5).take(4),
        D.range(2).flat_map(lambda _: D.range(6).shuffle(4, 3).repeat(2)),
        D.range(6).apply(X.shuffle_and_repeat(4, 2, 3)),
        D.range(9).map(checked).batch(3),
        D.range(9).apply(X.map_and_batch(checked, 3)),
    ]:
        iterator = tf.data.Iterator.from_structure(dataset.output_types)
        start, element = iterator.make_initializer(dataset), iterator.get_next()
        with tf.Session() as sess:
            out.append([(sess.run(start), outcomes(tf, sess, element))[1] for _ in range(2)])
        out.append(_read(tf, dataset))
    return out
