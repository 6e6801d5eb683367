"""The threads and processes that make batches: their order, their failures and their end."""

import itertools
import multiprocessing
import os
import threading

import pytest

import graphjit as tf

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="worker processes are forked")
threads_and_processes = pytest.mark.parametrize("in_processes", [False, True])


class Counting(tf.keras.utils.Sequence):
    def __init__(self, item=lambda index: index):
        self.item, self.start = item, 0

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.item(self.start + index)

    def on_epoch_end(self):
        self.start += 10


def workers_left():
    return [x for x in threading.enumerate() if x.name == "Keras worker"] + multiprocessing.active_children()


@threads_and_processes
def test_items_keep_their_order_and_see_the_end_of_each_epoch(in_processes):
    enqueuer = tf.keras.utils.OrderedEnqueuer(Counting(), in_processes)
    enqueuer.start(workers=3, max_queue_size=3)
    assert list(itertools.islice(enqueuer.get(), 9)) == [0, 1, 2, 3, 10, 11, 12, 13, 20]
    enqueuer.stop()
    assert not enqueuer.is_running() and not workers_left()


def test_threads_share_a_generator_to_its_end():
    enqueuer = tf.keras.utils.GeneratorEnqueuer(number for number in range(100))
    enqueuer.start(workers=4)
    assert sorted(enqueuer.get()) == list(range(100)) and not workers_left()


@threads_and_processes
def test_an_error_in_a_worker_reaches_fit(model, in_processes):
    with pytest.raises(ZeroDivisionError):
        model.fit(Counting(lambda index: index / 0), verbose=0, workers=2, use_multiprocessing=in_processes)
    assert not workers_left()


@needs_fork
def test_a_worker_that_dies_is_an_error(model):
    with pytest.raises(RuntimeError, match="worker process ended"):
        model.fit(Counting(os._exit), verbose=0, use_multiprocessing=True)
    assert not workers_left()


def test_an_interrupted_fit_stops_its_workers(model, data):
    def interrupt(batch, logs):
        raise KeyboardInterrupt

    callback = tf.keras.callbacks.LambdaCallback(on_batch_end=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(Counting(lambda index: data), verbose=0, workers=2, callbacks=[callback])
    assert not workers_left()


def test_a_blocked_generator_does_not_hold_up_stop():
    release = threading.Event()
    enqueuer = tf.keras.utils.GeneratorEnqueuer(number and release.wait(60) for number in range(2))
    enqueuer.start()
    assert next(enqueuer.get()) == 0
    enqueuer.stop(timeout=0.01)
    release.set()
    for thread in workers_left():
        thread.join()
    assert not enqueuer.is_running()


def test_a_generator_that_ends_stops_training(model, data):
    history = model.fit(iter([data] * 3), steps_per_epoch=2, epochs=5, verbose=0)
    assert history.epoch == [0, 1]
