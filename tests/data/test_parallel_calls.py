"""`num_parallel_calls` decodes images side by side, and gives what one thread would."""

import itertools
import threading
import time

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats.media import encode_png
from graphjit.ops.data import parallel_calls
from graphjit.ops.images import codecs
from tests.data.test_threads import eventually, reading_threads

Dataset = tf.data.Dataset
RANDOM = np.random.default_rng(0)
IMAGES = [RANDOM.integers(256, size=(40 + k % 3, 40, 3), dtype=np.uint8) for k in range(24)]
FILES = [encode_png(image, 1) for image in IMAGES]


class Decoder:
    """Stands around the real one, and notes the thread of each call."""

    def __init__(self, decode):
        self.threads, self.before, self._decode = [], lambda number: None, decode

    def __call__(self, attrs, contents):
        self.threads.append(threading.current_thread())
        self.before(FILES.index(contents.item()) if contents.item() in FILES else -1)
        return self._decode(attrs, contents)

    def meet(self, numbers):
        """These images are decoded only if all are at once."""
        meeting = threading.Barrier(len(numbers), timeout=20)
        self.before = lambda number: number in numbers and meeting.wait()


@pytest.fixture
def decoder(monkeypatch):
    monkeypatch.setattr(parallel_calls, "_SECONDS_WORTH_A_THREAD", 0)
    monkeypatch.setattr(codecs, "_decode", made := Decoder(codecs._decode))
    return made


def decode(contents):
    return tf.image.decode_png(contents, 3)


def corner(contents):
    return tf.reshape(decode(contents)[0, 0], [3])


def everything(session, dataset):
    element, found = dataset.make_one_shot_iterator().get_next(), []
    while True:
        try:
            found.append(session.run(element).tolist())
        except tf.errors.InvalidArgumentError:
            found.append("error")
        except tf.errors.OutOfRangeError:
            return found


def by_name(files, folder):
    for number, contents in enumerate(FILES):
        (folder / f"{number}.png").write_bytes(contents)
    names = Dataset.from_tensor_slices([str(folder / f"{number}.png") for number in range(len(FILES))])
    return names.map(lambda name: corner(tf.read_file(name)), 2)


def zipped(files, folder):
    return Dataset.zip((files.map(corner, 2), Dataset.range(len(FILES)))).repeat(2).take(24).map(lambda x, _: x)


def fused(files, folder):
    return files.apply(tf.data.experimental.map_and_batch(corner, 4, num_parallel_calls=2)).apply(
        tf.data.experimental.unbatch()
    )


def interleaved(files, folder):
    return files.interleave(lambda x: Dataset.from_tensors(x).map(corner), 2, num_parallel_calls=2)


def decoded_by_interleave(files, folder):
    return files.apply(tf.data.experimental.parallel_interleave(lambda x: Dataset.from_tensors(corner(x)), 2))


@pytest.mark.parametrize("pipeline", [by_name, zipped, fused, interleaved, decoded_by_interleave])
def test_images_are_decoded_side_by_side_and_in_order(session, decoder, tmp_path, pipeline):
    decoder.meet({10, 11})
    found = everything(session, pipeline(Dataset.from_tensor_slices(FILES), tmp_path))
    assert found == [image[0, 0].tolist() for image in IMAGES]
    assert eventually(lambda: not reading_threads())


def test_an_error_costs_only_its_own_element(session, decoder):
    files = [contents[:4000] if number in (2, 11) else contents for number, contents in enumerate(FILES)]
    found = everything(session, Dataset.from_tensor_slices(files).map(decode, 2))
    assert found == ["error" if number in (2, 11) else image.tolist() for number, image in enumerate(IMAGES)]


def noisy(contents, seed):
    return tf.to_float(corner(contents)) + tf.random_uniform([3], seed=seed)


def noisy_by_size(contents, seed):
    return tf.random_uniform(tf.shape(decode(contents))[:1], seed=seed)


@pytest.mark.parametrize(("function", "most_calls"), [(noisy, 80), (noisy_by_size, 120)])
def test_seeded_random_ops_give_the_numbers_of_one_thread(session, decoder, function, most_calls):
    files = Dataset.from_tensor_slices([*FILES[:12], FILES[12][:4000], *FILES[13:], *FILES, *FILES])
    found = everything(session, files.map(lambda x: function(x, seed=3), 2))
    assert len(decoder.threads) <= most_calls
    assert found == everything(session, files.map(lambda x: function(x, seed=3)))


