"""Summaries and event files, as TensorBoard and TensorFlow read them."""

import io
import json
import subprocess
import threading
import wave

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import graphjit as tf


def note(tag, value):
    return tf.Summary(value=[tf.Summary.Value(tag=tag, simple_value=value)])


def logged_steps(path):
    return [event.step for event in tf.train.summary_iterator(path) if event.HasField("summary")]


@pytest.fixture
def training_log(session, tmp_path):
    """The folder in which five steps of fitting a line were logged, and the losses."""
    x = tf.placeholder(tf.float32, [None], name="x")
    slope = tf.Variable(0.0, name="slope")
    guess = tf.multiply(x, slope) + 1
    loss = tf.reduce_mean(tf.square(2 * x + 1 - guess))
    tf.summary.histogram("guess", guess)
    tf.summary.scalar("loss", loss)
    train = tf.train.GradientDescentOptimizer(0.05).minimize(loss)
    session.run(tf.global_variables_initializer())
    merged, folder, losses = tf.summary.merge_all(), tmp_path / "训练 logs", []
    writer = tf.summary.FileWriter(folder, session.graph)
    for step in range(5):
        summary, value, _ = session.run([merged, loss, train], {x: [1, 2, 3]})
        writer.add_summary(summary, step)
        losses.append(float(value))
    return folder, losses


def test_tensorboard_reads_scalars_histograms_and_the_graph(training_log, session):
    folder, losses = training_log
    board = EventAccumulator(str(folder), size_guidance={"histograms": 0}).Reload()
    assert [(event.step, event.value) for event in board.Scalars("loss")] == list(enumerate(losses))
    first, *_, last = (event.histogram_value for event in board.Histograms("guess"))
    assert (first.min, first.max, first.num, first.sum) == (1, 1, 3, 3)
    assert sum(last.bucket) == 3 and 6.5 < last.max < 7
    nodes = board.Graph().node
    assert [(n.name, n.op) for n in nodes] == [(op.name, op.type) for op in session.graph.get_operations()]
    assert [dim.size for dim in nodes[0].attr["_output_shapes"].list.shape[0].dim] == [-1]
    assert "summaries" in board.MetaGraph().collection_def


def test_tensorflow_reads_the_events(training_log, tf1_python):
    folder, losses = training_log
    program = (
        "import json, sys, tensorflow as tf; events = list(tf.train.summary_iterator(sys.argv[1]));"
        "tf.import_graph_def(tf.GraphDef.FromString(events[1].graph_def));"
        "print(json.dumps([v.simple_value for e in events for v in e.summary.value if v.tag == 'loss']))"
    )
    done = subprocess.run([tf1_python, "-c", program, next(folder.iterdir())], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == losses


def test_a_merge_of_many_summaries_is_one_host_call(session):
    x = tf.placeholder(tf.float32, [None])
    parts = [
        tf.summary.scalar("sum", tf.reduce_sum(x)),
        tf.summary.histogram("all", x),
        tf.summary.histogram("twice", 2 * x),
    ]
    merged = tf.summary.merge_all()
    assert session.explain(merged).host_ops == [merged.op.name]
    for size in (3, 0, 7):
        whole, *pieces = session.run([merged, *parts], {x: np.arange(size)})
        assert whole == b"".join(pieces)
    assert session.stats.plans == 1


def test_a_failed_histogram_names_its_op_and_changes_no_variable(session):
    weights = tf.Variable([1.0, np.nan])
    tf.summary.histogram("weights_seen", weights)
    step = [tf.summary.merge_all(), weights.assign_add([1.0, 1.0]).op]
    session.run(weights.initializer)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Nan in summary histogram") as caught:
        session.run(step)
    assert caught.value.op.name == "weights_seen"
    assert weights.eval()[0] == 1


def test_a_histogram_counts_each_value_below_its_limit(session):
    values = np.random.default_rng(0).standard_cauchy(5000)
    values[:2] = np.finfo(np.float64).min, np.finfo(np.float64).max
    histogram = tf.Summary.FromString(tf.summary.histogram("h", tf.constant(values)).eval()).value[0].histo
    below = [(values < limit).sum() for limit in histogram.bucket_limit[:-1]]
    assert np.cumsum(histogram.bucket).tolist() == [*below, 5000]


def test_images_and_sounds_are_files_that_other_programs_open(session):
    pixels = np.random.default_rng(0).integers(256, size=(1, 5, 7, 3), dtype=np.uint8)
    merged = tf.summary.merge([tf.summary.image("i", tf.constant(pixels)), tf.summary.audio("a", [[0, 0.5, -1]], 8000)])
    image, sound = tf.Summary.FromString(merged.eval()).value
    np.testing.assert_array_equal(Image.open(io.BytesIO(image.image.encoded_image_string)), pixels[0])
    with wave.open(io.BytesIO(sound.audio.encoded_audio_string)) as file:
        assert file.getframerate() == 8000
        assert np.frombuffer(file.readframes(9), "<i2").tolist() == [0, 16384, -32768]


def test_writers_in_one_folder_keep_their_own_files_in_order(tmp_path):
    writers = [tf.summary.FileWriter(tmp_path) for _ in range(3)]
    for step, writer in enumerate(writers):
        writer.add_summary(note("n", 1), step)
    assert [logged_steps(path) for path in sorted(tmp_path.iterdir())] == [[0], [1], [2]]


def test_a_closed_writer_warns_until_it_is_reopened(tmp_path):
    with tf.summary.FileWriter(tmp_path) as writer:
        writer.add_summary(note("n", 1), 1)
    with pytest.warns(UserWarning, match="closed"):
        writer.add_summary(note("n", 1), 2)
    writer.reopen()
    writer.add_summary(note("n", 1), 3)
    assert [logged_steps(path) for path in sorted(tmp_path.iterdir())] == [[1], [3]]


def test_threads_share_a_writer(tmp_path):
    def log(start):
        for step in range(start, 800, 4):
            writer.add_summary(note("n", step), step)

    writer = tf.summary.FileWriter(tmp_path)
    threads = [threading.Thread(target=log, args=(start,)) for start in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(logged_steps(next(tmp_path.iterdir()))) == list(range(800))


def test_the_cache_holds_one_writer_for_a_folder(tmp_path):
    cache = tf.summary.FileWriterCache
    writer = cache.get(tmp_path)
    assert cache.get(str(tmp_path)) is writer
    cache.clear()
    assert cache.get(tmp_path) is not writer
    cache.clear()


def test_mistakes_with_event_files_are_clear_errors(tmp_path):
    with pytest.raises(TypeError, match="Summary"):
        tf.summary.FileWriter(tmp_path / "logs").add_summary(tf.summary.scalar("not run", 1))
    with tf.io.TFRecordWriter(tmp_path / "other") as writer:
        writer.write(b"\xff")
    with pytest.raises(tf.errors.DataLossError, match="other"):
        list(tf.train.summary_iterator(tmp_path / "other"))
    with pytest.raises(tf.OpError, match="other"):
        tf.summary.FileWriter(tmp_path / "other")
