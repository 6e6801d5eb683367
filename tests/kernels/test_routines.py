"""The language of routines, and the routines against plain Python."""

import os
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats import records
from graphjit.kernels.cpu.routines import strings
from graphjit.kernels.cpu.routines.calling import Routine

RANDOM = np.random.default_rng(0)


@Routine
def _total(values, start, stop, place):
    total = values[place]
    for value in values[start:stop]:
        total += value
    return total


@Routine
def _wait_for_a_flag(flags):
    for turn in range(1 << 33):
        flags[1 + (turn & 1)] = 1  # a store that may be to the flag makes the loop read it again
        if flags[flags[3]]:
            return True
    return False


def test_an_index_or_a_slice_out_of_range_stops_a_routine():
    values = np.arange(5, dtype=np.int8)
    assert _total(values, 1, 5, 4) == 14
    for arguments in (0, 0, 5), (0, 0, -1), (0, 6, 0), (3, 2, 0), (-1, 2, 0):
        with pytest.raises(IndexError, match="_total"):
            _total(values, *arguments)
    with pytest.raises(ValueError, match="contiguous"):
        _total(values[::2], 0, 0, 0)


def test_python_runs_while_a_routine_works():
    flags = np.zeros(1 << 16, np.uint8)

    def answer():
        while not flags[1]:
            pass
        flags[0] = 1

    thread = threading.Thread(target=answer)
    thread.start()
    assert _wait_for_a_flag(flags)
    thread.join()


def test_strings_come_back_from_spans_and_other_objects_are_refused():
    texts = np.array([b"", b"a\0", RANDOM.bytes(999)], object)
    assert strings.strings_of(strings.spans_of(texts)).tolist() == texts.tolist()
    with pytest.raises(TypeError):
        strings.spans_of(np.array([b"a", "b"], object))


def test_a_routine_in_the_disk_cache_loads_without_numba():
    program = """if True:
        import sys, graphjit as tf
        assert tf.Session().run(tf.string_to_hash_bucket_fast("a", 10)) == 9
        print("numba" in sys.modules)"""
    environment = {name: value for name, value in os.environ.items() if name != "GRAPHJIT_INTERPRET"}
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
    assert done.stdout.strip() == b"False"


@pytest.mark.parametrize("style", [b"%r", b"%.18e", b"%.30g", b"%.6g"])
def test_floats_are_rounded_as_python_rounds_them(session, style):
    numbers = np.concatenate([RANDOM.integers(0, 0x7FF << 52, 20000).view(np.float64), -RANDOM.random(20000)])
    texts = [style % x for x in numbers.tolist()] + [b"9007199254740993", b"4.9e-324", b"1e309", b"0e999", b".5", b"5."]
    text = tf.placeholder(tf.string)
    assert session.run(tf.string_to_number(text, tf.float64), {text: texts}).tolist() == list(map(float, texts))


@pytest.mark.parametrize("bits", [32, 64])
def test_integers_are_read_up_to_the_ends_of_their_range(session, bits):
    text, limit = tf.placeholder(tf.string), 2 ** (bits - 1)
    number = tf.string_to_number(text, f"int{bits}")
    for good in -limit, limit - 1:
        assert session.run(number, {text: f" {good} "}) == good
    for bad in -limit - 1, limit, limit + 2, 2 * limit, 10 * limit, "", "-", "1 1":
        with pytest.raises(tf.errors.InvalidArgumentError, match="could not correctly convert"):
            session.run(number, {text: str(bad)})


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_top_k_is_stable_by_heap_and_by_digits(session, dtype):
    x, k = tf.placeholder(dtype, [2, None]), tf.placeholder(tf.int32, [])
    best = tf.nn.top_k(x, k).indices
    for length, count in (9, 9), (300, 300), (5000, 20), (5000, 5000):
        values = (RANDOM.integers(-50, 50, (2, length)) * [[1], [3.3e16]]).astype(dtype)
        if dtype != np.int64:
            values[0, :5] = -0.0, np.nan, 0, -np.inf, -np.nan
        expected = length - 1 - np.argsort(values[:, ::-1], kind="stable")[:, ::-1]
        np.testing.assert_array_equal(session.run(best, {x: values, k: count}), expected[:, :count])


def test_unique_is_a_native_node_whose_table_grows(session):
    x = tf.placeholder(tf.float32, [None])
    found = tf.unique(x)
    assert not session.explain(found).host_ops
    for values in [], [np.nan, 0, -0.0, np.nan], RANDOM.integers(0, 30000, 50000):
        values, seen = np.float32(values), {}
        expected = [seen.setdefault(value, len(seen)) for value in values.tolist()]
        distinct, places = session.run(found, {x: values})
        np.testing.assert_array_equal(distinct, list(seen))
        assert places.tolist() == expected


