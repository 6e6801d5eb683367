"""Datasets that read files, and the ops that parse their records."""

import gzip
import os

import numpy as np

from kit import as_one_batch, elements, f32, fed, passes, raised, raised_at_start, run, run_raises, with_grads


def _parts(value):
    return [value.indices, value.values, value.dense_shape] if hasattr(value, "dense_shape") else value


def _write(name, content, opener=open):
    with opener(name, "wb") as file:
        file.write(content)
    return name


def _example(tf, **features):
    def feature(values):
        if values is None:
            return tf.train.Feature()
        if isinstance(values, np.ndarray):
            return tf.train.Feature(float_list=tf.train.FloatList(value=values))
        if values and isinstance(values[0], bytes):
            return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

    return tf.train.Example(
        features=tf.train.Features(feature={k: feature(v) for k, v in features.items()})
    ).SerializeToString()


def text_lines(tf, tmp):
    names = [_write("a.txt", b"one\r\n\ntw\ro\n\xe6\x96\x87\0"), _write("empty.txt", b""), _write("b.txt", b"x\ny\n")]
    T = tf.data.TextLineDataset
    return [
        as_one_batch(tf, T(names)),
        as_one_batch(tf, T(names, num_parallel_reads=3)),
        as_one_batch(tf, T(tf.data.Dataset.from_tensor_slices(names)).skip(3)),
        as_one_batch(tf, T(_write("c.gz", b"p\nq", gzip.open), "GZIP")),
        passes(tf, T("missing.txt"))[0][0],
        passes(tf, T("a.txt", "RAR"))[0][0],
    ]


def records_of_fixed_length(tf, tmp):
    F = tf.data.FixedLengthRecordDataset
    name = _write("r.bin", b"HH" + bytes(range(12)) + b"F")
    return [
        as_one_batch(tf, F([name, name], 4, 2, 1).map(lambda r: tf.decode_raw(r, tf.uint8))),
        as_one_batch(tf, F(name, 5)),
        passes(tf, F(name, 4))[0][0],
    ]


def files_by_pattern(tf, tmp):
    os.mkdir("in")
    for name in ("c.txt", "a.txt", "b.txt", "d.csv"):
        _write("in/" + name, b"")
    L = tf.data.Dataset.list_files
    return [
        as_one_batch(tf, L("in/*.txt", shuffle=False)),
        as_one_batch(tf, L(["in/*.txt", "in/d*"], seed=1).repeat(2)),
        raised_at_start(tf, L("in/*.png")),
    ]


def a_damaged_record_file(tf, tmp):
    with tf.python_io.TFRecordWriter("good") as writer:
        for record in (b"one", b"two", b"three"):
            writer.write(record)
    with open("good", "rb") as file:
        content = file.read()
    return [
        passes(tf, tf.data.TFRecordDataset([_write("bad", bad), "good"]))
        for bad in (content[:-3], content.replace(b"two", b"twp"))
    ]


def _examples(tf):
    return [
        _example(tf, n=[1], point=f32([1, 2]), tags=[b"a", b"b\0"], steps=[1, 2, 3, 4]),
        _example(tf, n=[-(2**40)], tags=None, steps=[]),
        _example(tf, n=[3], point=f32([5, 6]), tags=[b"c"], steps=[5, 6], other=[9]),
    ]


def _features(tf):
    return {
        "n": tf.FixedLenFeature([], tf.int64),
        "point": tf.FixedLenFeature([2, 1], tf.float32, [-1, -2]),
        "name": tf.FixedLenFeature((), tf.string, "none"),
        "tags": tf.VarLenFeature(tf.string),
        "steps": tf.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "weights": tf.FixedLenSequenceFeature([], tf.float32, True),
    }


def examples_one_and_many(tf, tmp):
    records, features = _examples(tf), _features(tf)
    parsed = [tf.parse_single_example(fed(tf, np.array(r, object)), features) for r in records]
    parsed += [tf.io.parse_example(fed(tf, np.array(batch, object), [None]), features) for batch in (records, [])]
    return [
        [{k: _parts(v) for k, v in values.items()} for values in run(tf, parsed)],
        [{k: str(v.shape) for k, v in x.items()} for x in parsed[2:4]],
    ]


def examples_that_do_not_fit(tf, tmp):
    F = tf.FixedLenFeature
    specs = [
        F([], tf.int64),
        F([], tf.int64, 5),
        F([], tf.float32, 1.0),
        tf.VarLenFeature(tf.float32),
        tf.FixedLenSequenceFeature([2], tf.int64, True),
    ]
    records = [_example(tf), _example(tf, a=None), _example(tf, a=[]), _example(tf, a=[1, 2, 3]), b"\x0f"]
    return (
        [
            [run_raises(tf, tf.parse_single_example(fed(tf, np.array(r, object)), {"a": s})) for s in specs]
            for r in records
        ]
        + [
            run_raises(
                tf,
                tf.parse_example(records[:1], {"label": specs[0]}, example_names=["first"]),
                "label",
                "first",
                "required",
            )
        ]
        + [
            raised(tf, lambda: tf.parse_example(records, features))
            for features in (
                {},
                {"a": 1},
                {"a": F([None], tf.int64)},
                {"a": F([2], tf.int64, [1, 2, 3])},
                {"a": tf.FixedLenSequenceFeature([], tf.int64)},
            )
        ]
    )


