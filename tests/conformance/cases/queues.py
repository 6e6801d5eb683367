"""Queues, readers, queue runners and the input functions of tf.train."""

import gzip
import threading
import time

import numpy as np

from kit import arr, drain, i32, names, raised, run_raises, session


def through_runners(tf, fetches, count=None):
    """What the pipeline gives: `count` values, or all."""
    with session(tf) as sess:
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        values = drain(tf, sess, fetches) if count is None else [sess.run(fetches) for _ in range(count)]
        coord.request_stop()
        coord.join(threads, stop_grace_period_secs=10)
        return values


def in_thread(tf, sess, fetches):
    """Starts a run that blocks. The function that is returned waits for its value, or the name of its error."""
    box = []
    thread = threading.Thread(target=lambda: box.append(raised(tf, lambda: box.append(sess.run(fetches)))))
    thread.start()
    time.sleep(0.15)
    return lambda: (thread.join(), box[0])[1]


def files(tf, **contents):
    for name, data in contents.items():
        with open(name, "wb") as f:
            f.write(data)
    return tf.train.string_input_producer(sorted(contents), num_epochs=1, shuffle=False)


def first_in_first_out(tf, tmp):
    q = tf.FIFOQueue(5, [tf.float32, tf.string], [[2], []])
    one, two, rest = q.dequeue(), q.dequeue_many(2), q.dequeue_up_to(4)
    with tf.Session() as sess:
        sess.run(q.enqueue_many((arr(4, 2), list("abcd"))))
        sess.run(q.enqueue(([1, 2], "e")))
        seen = [sess.run(x) for x in (q.size(), one, two, q.dequeue_many(0), q.is_closed(), q.close(), q.is_closed())]
        return [
            seen,
            raised(tf, lambda: sess.run(q.dequeue_many(3)), "insufficient elements"),
            sess.run(rest),
            [raised(tf, lambda: sess.run(x)) for x in (one, rest, q.enqueue(([1, 2], "f")))],
            [x[0].shape.as_list() for x in (one, two, rest)],
            names(one + two + rest),
        ]


def a_queue_as_a_counter(tf, tmp):
    q = tf.FIFOQueue(2, "int32")
    x = q.dequeue()
    step = q.enqueue([x + 1])
    with tf.Session() as sess:
        q.enqueue_many(([0, 10],)).run()
        return [[sess.run([x, step])[0] for _ in range(5)], x.shape.ndims]


def elements_of_any_shape(tf, tmp):
    q, x = tf.FIFOQueue(-1, tf.float32), tf.placeholder(tf.float32)
    put, take, data = q.enqueue(x), q.dequeue(), [arr(2, 3), arr(4), arr(1, 1, 2)]
    with tf.Session() as sess:
        for value in data:
            sess.run(put, {x: value})
            value[:] = 0
        return [[sess.run(take * 2) for _ in data], raised(tf, lambda: sess.run(q.dequeue_many(1)))]


def named_components_and_padding(tf, tmp):
    q = tf.PaddingFIFOQueue(9, [tf.int32, tf.string], [[None, 2], [None]], names=["x", "s"])
    batch = q.dequeue_many(3)
    with tf.Session() as sess:
        for n in (1, 3, 0):
            sess.run(q.enqueue({"x": np.ones((n, 2), np.int32), "s": ["w"] * (4 - n)}))
        return [sess.run(batch), batch["x"].shape.as_list(), sess.run(q.dequeue_many(0))]


def seeded_shuffling(tf, tmp):
    q = tf.RandomShuffleQueue(20, 3, tf.int32, [()], seed=5)
    with tf.Session() as sess:
        sess.run(q.enqueue_many([np.arange(12)]))
        first = [sess.run(q.dequeue()), sess.run(q.dequeue_many(8))]
        waiting = in_thread(tf, sess, q.dequeue())
        size = sess.run(q.size())
        sess.run(q.close())
        return [first, size, waiting(), sess.run(q.dequeue_up_to(5))]


def priorities_and_a_choice_of_queue(tf, tmp):
    ranked = tf.PriorityQueue(5, [tf.string], [()])
    queues, which = [tf.FIFOQueue(3, tf.int32, ()) for _ in range(2)], tf.placeholder(tf.int32, [])
    chosen = tf.QueueBase.from_list(which, queues).dequeue()
    with tf.Session() as sess:
        sess.run([ranked.enqueue_many(([3, -1, 2], list("abc"))), queues[0].enqueue(10), queues[1].enqueue(20)])
        return [
            sess.run(ranked.dequeue()),
            sess.run(ranked.dequeue_many(2)),
            [sess.run(chosen, {which: k}) for k in (1, 0)],
        ]


def shared_names(tf, tmp):
    a, b = (tf.FIFOQueue(3, tf.int32, shared_name="q") for _ in range(2))
    with tf.Session() as sess:
        sess.run(a.enqueue(4))
        return [sess.run(b.dequeue()), raised(tf, lambda: sess.run(tf.FIFOQueue(4, tf.int32, shared_name="q").size()))]