def test_suppression_is_a_native_node_that_keeps_what_the_greedy_rule_keeps(session):
    corners, scores = RANDOM.integers(0, 40, (400, 2)), RANDOM.integers(0, 50, 400)
    boxes, expected = np.hstack([corners, corners + RANDOM.integers(1, 12, (400, 2))]), []
    for k in np.argsort(-scores, kind="stable")[: (scores > 4).sum()]:
        others, areas = boxes[expected], np.prod(boxes[:, 2:] - boxes[:, :2], 1)
        shared = np.prod((np.minimum(others[:, 2:], boxes[k, 2:]) - np.maximum(others[:, :2], boxes[k, :2])).clip(0), 1)
        expected += [k] if (4 * shared <= areas[expected] + areas[k] - shared).all() else []
    x, most = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int32, [])
    kept = tf.image.non_max_suppression(x, np.float32(scores), most, 0.25, 4.0)
    assert not session.explain(kept).host_ops
    for count in 0, 7, 1000:
        assert session.run(kept, {x: boxes, most: count}).tolist() == expected[:count]


@pytest.mark.parametrize("marks", [(), ("empty", "deleted", 4)])
def test_a_mutable_table_follows_a_dict_through_growth_and_removal(session, marks):
    kind = tf.lookup.experimental.DenseHashTable if marks else tf.contrib.lookup.MutableHashTable
    table, keys, values = kind(tf.string, tf.int64, -1, *marks), tf.placeholder(tf.string), tf.placeholder(tf.int64)
    insert, remove, find, expected = table.insert(keys, values), table.remove(keys), table.lookup(keys), {}
    size, every = table.size(), [b"key %d" % k for k in range(60)]
    for turn in range(100):
        some = [b"key %d" % k for k in RANDOM.integers(0, 60, 25)]
        if RANDOM.random() < 0.4:
            session.run(insert, {keys: some, values: turn + np.arange(25)})
            expected.update(zip(some, turn + np.arange(25)))
        else:
            session.run(remove, {keys: some})
            expected = {key: value for key, value in expected.items() if key not in some}
        found, count = session.run([find, size], {keys: every})
        assert (found.tolist(), count) == ([expected.get(key, -1) for key in every], len(expected))


def _field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def test_examples_may_have_unpacked_split_replaced_and_unknown_fields(session):
    unknown = b"\x78\x05" + _field(9, b"??") + b"\x7d1234"
    integers = _field(2, b"") + _field(3, b"\x08\x07" + unknown + _field(1, b"\x01\x80\x01")) + _field(3, b"\x08\x09")
    floats = unknown + _field(2, b"\x0d" + struct.pack("<f", 1.5))
    entries = [_field(1, b"i"), _field(2, floats) + _field(1, b"f"), _field(1, b"i") + unknown + _field(2, integers)]
    record = unknown + b"".join(_field(1, _field(1, entry)) for entry in entries)
    features = {"i": tf.FixedLenFeature([4], tf.int64), "f": tf.FixedLenFeature([], tf.float32)}
    parsed = session.run(tf.parse_single_example(record, features))
    assert (parsed["i"].tolist(), parsed["f"]) == ([7, 1, 128, 9], 1.5)


def test_damage_among_many_short_records_is_found_at_its_place(tmp_path):
    items = [RANDOM.bytes(size) for size in RANDOM.integers(0, 200, 4000)]
    frames, path = list(map(records.frame, items)), tmp_path / "records"
    path.write_bytes(b"".join(frames))
    assert list(records.read_records(path)) == items
    start = sum(map(len, frames[:3000]))
    for place in 0, 9, 12, len(frames[3000]) - 1:
        data, found = bytearray(b"".join(frames)), []
        data[start + place] ^= 1
        path.write_bytes(data)
        with pytest.raises(tf.errors.DataLossError, match=f"corrupted record at {start} "):
            found.extend(records.read_records(path))
        assert found == items[:3000]


def test_a_dense_table_exports_the_marks_of_deleted_keys(session):
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, 100, 200, 8)
    session.run(table.insert([11, 12, 19], [1, 2, 3]))  # 19 finds the buckets of 11 and of 12 taken
    session.run(table.remove([12]))
    keys, values = session.run(table.export())
    assert keys.ravel().tolist() == [100, 100, 100, 11, 200, 100, 19, 100]
    assert values.ravel().tolist() == [0, 0, 0, 1, 2, 0, 3, 0]
    assert session.run(table.lookup([19, 12])).tolist() == [3, -1]