def examples_in_datasets(tf, tmp):
    d, features = tf.data.Dataset.from_tensor_slices(_examples(tf)), _features(tf)
    single = lambda keys: lambda r: tf.parse_single_example(r, {k: features[k] for k in keys})
    sparse = d.map(single(["n", "tags"]))
    datasets = [
        d.map(single(["n", "point", "name"])).shuffle(3, 1).batch(2),
        sparse,
        sparse.batch(2),
        d.batch(2).map(lambda r: tf.parse_example(r, features)),
        sparse.map(lambda e: {"t": tf.sparse.to_dense(e["tags"], "")}).padded_batch(3, {"t": [None]}),
        d.map(single(["steps"])),
        sparse.batch(3).apply(tf.data.experimental.unbatch()),
    ]
    return [[{k: _parts(v) for k, v in e.items()} for e in elements(tf, x)] for x in datasets] + [
        sparse.output_classes["tags"] is tf.SparseTensor,
        repr(sparse.batch(2)),
    ]


def sparse_tensors(tf, tmp):
    x = tf.SparseTensor([[0, 1], [2, 0]], [1.5, 2.5], [3, 2])
    p = tf.sparse_placeholder(tf.int32, [None, 3], name="p")
    dense = lambda indices, **options: tf.sparse_tensor_to_dense(
        tf.SparseTensor(fed(tf, np.int64(indices)), [1, 2], [3]), **options
    )
    values = fed(tf, f32([1, 2]))
    with tf.Session() as sess:
        given = [
            sess.run(tf.sparse_tensor_to_dense(p, -1), {p: value})
            for value in (tf.SparseTensorValue([[1, 2]], [7], [2, 3]), (np.zeros((0, 2)), [], [1, 3]))
        ]
        whole = x.eval()
    return [
        given,
        type(whole).__name__,
        _parts(whole),
        x.shape.as_list(),
        x.dtype.name,
        str(p),
        [_parts(e) for e in elements(tf, tf.data.Dataset.from_tensor_slices(x))],
        run(
            tf,
            [
                tf.sparse_to_dense([0, 2], [4], 5),
                tf.sparse_to_dense(1, [2], True, False),
                dense([[2], [0]], validate_indices=False),
            ],
        ),
        with_grads(tf, tf.sparse_to_dense([[0, 1], [1, 0]], [2, 2], values), [values]),
        [run_raises(tf, dense(i)) for i in ([[2], [0]], [[1], [1]], [[0], [3]], [[-1], [0]])],
        raised(tf, lambda: tf.SparseTensor([[0]], [1, 2], [3])),
    ]


def raw_bytes(tf, tmp):
    text = fed(tf, np.array([[bytes(range(8)), b"\0\0\x80\x3f\0\0\0\0"]], object))
    return [
        run(
            tf,
            [tf.decode_raw(text, d) for d in (tf.uint8, tf.int16, tf.int32, tf.int64, tf.float16)]
            + [
                tf.decode_raw(text, tf.uint16, little_endian=False),
                tf.io.decode_raw(["", ""], tf.int32),
                tf.decode_raw(bytes=b"\0\0\x80\x3f", out_type=tf.float32),
            ],
        ),
        str(tf.decode_raw(text, tf.uint8).shape),
        run_raises(tf, tf.decode_raw("abc", tf.int16)),
        run_raises(tf, tf.decode_raw(["a", "bc"], tf.uint8)),
    ]


def numbers_from_text(tf, tmp):
    texts = [
        " 1 ",
        "+1",
        "1_0",
        "0x1A",
        "",
        "1.0",
        "1e3",
        "2147483648",
        "-0",
        "-inf",
        "NaN",
        "Infinity",
        "1e50",
        ".5",
        "1f",
        "1 2",
    ]
    text = tf.placeholder(tf.string)
    with tf.Session() as sess:

        def outcome(x, value):
            return raised(tf, lambda: sess.run(x, {text: value})).replace("no error", "") or sess.run(x, {text: value})

        return [
            [outcome(x, value) for value in texts + [[["1", "2"]], []]]
            for x in [tf.strings.to_number(text, d) for d in (tf.float32, tf.float64, tf.int32, tf.int64)]
        ]


def csv_records(tf, tmp):
    texts = [
        '1,"a""b"',
        '1,a"b',
        '1,"a"b',
        '1,"a',
        "1,",
        ",",
        " 1, a",
        "",
        "1,a\n",
        '"1","a\n,b"',
        '1,""',
        "1,a,",
        "x,a",
        '"1",',
    ]
    text = tf.placeholder(tf.string)
    x = tf.decode_csv(text, [[7], ["d"]])
    with tf.Session() as sess:
        found = [
            raised(tf, lambda: sess.run(x, {text: t})).replace("no error", "") or sess.run(x, {text: t}) for t in texts
        ]
    lines = tf.data.Dataset.from_tensor_slices(["1.5,2,a", ",3,b", "2.5,,c", "4,5,"])
    return found + [
        run(
            tf,
            tf.io.decode_csv(
                [['1;?;"q;4'], ["2;3.5;r;5"]],
                [tf.constant([], tf.int64), np.float64(-1), ""],
                ";",
                False,
                na_value="?",
                select_cols=[0, 1, 2],
            ),
        ),
        passes(tf, lines.map(lambda line: tf.decode_csv(line, [[0.0], tf.constant([], tf.int32), ["?"]]))),
        raised(tf, lambda: tf.decode_csv("1,2", [[1], [2]], select_cols=[1, 0])),
        raised(tf, lambda: tf.decode_csv("1", [[1, 2]])),
    ]