@pytest.mark.parametrize(("function", "seed"), [(noisy, 3), (noisy_by_size, None)])
def test_random_ops_do_not_keep_elements_apart(session, decoder, function, seed):
    decoder.meet({10, 11})
    found = everything(session, Dataset.from_tensor_slices(FILES).map(lambda x: function(x, seed), 2))
    assert len(decoder.threads) == len({x[0] for x in found}) == len(FILES)


def test_a_restored_iterator_repeats_unseeded_numbers_on_any_threads(session, decoder, monkeypatch, tmp_path):
    iterator = Dataset.from_tensor_slices(FILES).map(lambda x: noisy_by_size(x, None), 2).make_one_shot_iterator()
    saver, element = tf.train.Saver([tf.data.experimental.make_saveable_from_iterator(iterator)]), iterator.get_next()
    session.run(element)
    path = saver.save(session, str(tmp_path / "input"))
    expected = [session.run(element).tolist() for _ in range(20)]
    monkeypatch.setattr(parallel_calls, "_SECONDS_WORTH_A_THREAD", 1e9)
    saver.restore(session, path)
    assert [session.run(element).tolist() for _ in range(20)] == expected


def test_few_elements_are_decoded_ahead_and_the_threads_end_with_the_session(decoder):
    element = Dataset.from_tensor_slices(FILES).repeat().map(decode, 2).make_one_shot_iterator().get_next()
    with tf.Session() as session:
        for _ in range(10):
            session.run(element)
        assert eventually(lambda: len(decoder.threads) == 14)
        time.sleep(0.05)
        assert len(decoder.threads) == 14
    assert eventually(lambda: not reading_threads())


def test_quick_elements_start_no_thread(session, decoder, monkeypatch):
    monkeypatch.setattr(parallel_calls, "_SECONDS_WORTH_A_THREAD", 1e9)
    everything(session, Dataset.from_tensor_slices(FILES).map(decode, 2))
    assert set(decoder.threads) == {threading.current_thread()}


def test_small_elements_are_still_computed_many_at_a_time(session, decoder, monkeypatch):
    monkeypatch.setattr(parallel_calls.ParallelCalls, "_apply", None)
    lines = Dataset.from_tensor_slices([f"{k} {k}" for k in range(100)])
    found = everything(session, lines.map(lambda x: tf.string_to_number(tf.string_split([x]).values), 2))
    assert found == [[k, k] for k in range(100)]


def test_a_py_func_with_unseeded_random_ops_runs_side_by_side_once_for_each_element(session):
    meeting, calls = threading.Barrier(2, timeout=20), itertools.count()

    def meet(x):
        next(calls)
        meeting.wait()
        return x

    dataset = Dataset.range(8).map(lambda _: tf.py_func(meet, [tf.random_uniform([])], tf.float32), 2)
    found = everything(session, dataset)
    assert len(set(found)) == next(calls) == 8


def prefetched(files):
    return files.map(corner).prefetch(2).make_one_shot_iterator().get_next()


def queued(files):
    return tf.train.batch([corner(files.make_one_shot_iterator().get_next())], 1, capacity=2)


@pytest.mark.parametrize("reader", [prefetched, queued])
def test_images_are_decoded_while_a_step_is_in_native_code(session, decoder, reader):
    stepping = threading.Event()
    decoder.before = lambda number: number == 2 and stepping.wait(20)
    element = reader(Dataset.from_generator(lambda: iter(FILES), tf.string, []))
    start = tf.placeholder(tf.float32, [])
    endless = tf.while_loop(lambda x: x >= 0, lambda x: tf.abs(tf.sin(x)), [start])
    session.run(endless, {start: -1})
    coordinator = tf.train.Coordinator()
    runners = tf.train.start_queue_runners(session, coordinator) if reader is queued else []
    session.run(element)
    assert eventually(lambda: len(decoder.threads) == 3)

    def step():
        with pytest.raises(tf.errors.CancelledError):
            session.run(endless, {start: 1})

    runs, thread = session.stats.runs, threading.Thread(target=step, daemon=True)
    thread.start()
    assert eventually(lambda: session.stats.runs > runs)
    stepping.set()
    session.run(element)
    assert eventually(lambda: len(decoder.threads) >= 4)
    assert thread.is_alive()
    coordinator.request_stop()
    session.close()
    coordinator.join([*runners, thread])
