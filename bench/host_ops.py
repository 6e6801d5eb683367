"""Times the ops that work on strings, boxes and records, and the input pipelines made of them.

    python -m graphjit.bench.host_ops [--peer PYTHON] [CASE ...]

It prints each case's processor time in milliseconds, beside that of TensorFlow 1.14 if a Python that has it is given.
That Python runs this file as a script, so the file keeps to Python 3.7.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import ssl  # noqa: F401  (conda's TensorFlow 1.14 needs it imported first)
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Feed = Callable[[Any], Any]  # gives a placeholder that is fed with the value
    Build = Callable[[Any, Feed], Any]  # takes the `tf` module, and gives the fetches

CASES: dict[str, Build] = {}
RANDOM = np.random.RandomState(0)


def case(build: Build) -> Build:
    CASES[build.__name__] = build
    return build


def _words(count: int = 100000) -> np.ndarray:
    return np.array([b"user_%d" % k for k in RANDOM.permutation(count)], object)


def _lines(count: int, longest: int = 50) -> np.ndarray:
    lengths = RANDOM.randint(1, longest, count)
    return np.array([b" ".join(b"user_%d" % k for k in RANDOM.randint(0, 11000, n)) for n in lengths], object)


def _boxes(count: int) -> np.ndarray:
    corners = RANDOM.rand(count, 2) * 0.8
    return np.hstack([corners, corners + RANDOM.rand(count, 2) * 0.15 + 0.05]).astype("f")


def _floats(*shape: int) -> np.ndarray:
    return RANDOM.rand(*shape).astype("f")


def _sparse(tf: Any, feed: Feed, rows: np.ndarray) -> Any:
    return tf.SparseTensor(feed(np.argwhere(np.ones(rows.shape))), feed(rows.ravel()), np.array(rows.shape, np.int64))


def _feature(tf: Any, values: Any) -> Any:
    kind = (
        "bytes_list" if isinstance(values[0], bytes) else "int64_list" if isinstance(values[0], int) else "float_list"
    )
    return tf.train.Feature(**{kind: {"value": values}})


def _examples(tf: Any, count: int, make: Callable[[], dict[str, Any]]) -> np.ndarray:
    features = ({key: _feature(tf, values) for key, values in make().items()} for _ in range(count))
    return np.array([tf.train.Example(features={"feature": x}).SerializeToString() for x in features], object)


def _records(tf: Any, records: np.ndarray) -> Any:
    with tf.python_io.TFRecordWriter("records") as writer:
        for record in records:
            writer.write(record)
    return tf.data.TFRecordDataset("records").repeat()


def _text_file(lines: Sequence[bytes]) -> str:
    with open("lines", "wb") as file:
        file.write(b"\n".join(lines) + b"\n")
    return "lines"


def _next(dataset: Any) -> Any:
    return dataset.make_one_shot_iterator().get_next()


def _next_with_tables(tf: Any, dataset: Any) -> Any:
    iterator = dataset.make_initializable_iterator()
    tf.add_to_collection("starters", iterator.initializer)
    return iterator.get_next()


def _vocabulary(tf: Any) -> Any:
    return tf.contrib.lookup.index_table_from_tensor(list(_words(10000)), num_oov_buckets=1)


@case
def suppress_6000_boxes(tf: Any, feed: Feed) -> Any:
    return tf.image.non_max_suppression(feed(_boxes(6000)), feed(_floats(6000)), 2000, 0.7)


@case
def suppress_combined(tf: Any, feed: Feed) -> Any:
    boxes = feed(_boxes(1917)[None, :, None])
    return tf.image.combined_non_max_suppression(boxes, feed(_floats(1, 1917, 90) ** 8), 100, 100, 0.6, 0.05)


@case
def detector_post_processing(tf: Any, feed: Feed) -> Any:
    boxes, scores, found = feed(_boxes(1917)), feed(_floats(1917, 20) ** 8), []
    for kind in range(20):
        likely = scores[:, kind] > 0.05
        own_boxes, own_scores = tf.boolean_mask(boxes, likely), tf.boolean_mask(scores[:, kind], likely)
        kept = tf.image.non_max_suppression(own_boxes, own_scores, 100, 0.6)
        found.append((tf.gather(own_boxes, kept), tf.gather(own_scores, kept)))
    all_boxes, all_scores = (tf.concat(list(parts), 0) for parts in zip(*found))
    best = tf.nn.top_k(all_scores, 100)
    return best.values, tf.gather(all_boxes, best.indices)


@case
def hash_strings(tf: Any, feed: Feed) -> Any:
    words = feed(_words())
    return tf.string_to_hash_bucket_fast(words, 1000), tf.string_to_hash_bucket_strong(words, 1000, [1, 2])


@case
def look_up_strings(tf: Any, feed: Feed) -> Any:
    return tf.contrib.lookup.index_table_from_tensor(list(_words())).lookup(feed(_words()))


@case
def look_up_integers(tf: Any, feed: Feed) -> Any:
    keys = RANDOM.randint(0, 2**40, 100000, np.int64)
    table = tf.contrib.lookup.HashTable(tf.contrib.lookup.KeyValueTensorInitializer(keys, keys + 1), -1)
    return table.lookup(feed(RANDOM.permutation(keys)))


@case
def insert_and_look_up(tf: Any, feed: Feed) -> Any:
    table, keys = (
        tf.contrib.lookup.MutableHashTable(tf.int64, tf.int64, -1),
        feed(RANDOM.randint(0, 2**40, 20000, "i8")),
    )
    with tf.control_dependencies([table.insert(keys, keys)]):
        return table.lookup(keys)


@case
def unique_million(tf: Any, feed: Feed) -> Any:
    return tf.unique(feed(RANDOM.randint(0, 10**5, 10**6)))


@case
def unique_strings(tf: Any, feed: Feed) -> Any:
    return tf.unique(feed(np.tile(_words(20000), 5)))


@case
def argsort_million(tf: Any, feed: Feed) -> Any:
    return tf.argsort(feed(_floats(10**6)))


@case
def sort_rows(tf: Any, feed: Feed) -> Any:
    return tf.sort(feed(_floats(1000, 100)))


@case
def top_k_of_rows(tf: Any, feed: Feed) -> Any:
    scores = feed(_floats(64, 30000))
    return tf.nn.top_k(scores, 10), tf.nn.top_k(scores, 40, sorted=False)


@case
def parse_examples(tf: Any, feed: Feed) -> Any:
    names = [f"f{k}" for k in range(40)]
    records = _examples(tf, 512, lambda: {name: [int(RANDOM.randint(9999))] for name in names})
    return tf.parse_example(feed(records), {name: tf.FixedLenFeature([], tf.int64) for name in names})


@case
def parse_sparse_examples(tf: Any, feed: Feed) -> Any:
    records = _examples(tf, 512, lambda: {"x": _floats(RANDOM.randint(1, 99)).tolist(), "y": _lines(1, 9)[0].split()})
    return tf.parse_example(feed(records), {"x": tf.VarLenFeature(tf.float32), "y": tf.VarLenFeature(tf.string)})


@case
def parse_one_example(tf: Any, feed: Feed) -> Any:
    records = _examples(tf, 1, lambda: {"image": [bytes(3072)], "label": [3]})
    features = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    return tf.parse_single_example(feed(records.reshape(())), features)


@case
def decode_csv(tf: Any, feed: Feed) -> Any:
    lines = [b",".join([b"%.4f" % x for x in row] + [b"word", b"12"]) for row in _floats(512, 38)]
    return tf.decode_csv(feed(np.array(lines, object)), [[0.0]] * 38 + [[""], [0]])


@case
def split_strings(tf: Any, feed: Feed) -> Any:
    return tf.string_split(feed(_lines(2000)))


@case
def strings_to_numbers(tf: Any, feed: Feed) -> Any:
    return tf.string_to_number(feed(np.array([b"%r" % x for x in RANDOM.randn(100000).tolist()], object)))


@case
def cross_features(tf: Any, feed: Feed) -> Any:
    return tf.sparse.cross_hashed([feed(_words(4096).reshape(1024, 4)) for _ in range(2)], 10000)


@case
def ctc_loss(tf: Any, feed: Feed) -> Any:
    logits, labels = feed(_floats(200, 32, 29)), _sparse(tf, feed, RANDOM.randint(0, 28, (32, 40), np.int32))
    return tf.gradients(tf.nn.ctc_loss(labels, logits, [200] * 32), logits)


@case
def ctc_greedy(tf: Any, feed: Feed) -> Any:
    return tf.nn.ctc_greedy_decoder(feed(_floats(200, 32, 29)), [200] * 32)


@case
def ctc_beam_search(tf: Any, feed: Feed) -> Any:
    return tf.nn.ctc_beam_search_decoder(feed(_floats(100, 4, 29) * 8), [100] * 4, beam_width=100)


@case
def edit_distance(tf: Any, feed: Feed) -> Any:
    return tf.edit_distance(*[_sparse(tf, feed, RANDOM.randint(0, 28, (64, 100))) for _ in range(2)])


@case
def read_records(tf: Any, feed: Feed) -> Any:
    return _next(_records(tf, _lines(5000)).batch(512))


@case
def read_lines(tf: Any, feed: Feed) -> Any:
    return _next(tf.data.TextLineDataset(_text_file(list(_lines(5000)))).repeat().batch(512))


@case
def read_csv(tf: Any, feed: Feed) -> Any:
    name = _text_file([b",".join(b"%.4f" % x for x in row) for row in _floats(5000, 20)])
    return _next(tf.data.experimental.CsvDataset(name, [tf.float32] * 20).repeat().batch(512))


@case
def images_from_records(tf: Any, feed: Feed) -> Any:
    def prepare(record: Any) -> Any:
        parsed = tf.parse_single_example(record, {"image": tf.FixedLenFeature([], tf.string)})
        image = tf.cast(tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [32, 32, 3]), tf.float32)
        return tf.image.per_image_standardization(tf.image.random_flip_left_right(tf.random_crop(image, [24, 24, 3])))

    return _next(_records(tf, _examples(tf, 2000, lambda: {"image": [RANDOM.bytes(3072)]})).map(prepare).batch(128))


@case
def jpegs_from_records(tf: Any, feed: Feed) -> Any:
    def prepare(record: Any) -> Any:
        data = tf.parse_single_example(record, {"image": tf.FixedLenFeature([], tf.string)})["image"]
        whole = tf.constant([[[0.0, 0, 1, 1]]])
        begin, size, _ = tf.image.sample_distorted_bounding_box(tf.image.extract_jpeg_shape(data), whole)
        image = tf.image.decode_and_crop_jpeg(data, tf.concat([begin[:2], size[:2]], 0), 3)
        return tf.image.resize_images(tf.image.random_flip_left_right(image), [224, 224])

    picture = tf.image.resize_images(tf.random_uniform([40, 50, 3], 0, 255), [375, 500])
    jpeg = tf.image.encode_jpeg(tf.cast(picture, tf.uint8), quality=90)
    records = _records(tf, _examples(tf, 64, lambda: {"image": [jpeg.eval()]}))
    return _next(records.map(prepare, os.cpu_count()).batch(16))


@case
def shuffled_examples(tf: Any, feed: Feed) -> Any:
    features = {name: tf.FixedLenFeature([128], tf.int64) for name in ("ids", "mask", "segments")}
    _records(tf, _examples(tf, 2000, lambda: {name: RANDOM.randint(0, 30000, 128).tolist() for name in features}))
    records = tf.data.Dataset.from_tensors("records").repeat().interleave(tf.data.TFRecordDataset, 4).shuffle(100)
    return _next(records.map(lambda record: tf.parse_single_example(record, features)).batch(32))


@case
def padded_examples(tf: Any, feed: Feed) -> Any:
    def tokens(record: Any) -> Any:
        return tf.sparse_tensor_to_dense(tf.parse_single_example(record, {"x": tf.VarLenFeature(tf.int64)})["x"])

    records = _examples(tf, 2000, lambda: {"x": RANDOM.randint(0, 9999, RANDOM.randint(5, 60)).tolist()})
    return _next(_records(tf, records).map(tokens).padded_batch(64, [None]))


@case
def padded_sequence_examples(tf: Any, feed: Feed) -> Any:
    def steps(record: Any) -> Any:
        return tf.parse_single_sequence_example(record, None, {"x": tf.FixedLenSequenceFeature([13], tf.float32)})[1]

    lists = [[_feature(tf, row) for row in _floats(RANDOM.randint(5, 60), 13).tolist()] for _ in range(500)]
    maps = [{"feature_list": {"x": tf.train.FeatureList(feature=x)}} for x in lists]
    messages = [tf.train.SequenceExample(feature_lists=x) for x in maps]
    records = _records(tf, np.array([message.SerializeToString() for message in messages], object))
    return _next(records.map(steps).padded_batch(64, {"x": [None, 13]}))


@case
def padded_lines(tf: Any, feed: Feed) -> Any:
    table, lines = _vocabulary(tf), tf.data.TextLineDataset(_text_file(list(_lines(5000)))).repeat()
    return _next_with_tables(
        tf, lines.map(lambda x: table.lookup(tf.string_split([x]).values)).padded_batch(64, [None])
    )


@case
def padded_documents(tf: Any, feed: Feed) -> Any:
    table, lines = _vocabulary(tf), tf.data.TextLineDataset(_text_file(list(_lines(500, 2000)))).repeat().shuffle(100)
    return _next_with_tables(tf, lines.map(lambda x: table.lookup(tf.string_split([x]).values)).padded_batch(8, [None]))


@case
def batched_sparse_examples(tf: Any, feed: Feed) -> Any:
    records = _records(tf, _examples(tf, 2000, lambda: {"x": RANDOM.randint(0, 9999, RANDOM.randint(5, 60)).tolist()}))
    return _next(records.map(lambda x: tf.parse_single_example(x, {"x": tf.VarLenFeature(tf.int64)})).batch(64))


@case
def translation_pairs(tf: Any, feed: Feed) -> Any:
    table, lines = _vocabulary(tf), tf.data.TextLineDataset(_text_file(list(_lines(5000)))).repeat()
    pairs = tf.data.Dataset.zip((lines, lines.skip(1))).shuffle(1000)
    pairs = pairs.map(lambda a, b: (tf.string_split([a]).values, tf.string_split([b]).values), 2).prefetch(1000)
    pairs = pairs.filter(lambda a, b: tf.size(a) > 1).map(lambda a, b: (table.lookup(a[:40]), table.lookup(b[:40])))
    pairs = pairs.map(lambda a, b: (a, tf.concat([[1], b], 0), tf.size(a)))
    bucketed = tf.data.experimental.bucket_by_sequence_length(lambda a, b, size: size, [10, 20, 30], [64] * 4)
    return _next_with_tables(tf, pairs.apply(bucketed))


_ON_WORDS: dict[str, Callable[[Any, Any], Any]] = {
    "string_join": lambda tf, x: tf.string_join([x, x], " "),
    "reduce_join": lambda tf, x: tf.reduce_join(tf.reshape(x, [-1, 20]), 1, separator=" "),
    "substr": lambda tf, x: tf.substr(x, 2, 4),
    "string_length": lambda tf, x: tf.strings.length(x),
    "string_strip": lambda tf, x: tf.string_strip(x),
    "string_lower": lambda tf, x: tf.strings.lower(x),
    "regex_replace": lambda tf, x: tf.regex_replace(x, "[0-4]+", "#"),
    "regex_full_match": lambda tf, x: tf.strings.regex_full_match(x, r".*_1\d+"),
    "regex_groups": lambda tf, x: tf.regex_replace(x, r"([a-z]+)_(\d)", r"\2 \1"),
    "encode_base64": lambda tf, x: tf.encode_base64(x),
    "decode_base64": lambda tf, x: tf.decode_base64(tf.encode_base64(x)),
    "unicode_transcode": lambda tf, x: tf.strings.unicode_transcode(x, "UTF-8", "UTF-16-BE"),
    "unicode_decode": lambda tf, x: tf.raw_ops.UnicodeDecode(input=x, input_encoding="UTF-8"),
    "equal_strings": lambda tf, x: tf.equal(x, "user_7"),
    "cross_as_text": lambda tf, x: tf.sparse.cross([tf.reshape(x, [-1, 2])] * 2),
}


def _on_words(apply: Callable[[Any, Any], Any]) -> Build:
    return lambda tf, feed: apply(tf, feed(_words(20000)))


CASES.update({name: _on_words(apply) for name, apply in _ON_WORDS.items()})


@case
def as_string(tf: Any, feed: Feed) -> Any:
    return tf.as_string(feed(RANDOM.randint(0, 10**6, 20000))), tf.as_string(feed(_floats(20000)))


@case
def regex_sentences(tf: Any, feed: Feed) -> Any:
    spaced = tf.regex_replace(feed(_lines(2000)), r"([?.!,_])", r" \1 ")
    return tf.regex_replace(tf.regex_replace(spaced, r"[^a-zA-Z0-9?.!,]+", " "), r"^\s+|\s+$", "")


@case
def set_intersection(tf: Any, feed: Feed) -> Any:
    return tf.sets.intersection(*[feed(RANDOM.randint(0, 50, (1000, 10))) for _ in range(2)])


@case
def add_sparse(tf: Any, feed: Feed) -> Any:
    return tf.sparse_add(_sparse(tf, feed, _floats(200, 100)), _sparse(tf, feed, _floats(200, 100)))


@case
def serialize_sparse_rows(tf: Any, feed: Feed) -> Any:
    return tf.deserialize_many_sparse(tf.serialize_many_sparse(_sparse(tf, feed, _floats(256, 20))), tf.float32)


@case
def shuffle_rows(tf: Any, feed: Feed) -> Any:
    return tf.random_shuffle(feed(_floats(20000)))


@case
def draw_boxes(tf: Any, feed: Feed) -> Any:
    return tf.image.draw_bounding_boxes(feed(_floats(1, 300, 300, 3)), feed(_boxes(100)[None]))


@case
def sample_crop(tf: Any, feed: Feed) -> Any:
    return tf.image.sample_distorted_bounding_box(feed(np.array([375, 500, 3], np.int32)), feed(_boxes(3)[None]))


@case
def read_records_by_queue(tf: Any, feed: Feed) -> Any:
    _records(tf, _lines(5000))
    names = tf.FIFOQueue(10000, tf.string, [()])
    tf.add_to_collection("starters", names.enqueue_many([["records"] * 10000]))
    return tf.TFRecordReader().read_up_to(names, 512)


def measure(tf: Any, name: str, seconds: float) -> float:
    """Milliseconds of processor time for one run, on all threads."""
    feeds: dict[Any, np.ndarray] = {}

    def feed(value: np.ndarray) -> Any:
        dtype = tf.string if value.dtype == object else value.dtype
        placeholder = tf.placeholder(dtype, [None, *value.shape[1:]][: value.ndim])
        feeds[placeholder] = value
        return placeholder

    RANDOM.seed(0)
    with tf.Graph().as_default(), tf.Session() as session:
        fetches = CASES[name](tf, feed)
        session.run(tf.tables_initializer())
        session.run(tf.get_collection("starters"))
        for _ in range(20 if tf.get_collection("starters") or not feeds else 2):
            session.run(fetches, feeds)
        runs, start = 0, time.process_time()
        while time.process_time() - start < seconds:
            session.run(fetches, feeds)
            runs += 1
        return (time.process_time() - start) / runs * 1e3


def _measure_all(tf: Any, names: list[str], seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.callback(os.chdir, os.getcwd())
        os.chdir(folder)
        return {name: measure(tf, name, seconds) for name in names}


def _times(peer: str, names: list[str], seconds: float) -> tuple[dict[str, float], dict[str, float]]:
    import graphjit

    ours = _measure_all(graphjit, names, seconds)
    if not peer:
        return ours, {}
    command = [peer, os.path.abspath(__file__), "--as-peer", "--seconds", str(seconds), *names]
    return ours, json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {' '.join(CASES)}")
    parser.add_argument("--peer", metavar="PYTHON", default="", help="a Python that has TensorFlow 1.14")
    parser.add_argument("--seconds", type=float, default=0.5, help="to spend on each case")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    unknown = set(options.cases) - set(CASES)
    if unknown:
        parser.error(f"there is no case named {sorted(unknown)[0]}")
    names = options.cases or list(CASES)
    if options.as_peer:
        import tensorflow

        print(json.dumps(_measure_all(tensorflow, names, options.seconds)))
        return
    ours, theirs = _times(options.peer, names, options.seconds)
    print(f"{'ms of processor time':26}{'graphjit':>10}" + f"{'TF 1.14':>10}{'speed-up':>10}" * bool(theirs))
    for name, own in ours.items():
        print(f"{name:26}{own:10.3f}" + (f"{theirs[name]:10.3f}{theirs[name] / own:9.2f}x" if theirs else ""))


if __name__ == "__main__":
    main(sys.argv[1:])