def requests_larger_than_the_capacity(tf, tmp):
    q, v = tf.FIFOQueue(2, tf.int32, ()), tf.Variable(0)
    take, put, bump = v.assign_add(tf.reduce_sum(q.dequeue_many(7))), q.enqueue_many([np.arange(8)]), v.assign_add(100)
    with session(tf) as sess:
        waiting = in_thread(tf, sess, take)
        return [sess.run(bump), sess.run(put), waiting(), sess.run(q.size())]


def closing_with_pending_enqueues(tf, tmp):
    results = []
    for cancel in (False, True):
        q = tf.FIFOQueue(1, tf.int32, ())
        put, close, take = q.enqueue_many([[1, 2, 3]]), q.close(cancel), q.dequeue()
        with tf.Session() as sess:
            putting = in_thread(tf, sess, put)
            while not sess.run(q.size()):
                time.sleep(0.01)
            closing = in_thread(tf, sess, close)
            if cancel:
                closing()
            results.append([drain(tf, sess, take), putting(), closing()])
    return results


def one_run_refills_a_full_queue(tf, tmp):
    q, x = tf.FIFOQueue(1, tf.int32, ()), tf.placeholder(tf.int32, [])
    put, take = q.enqueue(x), q.dequeue()
    with tf.Session() as sess:
        sess.run(put, {x: 0})
        return [sess.run([put, take], {x: k})[1] for k in (1, 2, 3)]


def mistakes(tf, tmp):
    q, anything = tf.FIFOQueue(3, [tf.int32, tf.int32], [[2], []]), tf.placeholder_with_default([1, 2, 3], None)
    builds = [
        lambda: q.enqueue(([1], 2)),
        lambda: q.enqueue({"a": 1}),
        lambda: q.enqueue((tf.ones([2]), 1)),
        lambda: q.enqueue_many(([[1, 2]], [1, 2])),
        lambda: tf.FIFOQueue(3, tf.int32, [[None]]),
        lambda: tf.FIFOQueue(3, tf.int32, [[1], [2]]),
        lambda: tf.PaddingFIFOQueue(3, tf.int32, None),
        lambda: tf.train.batch([anything], 2),
        lambda: tf.train.batch([], 2),
        lambda: tf.train.string_input_producer([]),
        lambda: tf.train.shuffle_batch([1], 2, 5, 5),
        lambda: tf.train.limit_epochs(1, 0),
        lambda: tf.train.QueueRunner(q, []),
        lambda: tf.train.batch_join([[1], [1.0]], 2),
        lambda: tf.train.start_queue_runners(),
    ]
    runs = [
        q.enqueue((anything, 1)),
        q.enqueue([[1, 2]]),
        q.enqueue_many(([[1, 2]], anything)),
        tf.RandomShuffleQueue(2, 2, tf.int32).size(),
    ]
    return [[raised(tf, build) for build in builds], [run_raises(tf, x) for x in runs]]


def text_lines(tf, tmp):
    reader = tf.TextLineReader(skip_header_lines=1)
    record = reader.read(files(tf, a=b"head\none\r\n\ntwo", b=b"head\n", c=b"", d=b"head\nthree\n"))
    with tf.control_dependencies(list(record)):
        counts = [reader.num_records_produced(), reader.num_work_units_completed()]
    return through_runners(tf, list(record) + counts)


def several_lines_at_once(tf, tmp):
    return through_runners(tf, list(tf.TextLineReader().read_up_to(files(tf, a=b"1\n2\n3\n", b=b"4\n5\n", c=b"6"), 2)))


def fixed_length_records(tf, tmp):
    data = b"HHabcdefghijkF"
    settings = [{}, {"hop_bytes": 2}, {"hop_bytes": 4}, {"encoding": "GZIP"}]
    results = []
    for options in settings:
        with tf.Graph().as_default():
            queue = files(tf, a=gzip.compress(b"HHabcdefF") if "encoding" in options else data)
            results.append(through_runners(tf, list(tf.FixedLengthRecordReader(3, 2, 1, **options).read(queue))))
    return results


def tf_records(tf, tmp):
    results = []
    for options in (None, tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.GZIP)):
        with tf.python_io.TFRecordWriter("r", options) as writer:
            for record in (b"one", b"", b"three"):
                writer.write(record)
        with tf.Graph().as_default():
            queue = tf.train.string_input_producer(["r"], num_epochs=2)
            results.append(through_runners(tf, list(tf.TFRecordReader(options=options).read(queue))))
    return results


def whole_files_and_names(tf, tmp):
    whole = tf.WholeFileReader().read(files(tf, b1=b"\0x", a1=b""))
    matched = tf.train.string_input_producer(tf.train.match_filenames_once("./?1"), 1, False)
    return [through_runners(tf, list(whole) + list(tf.IdentityReader().read(matched))), names(tf.local_variables())]


