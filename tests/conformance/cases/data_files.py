"""CSV files, SQLite, batches of Examples, SequenceExamples, and serialized tensors."""

import gzip
import os
import sqlite3
import zlib

import numpy as np

from kit import arr, elements, fed, passes, raised, raised_at_start, run, run_raises, submodule


def _file(tmp, name, content):
    with open(os.path.join(tmp, name), "wb") as file:
        file.write(content)
    return os.path.join(tmp, name)


def _plain(value):
    """SparseTensorValues and ordered dictionaries as plain containers."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def _feature(tf, values):
    if values is None:
        return tf.train.Feature()
    kind = (
        "int64_list" if not values else {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
    )
    return tf.train.Feature(**{kind: {"value": values}})


def _example(tf, **features):
    return tf.train.Example(features={"feature": {k: _feature(tf, v) for k, v in features.items()}}).SerializeToString()


def _sequence(tf, context, **lists):
    steps = {key: tf.train.FeatureList(feature=[_feature(tf, x) for x in items]) for key, items in lists.items()}
    context = {key: _feature(tf, values) for key, values in context.items()}
    return tf.train.SequenceExample(
        context={"feature": context}, feature_lists={"feature_list": steps}
    ).SerializeToString()


def csv_records(tf, tmp):
    Csv = tf.data.experimental.CsvDataset
    text = b'n,x,s\r\n1,2.5,"a,b"\n,NA,"two\nlines ""quoted"""\r3,1e3,\n4, 5 ,""'
    plain, packed = _file(tmp, "a.csv", text), _file(tmp, "a.gz", gzip.compress(text))
    defaults = [[-1], [0.5], "none"]
    return [
        elements(tf, Csv([plain, plain], defaults, header=True, na_value="NA")),
        elements(tf, Csv(packed, ["", ""], "GZIP", select_cols=[0, 2])),
        elements(tf, Csv(_file(tmp, "b", b'"a;b"\n\n'), ["?", "?"], field_delim=";", use_quote_delim=False).take(1)),
    ]


def csv_errors(tf, tmp):
    Csv = tf.data.experimental.CsvDataset
    path = _file(tmp, "a.csv", b'1,a\n2\n3,a,b\nx,a\n,a\n\n4,a"b\n5,"a"b"\n6,ok\n7,"open\n8,a\n')
    return [
        passes(tf, Csv(path, [tf.int32, [""]])),
        elements(tf, Csv(path, [tf.int32, [""]]).apply(tf.data.experimental.ignore_errors())),
        raised(tf, lambda: elements(tf, Csv(_file(tmp, "empty", b""), [0], header=True)), "header"),
        raised(tf, lambda: elements(tf, Csv(path + "x", [0]))),
        [raised_at_start(tf, Csv(path, [0, 0], **x)) for x in ({"select_cols": [1, 0]}, {"field_delim": ",,"})],
    ]


def csv_batches(tf, tmp):
    make = tf.data.experimental.make_csv_dataset
    _file(tmp, "1.csv", b"id,big,x,word,none\n1,1,1,a,\n2,9999999999,2.5,7,\n3,,1e300,,\n")
    _file(tmp, "2.csv", b"id,big,x,word,none\n4,4,4,d,\n5,5,5,e,\n")
    pattern = os.path.join(tmp, "*.csv")
    chosen = {"select_columns": ["word", 0], "label_name": "id", "column_defaults": [tf.int64, ["?"]]}
    return _plain([
        elements(tf, make(pattern, 3, num_epochs=1, shuffle=False)),
        elements(tf, make(pattern, 4, shuffle_seed=3, **chosen).take(3)),
        elements(tf, make(pattern, 9, num_epochs=1, shuffle=False, num_parallel_reads=2, select_columns=[0])),
        raised(tf, lambda: make(pattern, 2, label_name="absent")),
        raised(tf, lambda: make(pattern + "x", 2)),
    ])  # fmt: skip


def rows_of_a_query(tf, tmp):
    path, Sql = os.path.join(tmp, "db"), tf.data.experimental.SqlDataset
    database = sqlite3.connect(path)
    database.executescript(
        "create table t(a, b, c); insert into t values (1, 'x', 0.5), (300, NULL, 2), (NULL, 7, '3');"
    )
    database.close()
    return [
        elements(tf, Sql("sqlite", path, "select a, b, c, a from t", (tf.int32, tf.string, tf.float64, tf.bool))),
        raised(tf, lambda: elements(tf, Sql("sqlite", path, "select a from t", (tf.int32, tf.int32)))),
        raised(tf, lambda: elements(tf, Sql("sqlite", path, "selec", (tf.int32,)))),
    ]


