"""What cannot be recorded from TensorFlow: random pipelines against plain lists, files, graph files and messages."""

import gzip
import random
import re

import numpy as np
import pytest
from google.protobuf import text_format

import graphjit as tf

Dataset = tf.data.Dataset


def elements(session, dataset):
    element, found = dataset.make_one_shot_iterator().get_next(), []
    while True:
        try:
            found.append(np.asarray(session.run(element)).tolist())
        except tf.errors.OutOfRangeError:
            return found


def random_pipeline(seed, source):
    choose = random.Random(seed)
    dataset = source(choose.randint(1, 30))
    for _ in range(choose.randint(1, 6)):
        a, b = choose.randint(1, 9), choose.randint(1, 3)
        dataset = choose.choice(
            [
                lambda d, a, b: d.repeat(b),
                lambda d, a, b: d.take(4 * a),
                lambda d, a, b: d.skip(b),
                lambda d, a, b: d.shard(b, a % b),
                lambda d, a, b: d.shuffle(a * b, a, b > 1),
                lambda d, a, b: d.map(lambda x: x + 1),
                lambda d, a, b: d.map(lambda x: x + tf.random_uniform([], 0, 9, tf.int64, seed=a)),
                lambda d, a, b: d.filter(lambda x: x % 3 > 0),
                lambda d, a, b: d.batch(a, b > 1).map(lambda x: tf.reduce_sum(x)),
                lambda d, a, b: d.batch(a).apply(tf.data.experimental.unbatch()),
                lambda d, a, b: d.concatenate(source(a)),
                lambda d, a, b: Dataset.zip((d, source(a).repeat())).map(tf.add),
                lambda d, a, b: d.cache(),
            ]
        )(dataset, a, b)
    return dataset.batch(choose.randint(1, 9))


@pytest.mark.parametrize("seed", range(25))
def test_rows_in_memory_come_out_as_they_do_one_by_one(session, seed):
    one_by_one = random_pipeline(seed, lambda n: Dataset.from_generator(lambda: range(n), tf.int64, []))
    assert elements(session, random_pipeline(seed, Dataset.range)) == elements(session, one_by_one)


def test_an_unseeded_shuffle_differs_between_passes(session):
    iterator = Dataset.range(50).shuffle(50).batch(50).make_initializable_iterator()
    batch = iterator.get_next()
    first, second = ((session.run(iterator.initializer), session.run(batch).tolist())[1] for _ in range(2))
    assert first != second and sorted(first) == sorted(second) == list(range(50))


def test_many_datasets_can_be_concatenated(session):
    dataset = Dataset.range(0)
    for k in range(1200):
        dataset = dataset.concatenate(Dataset.from_tensors(np.int64(k)))
    assert elements(session, dataset.batch(1200)) == [list(range(1200))]


def test_a_generator_may_refill_one_array(session):
    def refill(buffer=np.zeros(1)):  # noqa: B008
        for buffer[0] in range(3):  # noqa: B020
            yield buffer

    assert elements(session, Dataset.from_generator(refill, tf.float64).batch(3)) == [[[0], [1], [2]]]


def test_paths_of_any_kind(session, tmp_path, monkeypatch):
    path = tmp_path / "训练 数据.txt"
    path.write_text("一\n二\n", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for names in (path, [path], path.name, Dataset.list_files(tmp_path / "训*")):
        assert elements(session, tf.data.TextLineDataset(names).batch(2)) == [["一".encode(), "二".encode()]]


@pytest.mark.parametrize("reader", [tf.data.TextLineDataset, tf.data.TFRecordDataset])
@pytest.mark.parametrize("damage", [lambda packed: packed[:-12], lambda packed: b"not compressed"])
def test_a_damaged_file_is_named(session, tmp_path, reader, damage):
    with tf.python_io.TFRecordWriter(tmp_path / "plain") as writer:
        writer.write(b"some\nlines")
    (tmp_path / "broken.gz").write_bytes(damage(gzip.compress((tmp_path / "plain").read_bytes())))
    with pytest.raises(tf.errors.DataLossError, match="broken.gz"):
        elements(session, reader(tmp_path / "broken.gz", "GZIP"))


def test_an_error_in_a_function_shows_its_line_and_its_element(session):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)3 is not in \[0, 3\).*tf.gather\(\[1, 2, 3\], k\)"):
        elements(session, Dataset.range(5).map(lambda k: tf.gather([1, 2, 3], k)).batch(5))


def test_what_is_not_supported_says_so(session):
    with pytest.raises(tf.errors.UnimplementedError, match="without a file name"):
        elements(session, Dataset.from_tensors(tf.SparseTensor([[0]], [1], [2])).cache("cache"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="RangeDataset"):
        session.run(Dataset.range(2)._variant_tensor)


def test_a_saved_graph_holds_its_functions(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        dataset = Dataset.range(5).map(tf.square).filter(lambda x: x > 0).shuffle(2).batch(2)
        weight = tf.Variable(3, dtype=tf.int64)
        tf.multiply(weight, dataset.make_one_shot_iterator().get_next(name="next"), name="result")
        dataset.make_initializable_iterator()
        session.run(weight.initializer)
        tf.train.Saver().save(session, tmp_path / "model")
        tf.summary.FileWriter(tmp_path, session.graph).close()
    with tf.Session() as session:
        tf.train.import_meta_graph(tmp_path / "model.meta").restore(session, tmp_path / "model")
        assert session.run("result:0", {"next:0": [1, 2]}).tolist() == [3, 6]
        session.run("MakeIterator")
        assert sorted(x for _ in range(2) for x in session.run("result:0")) == [3, 12, 27, 48]


def test_ignore_errors_leaves_out_a_file_that_cannot_be_opened(session, tmp_path):
    (tmp_path / "text").write_text("a\n")
    lines = tf.data.TextLineDataset([tmp_path / "none", tmp_path / "text"]).prefetch(1)
    assert elements(session, lines.apply(tf.data.experimental.ignore_errors())) == [b"a"]


def test_a_function_that_tensorflow_has_named_after_a_lambda_is_imported():
    with tf.Graph().as_default() as graph:
        Dataset.range(3, 4).map(tf.square).make_one_shot_iterator().get_next(name="next")
    text = re.sub(r'name: "(Dataset_map\w*)"', r'name: "\1_<lambda>_9"', str(graph.as_graph_def()))
    assert "<lambda>" in text
    with tf.Session() as session:
        tf.import_graph_def(text_format.Parse(text, tf.GraphDef()), name="")
        assert session.run("next:0") == 9
