"""String ops, whole files and lookup tables."""

import numpy as np

from kit import elements, f32, i32, names, raised, run, run_raises, session, submodule


def texts(tf, value, shape="static"):
    """Strings that cannot be folded."""
    return tf.placeholder_with_default(value, np.shape(value) if shape == "static" else shape)


def write(name, data):
    with open(name, "wb") as f:
        f.write(data)
    return name


def with_tables(tf, fetches):
    with session(tf) as sess:
        sess.run(tf.tables_initializer())
        return sess.run(fetches)


def numbers_as_strings(tf, tmp):
    x, k = f32([1.5, -0.001234, 1e10, np.nan, -np.inf]), i32([[7, -42]])
    styles = [
        {},
        {"precision": 2},
        {"scientific": True},
        {"shortest": True},
        {"width": 12, "fill": "0", "precision": 1},
    ]
    return run(
        tf,
        [tf.as_string(x, **style) for style in styles]
        + [
            tf.as_string(k),
            tf.as_string(k, width=5),
            tf.as_string(k, width=5, fill="0"),
            tf.as_string([True, False]),
            tf.as_string(np.float64(0.1), precision=20),
            tf.strings.as_string(np.int64(2**62)),
        ],
    )


def joining(tf, tmp):
    x = texts(tf, [[["a", "b"], ["c", "d"]], [["e", "f"], ["g", ""]]])
    ys = [
        tf.reduce_join(x),
        tf.reduce_join(x, 0, separator="-"),
        tf.reduce_join(x, [0, 2]),
        tf.reduce_join(x, [-1, 0], True),
        tf.strings.reduce_join(x[:, :0], 1),
        tf.string_join([x, "z", x], "/"),
        tf.strings.join(["a", "b"]),
        x + "!",
    ]
    return [run(tf, ys + [tf.reduce_join(texts(tf, [["a", "b"], ["c", "d"]], None))]), [y.shape.as_list() for y in ys]]


def splitting_at_bytes(tf, tmp):
    x = texts(tf, ["a b  c", "", " x,y]z ", ",", "é"])
    ys = [
        tf.string_split(x),
        tf.string_split(x, ",] "),
        tf.string_split(x, delimiter=", ", skip_empty=False),
        tf.string_split(x, ""),
        tf.string_split(x[:0]),
    ]
    return [
        [tuple(v) for v in run(tf, ys)],
        names([ys[0].values]),
        ys[0].indices.shape.as_list(),
        raised(tf, lambda: tf.string_split("a b")),
    ]


def splitting_like_python(tf, tmp):
    x = texts(tf, [" a \t b<>c ", "", "<><>d<>"])
    ys = [
        tf.strings.split(x),
        tf.strings.split(x, "<>"),
        tf.strings.split(x, maxsplit=1),
        tf.strings.split(x, "<>", 1),
        tf.strings.split([["a b", "c"], ["", "d e f"]]),
    ]
    return [tuple(v) for v in run(tf, ys)]


def cutting_and_measuring(tf, tmp):
    x = texts(tf, [["Hello", " wörld\n"], ["abc", "\tÉa "]])
    return [
        run(
            tf,
            [
                tf.substr(x, 1, 3),
                tf.strings.substr(x, -2, 9),
                tf.strings.substr(x, 3, -1),
                tf.strings.substr(x, 1, 2, unit="UTF8_CHAR"),
                tf.substr(x, [0, 2], [1, 2]),
                tf.substr("abc", [0, 1], [2, 2]),
                tf.substr("abc", 1, 1),
                tf.string_strip(x),
                tf.strings.length(x),
                tf.strings.length(x, unit="UTF8_CHAR"),
                tf.strings.lower(x),
                tf.strings.upper(x),
                tf.strings.upper(x, "utf-8"),
            ],
        ),
        run_raises(tf, tf.substr(x, 4, 1), "out of range"),
    ]


def regular_expressions(tf, tmp):
    x = texts(tf, ["abc <br />ab1\n", "", "Él, 22 b!", "[b]"])
    rules = [
        ("b*", "-"),
        (r"(a)(b)", r"\2\1\\\0"),
        ("[[:punct:]]", " "),
        (r"\p{L}+", "w"),
        (r"[^\pL\d]", ""),
        (r"\w", "."),
        ("1$", "E"),
        (r"(?i)^A", ""),
        (r"\Q[b\E|\x{c9}", "?"),
        (r"[][]", "|"),
        (r"\P{Lu}", ""),
    ]
    return [
        run(
            tf,
            [tf.regex_replace(x, *rule) for rule in rules]
            + [
                tf.strings.regex_replace(x, tf.constant("b"), "X", replace_global=False),
                tf.strings.regex_full_match(x, ".*"),
                tf.strings.regex_full_match(x, tf.constant(r"\[.\]")),
            ],
        ),
        run_raises(tf, tf.regex_replace(x, "(", ""), "Invalid pattern"),
    ]