def batches_of_features(tf, tmp):
    E, path = tf.data.experimental, os.path.join(tmp, "records")
    records = [_example(tf, y=[k], ids=list(range(k)), at=[k % 3], v=[k / 2]) for k in range(5)]
    run(tf, E.TFRecordWriter(path).write(tf.data.Dataset.from_tensor_slices(records)))
    features = {
        "y": tf.FixedLenFeature([], tf.int64),
        "ids": tf.VarLenFeature(tf.int64),
        "absent": tf.FixedLenFeature([2], tf.string, ["a", "b"]),
        "z": tf.SparseFeature("at", "v", tf.float32, 3),
    }
    padded = {"ids": tf.FixedLenSequenceFeature([], tf.int64, True, -1)}
    return _plain([
        elements(tf, E.make_batched_features_dataset(path, 3, features, label_key="y", num_epochs=1, shuffle=False)),
        elements(tf, E.make_batched_features_dataset(path, 4, padded, shuffle_seed=2).take(2)),
        run(tf, tf.parse_example(records[1:3], features)),
        run(tf, tf.parse_single_example(records[2], features)),
        run(tf, tf.parse_single_example(records[2], features, example_names="named")),
        passes(tf, tf.data.Dataset.from_tensors([_example(tf, ids=[0.5])]).apply(E.parse_example_dataset(padded))),
    ])  # fmt: skip


def _sequence_features(tf):
    context = {"id": tf.FixedLenFeature([], tf.int64, -1), "tags": tf.VarLenFeature(tf.string)}
    lists = {
        "xy": tf.FixedLenSequenceFeature([2], tf.float32),
        "word": tf.FixedLenSequenceFeature([], tf.string, allow_missing=True),
        "ids": tf.VarLenFeature(tf.int64),
    }
    return context, lists


def sequence_examples(tf, tmp):
    records = [
        _sequence(
            tf, {"id": [7], "tags": [b"a", b"b"]}, xy=[[1.0, 2.0], [3.0, 4.0]], word=[[b"w"]], ids=[[1], [], [2, 3]]
        ),
        _sequence(tf, {}, xy=[]),
        _sequence(tf, {"tags": [b"c"]}, xy=[[5.0, 6.0]], ids=[None, [4]]),
    ]
    singles = [tf.parse_single_sequence_example(fed(tf, np.array(x, object)), *_sequence_features(tf)) for x in records]
    batch = tf.io.parse_sequence_example(records, *_sequence_features(tf))
    mapped = tf.data.Dataset.from_tensor_slices(records).map(
        lambda x: tf.parse_single_sequence_example(x, *_sequence_features(tf))[1]["xy"]
    )
    shapes = [x[1]["xy"].shape.as_list() for x in (singles[0], batch)]
    return _plain(run(tf, [singles, batch])), elements(tf, mapped.padded_batch(3, [None, 2])), shapes


def sequence_example_errors(tf, tmp):
    context, lists = _sequence_features(tf)
    records = [_sequence(tf, {}), _sequence(tf, {}, xy=[[1.0]]), _sequence(tf, {}, xy=[[1, 2]])]
    records += [_sequence(tf, {"id": [1.0]}, xy=[]), _sequence(tf, {}, xy=[], ids=[[1.0]])]
    return [
        [run_raises(tf, tf.parse_single_sequence_example(x, context, lists)) for x in records],
        [run_raises(tf, tf.io.parse_sequence_example([x], context, lists)) for x in records],
        raised(tf, lambda: tf.parse_single_sequence_example("")),
        raised(tf, lambda: tf.parse_single_sequence_example("", lists)),
    ]


def serialized_tensors(tf, tmp):
    values = [arr(2, 3), np.int64(5), np.array([b"a", b""], object), np.zeros((0, 2), bool), np.float16([1, 2])]
    texts = [tf.serialize_tensor(fed(tf, x)) for x in values]
    parsed = [tf.parse_tensor(text, tf.as_dtype(x.dtype)) for text, x in zip(texts, values)]
    listed = tf.parse_tensor(tf.make_tensor_proto(3, tf.int32, [2, 2]).SerializeToString(), tf.int32)
    wrong = [tf.parse_tensor(texts[0], tf.int32), tf.parse_tensor("bogus", tf.int32)]
    return run(tf, [texts, parsed, listed]), [run_raises(tf, x) for x in wrong]