def a_missing_file_and_a_reset(tf, tmp):
    files(tf, a=b"1\n2\n", b=b"3\n")
    q, reader = tf.FIFOQueue(5, tf.string), tf.TextLineReader()
    _, line = reader.read(q)
    with tf.Session() as sess:
        sess.run(q.enqueue_many([["none", "a", "b"]]))
        return [
            raised(tf, lambda: sess.run(line), "none"),
            sess.run(line),
            sess.run(reader.reset()),
            sess.run(line),
            sess.run(reader.num_records_produced()),
            raised(tf, lambda: sess.run(reader.serialize_state())),
        ]


def producers_with_seeds(tf, tmp):
    words = tf.train.string_input_producer(list("abcde"), num_epochs=2, seed=1).dequeue()
    numbers = tf.train.range_input_producer(5, seed=2).dequeue()
    rows = tf.train.input_producer(arr(3, 2), shuffle=False).dequeue()
    slices = tf.train.slice_input_producer([arr(4, 2), list("wxyz")], seed=3)
    return through_runners(tf, [words, numbers, rows] + slices)


def a_pipeline_with_only_a_graph_seed(tf, tmp):
    tf.set_random_seed(4)
    word = tf.train.string_input_producer(list("abcde")).dequeue()
    (row,) = tf.train.slice_input_producer([np.arange(7)])
    return through_runners(tf, tf.train.batch([word, row], 5) + [tf.random_uniform([])], 3)


def names_and_summaries(tf, tmp):
    (x,) = tf.train.slice_input_producer([arr(4, 2)], num_epochs=1)
    results = [
        tf.train.batch([x], 2),
        tf.train.shuffle_batch([x], 2, 10, 3),
        tf.train.batch_join([[x], [x]], 2, name="both"),
        tf.train.shuffle_batch_join([[x]], 2, 10, 3, allow_smaller_final_batch=True),
    ]
    return [
        names(results),
        [y.shape.as_list() for y in results],
        names(tf.local_variables()),
        [names(tf.get_collection(key)) for key in (tf.GraphKeys.QUEUE_RUNNERS, tf.GraphKeys.SUMMARIES)],
    ]


def batches_end_with_the_epochs(tf, tmp):
    results = []
    for smaller in (False, True):
        with tf.Graph().as_default():
            x, y = tf.train.slice_input_producer([arr(5, 2), i32(range(5))], num_epochs=2, shuffle=False)
            results.append(
                through_runners(tf, tf.train.batch({"x": x, "y": y}, 4, capacity=3, allow_smaller_final_batch=smaller))
            )
    return results


def padded_sparse_and_filtered_batches(tf, tmp):
    k = tf.train.range_input_producer(6, 1, False).dequeue()
    words = tf.string_split([tf.reduce_join(tf.fill([k], "w "))])
    batches = through_runners(tf, tf.train.maybe_batch([tf.range(k), words], tf.not_equal(k, 2), 2, dynamic_pad=True))
    with tf.Graph().as_default():
        rows = tf.train.limit_epochs(tf.range(5), 2)
        many = through_runners(tf, tf.train.maybe_batch([rows], rows > 1, 3, enqueue_many=True))
    return [[(dense, tuple(sparse)) for dense, sparse in batches], many]


def threads_lose_and_repeat_nothing(tf, tmp):
    source = tf.train.range_input_producer(40, 2, False)
    shuffled = tf.train.shuffle_batch(
        [source.dequeue(), tf.random_uniform([], dtype=tf.float64)],
        7,
        20,
        5,
        num_threads=4,
        allow_smaller_final_batch=True,
    )
    joined = tf.train.batch_join([shuffled, shuffled], 9, enqueue_many=True, allow_smaller_final_batch=True)
    numbers, noise = map(np.concatenate, zip(*through_runners(tf, joined)))
    return [np.sort(numbers), len(set(noise))]


def a_runner_reports_to_its_coordinator(tf, tmp):
    batch = tf.train.batch([tf.read_file("none")], 2)
    with tf.Session() as sess:
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        return [len(threads), raised(tf, lambda: sess.run(batch)), raised(tf, lambda: coord.join(threads), "none")]


def training_in_a_monitored_session(tf, tmp):
    x, y = tf.train.batch(tf.train.slice_input_producer([arr(6, 3), arr(6, 1)], num_epochs=3, seed=1), 4)
    loss = tf.reduce_mean(tf.square(tf.matmul(x, tf.Variable(arr(3, 1))) - y))
    step, losses = tf.train.GradientDescentOptimizer(0.1).minimize(loss), []
    with tf.train.MonitoredTrainingSession() as sess:
        while not sess.should_stop():
            losses.append(sess.run([loss, step])[0])
    return losses


def runners_survive_a_meta_graph(tf, tmp):
    tf.train.batch([tf.train.range_input_producer(6, 1, False).dequeue()], 3, name="out")
    meta = tf.train.export_meta_graph()
    with tf.Graph().as_default():
        tf.train.import_meta_graph(meta, import_scope="in")
        return [through_runners(tf, "in/out:0"), names(tf.get_collection(tf.GraphKeys.QUEUE_RUNNERS))]
