"""How tables take their entries at the edges: empty and malformed files, repeated keys, and a second initialisation."""

import numpy as np

from kit import raised

FILES = [
    b"", b"\n", b"\r", b"\r\n", b"a", b"a\n\n", b"\na\n", b"a\r\nb\r\n", b"a\nb\n\r", b"a\na\n", b"a\nb\nc\n", b" \n",
    b"a \n b\n", b"a\rb\n", b"\xef\xbb\xbfa\nb", b"a\0b\nb", b"a\nb\n\nc",
]  # fmt: skip


def _write(data, name="words"):
    with open(name, "wb") as f:
        f.write(data)
    return name


def _state(tf, sess, table, keys):
    found = []
    error = raised(tf, lambda: found.append(sess.run(table.lookup(keys))))
    return [error, found, sess.run(table.size())]


def _outcome(tf, make, keys):
    """What initialising raises, and what the table then holds."""
    with tf.Graph().as_default(), tf.Session() as sess:
        made = []
        error = raised(tf, lambda: made.append(make()))
        if not made:
            return "when built: " + error
        error = raised(tf, lambda: sess.run(tf.tables_initializer()))
        return [error, _state(tf, sess, made[0], tf.constant(keys))]


def files_of_words(tf, tmp):
    return {
        repr((data, size)): _outcome(tf, lambda: tf.contrib.lookup.index_table_from_file(_write(data), vocab_size=size), ["a", "b", "a\rb"])
        for data in FILES for size in (None, 2)
    }  # fmt: skip


def empty_file_for_each_kind_of_table(tf, tmp):
    lookup, name = tf.contrib.lookup, _write(b"")
    return [
        _outcome(tf, lambda: lookup.index_table_from_file(name, num_oov_buckets=2), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_file(tf.constant(name)), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_file(name, key_dtype=tf.int64), np.int64([1])),
        _outcome(tf, lambda: lookup.index_to_string_table_from_file(name), np.int64([0])),
        _outcome(tf, lambda: tf.lookup.StaticVocabularyTable(lookup.TextFileIdTableInitializer(name), 1), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_file(tf.constant("")), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_file("missing"), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_file("."), ["a"]),
    ]


def numbers_in_columns(tf, tmp):
    def table(text, dtype):
        initializer = tf.lookup.TextFileInitializer(_write(b"a," + text), tf.string, 0, dtype, 1, delimiter=",")
        return tf.lookup.StaticHashTable(initializer, -1)

    fields = [b"7", b" 7 ", b"+7", b"-7", b"1_0", b"0x10", b"1e2", b"1.5", b"", b"3000000000", b"inf", b"infinity", b"1e50", b"7,8", b",7"]
    return {
        repr((text, dtype.name)): _outcome(tf, lambda: table(text, dtype), ["a"])
        for text in fields for dtype in (tf.int32, tf.int64, tf.float32, tf.float64)
    }  # fmt: skip


def tensors_of_words(tf, tmp):
    lookup = tf.contrib.lookup

    def table(keys, values):
        keys, values = tf.placeholder_with_default(keys, None), tf.placeholder_with_default(values, None)
        return lookup.HashTable(lookup.KeyValueTensorInitializer(keys, values), -1)

    nothing = lambda: tf.constant([], tf.string)
    return [
        _outcome(tf, lambda: lookup.index_table_from_tensor(nothing()), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_tensor(nothing(), 2), ["a"]),
        _outcome(tf, lambda: lookup.index_table_from_tensor([]), ["a"]),
        _outcome(tf, lambda: lookup.index_to_string_table_from_tensor([]), np.int64([0])),
        _outcome(tf, lambda: lookup.index_table_from_tensor(["a", "b", "a"]), ["a"])[0],
        _outcome(tf, lambda: lookup.index_table_from_tensor(["", "a"]), ["a", ""]),
        _outcome(tf, lambda: lookup.index_table_from_tensor(["a", "b"], 3, default_value=0), ["a", "b", "c"]),
        _outcome(tf, lambda: table(["a", "a"], [1, 1]), ["a"]),
        _outcome(tf, lambda: table(["a", "b"], [1]), ["a"]),
        _outcome(tf, lambda: table("a", 1), ["a"]),
        _outcome(tf, lambda: table([["a", "b"]], [[1, 2]]), ["a"]),
    ]


def initialised_twice(tf, tmp):
    lookup, found = tf.contrib.lookup, []
    keys, name = tf.placeholder(tf.string, [None]), tf.placeholder(tf.string, [])
    from_tensor, from_file, words = lookup.index_table_from_tensor(keys), lookup.index_table_from_file(name), tf.constant(["a", "b"])
    for first, second in [("ab", "ab"), ("ab", "ba"), ("ab", "abc"), ("", "ab"), ("ab", "")]:
        with tf.Session() as sess:
            for letters in first, second:
                feed = {keys: list(letters), name: _write("\n".join(letters).encode())}
                for table in from_tensor, from_file:
                    found.append([first, second, raised(tf, lambda: sess.run(table.initializer, feed)), _state(tf, sess, table, words)])
    with tf.Session() as sess:
        sess.run(from_file.initializer, {name: _write(b"a")})
        found.append(raised(tf, lambda: sess.run(from_file.initializer, {name: "missing"})))
    return found