def serialized_sparse_tensors(tf, tmp):
    ops = submodule(tf, "python.ops.sparse_ops")
    words = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], ["a", "b" * 200, ""], [3, 3])
    numbers = [tf.SparseTensor([[1]], [1.5], [2]), tf.SparseTensor([[0], [3]], [2.0, 3.0], [4])]
    many, each = tf.serialize_many_sparse(words), [tf.serialize_sparse(x) for x in numbers]
    handles = ops._add_many_sparse_to_tensors_map(words)
    results = [
        many,
        each,
        tf.deserialize_many_sparse(many, tf.string),
        tf.deserialize_many_sparse(each, tf.float32, 2),
        ops.deserialize_sparse(each[0], tf.float32),
        ops._take_many_sparse_from_tensors_map(handles.op, handles[::-1]),
    ]
    wrong = [tf.deserialize_many_sparse(each, tf.int32), ops._take_many_sparse_from_tensors_map(handles.op, [99])]
    return _plain(run(tf, results)), [run_raises(tf, x) for x in wrong]


def compressed_json_and_padded_strings(tf, tmp):
    text = '{"features": {"feature": {"a": {"int64List": {"value": [1, "2"]}}}}}'
    padded = tf.raw_ops.DecodePaddedRaw(input_bytes=["abc", "defghij"], fixed_length=4, out_type=tf.uint8)
    results = [
        tf.decode_compressed([zlib.compress(b"one"), zlib.compress(b"")], "ZLIB"),
        tf.decode_compressed(gzip.compress(b"two"), "GZIP"),
        tf.decode_compressed("three"),
        tf.parse_example(tf.decode_json_example([[text]])[0], {"a": tf.FixedLenFeature([2], tf.int64)}),
        padded,
    ]
    wrong = [tf.decode_compressed("not packed", "ZLIB"), tf.decode_json_example("{]")]
    return run(tf, results), [run_raises(tf, x) for x in wrong]


def unicode_text(tf, tmp):
    S, text = tf.strings, "a\u00e9\t\u4e2d\U0001f600".encode("utf-8")
    broken = fed(tf, np.array([text, b"x\xffy\xe4\xb8", b""], object))
    results = [S.unicode_transcode(broken, "UTF-8", x) for x in ("UTF-8", "UTF-16-BE", "UTF-32-BE")]
    results += [
        S.unicode_transcode(broken, "UTF-8", "UTF-8", "ignore", replace_control_characters=True),
        S.unicode_transcode(broken, "UTF-8", "UTF-8", replacement_char=ord("?"), replace_control_characters=True),
        S.unicode_transcode([b"\xff\xfea\x00", b"\x00a"], "UTF-16", "UTF-8"),
        S.unicode_transcode(b"\xe9", "ISO-8859-1", "UTF-8"),
        list(tf.raw_ops.UnicodeDecodeWithOffsets(input=broken, input_encoding="UTF-8")),
        S.unicode_decode(text, "UTF-8"),
        list(S.unicode_split_with_offsets(text, "UTF-8")),
        S.unicode_encode([[97, 0x4E2D], [0x110000, 98]], "UTF-8"),
        S.unicode_encode([97, 98], "UTF-16-BE"),
        S.bytes_split(text[:3]),
    ]
    wrong = [S.unicode_transcode(broken, "UTF-8", "UTF-8", "strict"), S.unicode_transcode("a", "no such", "UTF-8")]
    return run(tf, results), [run_raises(tf, x) for x in wrong]


def complex_numbers(tf, tmp):
    values, dense = (arr(*shape) + 1j * arr(*shape, seed=1) for shape in ((3,), (2, 2)))
    x, dense = tf.SparseTensor([[0, 0], [0, 1], [1, 1]], fed(tf, values.astype("c8")), [2, 2]), dense.astype("c8")
    # TensorFlow 1.14 does not conjugate for adjoint_a, and graphjit does.
    products = [tf.sparse_tensor_dense_matmul(x, fed(tf, dense), adjoint_b=flag) for flag in (False, True)]
    sums = [tf.sparse_add(x, x, 1.0).values, tf.sparse_add(x, tf.constant(dense)), tf.sparse_tensor_to_dense(x)]
    return run(tf, [products, sums, tf.as_string(x.values, precision=2), tf.decode_raw(dense.tobytes(), tf.complex64)])