def formatting(tf, tmp):
    return run(
        tf,
        [
            tf.strings.format("{} and {}", (tf.range(10), tf.constant("s"))),
            tf.strings.format("<%>", tf.ones([2, 3]), "%", 1),
        ],
    )


def hashes_of_every_length(tf, tmp):
    data = np.random.RandomState(0).randint(0, 256, 300).astype(np.uint8).tobytes()
    x = tf.constant([data[:n] for n in list(range(20)) + [31, 32, 33, 47, 63, 64, 65, 127, 128, 129, 200, 300]])
    many = 2**63 - 1
    return run(
        tf,
        [
            tf.string_to_hash_bucket_fast(x, many),
            tf.string_to_hash_bucket(x, many),
            tf.string_to_hash_bucket_strong(x, many, [123, 2**62]),
            tf.strings.to_hash_bucket_fast([["a"]], 10),
        ],
    )


def crosses(tf, tmp):
    words = tf.SparseTensor([[0, 0], [1, 0], [1, 1]], ["a", "b", "c"], [3, 2])
    features = [tf.constant([["x", "y"], ["z", "w"], ["u", "v"]]), words, tf.constant([[1], [-2], [3]])]
    return [
        tuple(v)
        for v in run(
            tf,
            [tf.sparse.cross(features), tf.sparse.cross_hashed(features), tf.sparse.cross_hashed(features[:1], 100, 7)],
        )
    ]


def base64_both_ways(tf, tmp):
    x = texts(tf, [b"a", b"ab", b"abc", b"", b"\xfb\xff?"])
    codes = [tf.encode_base64(x), tf.io.encode_base64(x, pad=True)]
    return [
        run(tf, codes + [tf.decode_base64(code) for code in codes]),
        [run_raises(tf, tf.io.decode_base64(bad)) for bad in ("YQ=", "+/8", "Y")],
    ]


def whole_files(tf, tmp):
    content, read = tf.placeholder(tf.string), tf.read_file("d/e/b.txt")
    with tf.Session() as sess:
        missing = raised(tf, lambda: sess.run(read), "b.txt")
        seen = [
            (sess.run(tf.write_file("d/e/b.txt", content), {content: x}), sess.run(read)) for x in (b"\0one", b"two")
        ]
        write("d/e/a.txt", b"")
        return [missing, seen, sess.run([tf.matching_files("d/*/*.txt"), tf.io.matching_files(["d/e/b*", "d/x*"])])]


def static_tables(tf, tmp):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), -1)
    old = tf.contrib.lookup.HashTable(tf.contrib.lookup.KeyValueTensorInitializer([3, 4], ["x", "y"], tf.int64), "?")
    found = table.lookup(texts(tf, [["b", "z"], ["a", "a"]], [None, 2]))
    sparse = table.lookup(tf.string_split(["a z", "b"]))
    with tf.Session() as sess:
        early = [raised(tf, lambda: sess.run(found), "Table not initialized"), sess.run(table.size())]
        sess.run([table.initializer, old.init])
        return [
            early,
            sess.run([found, table.size(), old.lookup(tf.constant(4, tf.int64))]),
            tuple(sess.run(sparse)),
            [np.sort(x) for x in sess.run(table.export())],
            found.shape.as_list(),
            names([found, table, old.init]),
            raised(tf, lambda: table.lookup(tf.constant([1]))),
        ]


def a_key_with_two_values_is_refused(tf, tmp):
    tables = [
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "a"], v), 0) for v in ([1, 1], [1, 2])
    ]
    return [run_raises(tf, table.initializer) for table in tables]


