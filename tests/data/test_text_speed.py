"""Strings and records cost no Python call for each, and elements computed together are what they would be alone."""

import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.ops.data import calling
from tests.data.test_speed import python_calls

Dataset = tf.data.Dataset
RANDOM = np.random.default_rng(0)
LINES = [b" ".join(b"%d" % k for k in RANDOM.integers(0, 30, n)) for n in RANDOM.integers(0, 9, 600)]


def vocabulary():
    return tf.contrib.lookup.index_table_from_tensor([b"%d" % k for k in range(20)], num_oov_buckets=3)


def numbers(line):
    return tf.train.Feature(int64_list={"value": list(map(int, line.split()))})


def example(line):
    features = {"x": numbers(line), "line": tf.train.Feature(bytes_list={"value": [line]})}
    steps = tf.train.FeatureList(feature=[numbers(b"1 " + word) for word in line.split()])
    message = tf.train.SequenceExample(context={"feature": features}, feature_lists={"feature_list": {"steps": steps}})
    return message.SerializeToString()


RECORDS = list(map(example, LINES))
FEATURES = {"x": tf.VarLenFeature(tf.int64), "line": tf.FixedLenFeature([], tf.string)}
STEPS = {"steps": tf.FixedLenSequenceFeature([2], tf.int64)}

OPS = {
    "hash": (LINES, lambda x: tf.string_to_hash_bucket_fast(x, 9)),
    "look up": (LINES, lambda x: vocabulary().lookup(x)),
    "unique": (LINES, lambda x: tf.unique(x).y),
    "split": (LINES, tf.string_split),
    "numbers": ([b"1.5e3"] * 600, tf.string_to_number),
    "csv": ([b'1,"a""b",'] * 600, lambda x: tf.decode_csv(x, [[0], [""], [0.5]])),
    "examples": (RECORDS, lambda x: tf.parse_example(x, FEATURES)),
    "sequences": (RECORDS, lambda x: tf.io.parse_sequence_example(x, FEATURES, STEPS)),
    "regex": (LINES, lambda x: (tf.regex_replace(x, r"(\d)1", r"\1"), tf.strings.regex_full_match(x, r".*\b2"))),
    "base64": (LINES, lambda x: tf.decode_base64(tf.encode_base64(x))),
    "as string": (LINES, lambda x: tf.as_string(tf.strings.length(x) / 3)),
    "unicode": (LINES, lambda x: tf.raw_ops.UnicodeDecodeWithOffsets(input=x, input_encoding="UTF-8")),
    "edits": (LINES, lambda x: tf.edit_distance(tf.string_split(x), tf.string_split(x[::-1]))),
}


@pytest.mark.parametrize("name", OPS)
def test_an_op_makes_as_many_python_calls_for_many_strings_as_for_few(session, name):
    (texts, apply), x = OPS[name], tf.placeholder(tf.string, [None])
    result = apply(x)
    session.run(tf.tables_initializer())
    session.run(result, {x: texts})
    few, many = (python_calls(lambda: session.run(result, {x: part})) for part in (texts[:20], texts))  # noqa: B023
    assert many < few + 20


def words(lines):
    return lines.map(lambda line: tf.string_split([line]).values)


def ids(lines):
    return words(lines).map(vocabulary().lookup)


def parsed(records):
    return records.map(lambda record: tf.parse_single_example(record, FEATURES))


def moved(x):
    padded, rows = tf.pad(x[::-1], [[1, tf.size(x) % 3]]), tf.stack([x, x * 2], 1)
    return (
        tf.concat([[7], padded[1:5]], 0),
        tf.reduce_max(rows, 1),
        tf.cumsum(x),
        tf.gather(rows, x % tf.size(x, out_type=tf.int64)),
    )


PIPELINES = {
    "moved": (LINES, lambda d: ids(d).filter(lambda x: tf.size(x) != 2).shuffle(9, seed=1).map(moved)),
    "some fail": (LINES, lambda d: words(d).map(lambda x: (tf.string_to_number(x[2]), tf.reshape(x, [-1, 2])))),
    "joined": (LINES, lambda d: words(d).map(lambda x: (tf.reduce_join(x), tf.string_split(x, "1").indices))),
    "sparse": (RECORDS, lambda d: parsed(d).map(lambda x: (x["line"], tf.sparse_tensor_to_dense(x["x"])))),
    "steps": (RECORDS, lambda d: d.map(lambda x: tf.parse_single_sequence_example(x, None, STEPS)[1]["steps"])),
    "damaged": ([*RECORDS[:9], b"\x0a\x7f", *RECORDS], lambda d: parsed(d).map(lambda x: x["x"].values)),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_elements_of_unequal_shape_have_the_values_and_errors_that_they_have_alone(monkeypatch, name):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", "1")
    texts, transform = PIPELINES[name]
    iterator = transform(Dataset.from_tensor_slices(texts[:60])).make_initializable_iterator()
    element, outcomes = iterator.get_next(), [[], []]
    for found, least in zip(outcomes, (calling._LEAST_SIBLINGS, 1000)):
        monkeypatch.setattr(calling, "_LEAST_SIBLINGS", least)
        with tf.Session() as session:
            session.run([tf.tables_initializer(), iterator.initializer])
            for _ in range(61):
                try:
                    found.append(repr(session.run(element)))
                except tf.errors.OpError as error:
                    found.append(error.message)
    assert outcomes[0] == outcomes[1]
    assert len(set(outcomes[0])) > 5


@pytest.mark.parametrize("name", ["lines", "records"])
def test_a_shuffled_file_is_parsed_and_padded_with_no_plan_run_for_each_element(session, tmp_path, name):
    path = str(tmp_path / name)
    if name == "lines":
        (tmp_path / name).write_bytes(b"\n".join(LINES))
        rows = ids(tf.data.TextLineDataset(path).shuffle(50))
    else:
        with tf.python_io.TFRecordWriter(path) as writer:
            for record in RECORDS:
                writer.write(record)
        records = Dataset.from_tensors(path).repeat(2).interleave(tf.data.TFRecordDataset, 2).shuffle(50)
        rows = records.map(lambda x: tf.sparse_tensor_to_dense(tf.parse_single_example(x, FEATURES)["x"]))
    iterator = rows.repeat().padded_batch(600, [None]).make_initializable_iterator()
    batch = iterator.get_next()
    session.run([tf.tables_initializer(), iterator.initializer])
    session.run(batch)
    assert python_calls(lambda: [session.run(batch) for _ in range(2)]) < 100 * 1200  # a plan's run takes hundreds


def in_pairs(lines):
    pairs = Dataset.zip((ids(lines), ids(lines.skip(1)))).shuffle(3000).filter(lambda a, b: tf.size(a) > 1)
    return pairs.apply(tf.data.experimental.bucket_by_sequence_length(lambda a, b: tf.size(b), [4], [1000, 1000]))


TEXT_PIPELINES = {
    "padded": lambda names: ids(tf.data.TextLineDataset(names).repeat()).padded_batch(1000, [None]),
    "bucketed": lambda names: in_pairs(tf.data.TextLineDataset(names).repeat()),
    "interleaved": lambda names: (
        Dataset.from_tensor_slices(names).repeat().interleave(tf.data.TextLineDataset, 2).shuffle(3000).batch(1000)
    ),
}


@pytest.mark.parametrize("name", TEXT_PIPELINES)
def test_a_pipeline_of_text_makes_its_python_calls_for_blocks_and_not_for_lines(session, tmp_path, monkeypatch, name):
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)
    (tmp_path / "lines").write_bytes(b"\n".join(LINES * 10))
    iterator = TEXT_PIPELINES[name]([str(tmp_path / "lines")] * 2).make_initializable_iterator()
    batch = iterator.get_next()
    session.run([tf.tables_initializer(), iterator.initializer])
    session.run(batch)
    assert python_calls(lambda: [session.run(batch) for _ in range(20)]) < 20 * 1000 * (12 if name == "bucketed" else 3)


def test_a_table_that_can_change_is_read_when_the_element_is_needed(session):
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, 0)
    iterator = words(Dataset.from_tensor_slices(["a", "a a"] * 9)).map(table.lookup).make_initializable_iterator()
    element = iterator.get_next()
    session.run(iterator.initializer)
    assert session.run(element).tolist() == [0]
    session.run(table.insert("a", 5))
    assert session.run(element).tolist() == [5, 5]


def test_a_parallel_map_of_strings_works_on_another_thread(session):
    def texts():
        threads.add(threading.current_thread())
        yield from ("1", "2")

    threads = set()
    numbers = Dataset.from_generator(texts, tf.string, []).map(tf.string_to_number, num_parallel_calls=2)
    assert session.run(numbers.batch(2).make_one_shot_iterator().get_next()).tolist() == [1, 2]
    assert threads and threading.current_thread() not in threads