def vocabularies_from_tensors(tf, tmp):
    lookup, words = tf.contrib.lookup, texts(tf, ["lake", "and", "emerson", "crimson"])
    vocabulary = ["emerson", "lake", "palmer"]
    hashers = [lookup.FastHashSpec, lookup.HasherSpec("legacy", None), lookup.StrongHashSpec([1, 2])]
    tables = [lookup.index_table_from_tensor(vocabulary, 50, hasher_spec=h) for h in hashers]
    tables += [
        lookup.index_table_from_tensor(mapping=vocabulary, default_value=9),
        lookup.IdTableWithHashBuckets(None, 7),
        tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(3)), 4),
    ]
    numbers = lookup.index_table_from_tensor([10, 20], 5, dtype=tf.int32)
    back = lookup.index_to_string_table_from_tensor(vocabulary)
    return with_tables(
        tf,
        [
            [(t.lookup(words), t.size()) for t in tables],
            numbers.lookup(tf.constant([20, 30, 31])),
            back.lookup(tf.constant([2, 5], tf.int64)),
            lookup.string_to_index(words, vocabulary),
        ],
    )


def vocabularies_from_files(tf, tmp):
    lookup_ops, words = submodule(tf, "python.ops.lookup_ops"), texts(tf, ["b", "c d", "q"])
    plain, columns = write("v.txt", b"a\r\nb\nc d"), write("c.txt", b"7,b,0.5\n9,q,-2\n")
    tables = [
        lookup_ops.index_table_from_file(plain),
        lookup_ops.index_table_from_file(plain, default_value=0),
        lookup_ops.index_table_from_file(plain, 3, vocab_size=2),
        lookup_ops.index_table_from_file(tf.constant(plain)),
        lookup_ops.index_table_from_file(columns, key_column_index=1, value_column_index=0, delimiter=","),
        lookup_ops.HashTable(tf.lookup.TextFileInitializer(columns, tf.string, 1, tf.float32, 2, delimiter=","), 0),
    ]
    back = lookup_ops.index_to_string_table_from_file(plain, default_value="<unk>")
    return with_tables(tf, [[t.lookup(words) for t in tables], back.lookup(tf.constant([[2, 3]], tf.int64))])


def bad_vocabulary_files(tf, tmp):
    def failure(content, **options):
        table = tf.contrib.lookup.index_table_from_file(
            content and write("v%d" % len(content), content) or "none", **options
        )
        return run_raises(tf, table.initializer)

    return [
        failure(None),
        failure(b"a\n\nb\n"),
        failure(b"a\na\n"),
        failure(b"a\n", vocab_size=2),
        failure(b"a\tx", key_column_index=0, value_column_index=1),
        failure(b"abcdef", key_column_index=1),
        raised(tf, lambda: failure(b"a", vocab_size=0)),
        raised(tf, lambda: failure(b"a", num_oov_buckets=-1)),
    ]


def mutable_tables(tf, tmp):
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
    rows = tf.contrib.lookup.MutableHashTable(tf.int64, tf.float32, [0.0, 9.0], name="rows")
    keys, ids = tf.constant(["a", "b", "c"]), tf.constant([[1], [5]], tf.int64)
    reads = [table.lookup(keys), table.size(), rows.lookup(ids)]
    changes = [
        table.insert(keys[:2], np.int64([1, 2])),
        table.insert(keys[1], tf.constant(7, tf.int64)),
        table.remove(keys[::2]),
        rows.insert(ids[1], [[1.0, 2.0]]),
    ]
    with tf.Session() as sess:
        return [
            [(sess.run(change), sess.run(reads)) for change in changes],
            sess.run(list(rows.export())),
            raised(tf, lambda: sess.run(rows.insert(ids[1], [1.0]))),
        ]


def mutable_tables_are_saved(tf, tmp):
    table, keys = tf.contrib.lookup.MutableHashTable(tf.string, tf.float32, -1, name="t"), tf.constant(["a", "b", "c"])
    tf.contrib.lookup.MutableHashTable(tf.string, tf.float32, -1, checkpoint=False)
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(table.insert(keys[:2], [1.0, 2.0]))
        saver.save(sess, "./model")
        sess.run(table.insert(keys[1:], [5.0, 6.0]))
        saver.restore(sess, "./model")
        return [sess.run(table.lookup(keys)), [name for name, _ in tf.train.list_variables("./model")]]


def tables_in_a_dataset(tf, tmp):
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"], 1)
    lines = tf.data.Dataset.from_tensor_slices(["a b", "c", "b b a"]).map(lambda line: tf.string_split([line]).values)
    iterator = lines.map(table.lookup).padded_batch(3, [None]).make_initializable_iterator()
    with tf.Session() as sess:
        sess.run([tf.tables_initializer(), iterator.initializer])
        return [
            sess.run(iterator.get_next()),
            elements(tf, lines.map(lambda words: tf.reduce_join(words, separator="+"))),
        ]
