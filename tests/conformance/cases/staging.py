"""Staging areas, barriers, RecordInput, and the dense hash table."""

import os

import numpy as np

from kit import arr, drain, raised, session, submodule


def a_staged_pipeline(tf, tmp):
    x = tf.placeholder(tf.float32, [None])
    area = tf.contrib.staging.StagingArea([tf.float32, tf.string], [[None], []], names=["x", "s"], capacity=2)
    put, got = area.put({"x": x * 2, "s": tf.constant("a")}), area.get()
    with session(tf) as sess:
        sess.run(put, {x: arr(1)})
        found = [sess.run([put, got], {x: arr(n)})[1] for n in (2, 3)]
        sess.run(put, {x: arr(4)})
        found += [sess.run([area.size(), area.peek(1)]), sess.run(area.clear()), sess.run(area.size())]
    return found, got["x"].shape.as_list(), raised(tf, lambda: area.put([x, x]))


def a_memory_limit(tf, tmp):
    area = tf.contrib.staging.StagingArea([tf.float32], memory_limit=8)
    with session(tf) as sess:
        sess.run(area.put([tf.zeros(2)]))
        return raised(tf, lambda: sess.run(area.put([tf.zeros(3)]))), sess.run(area.get())


def a_staged_map(tf, tmp):
    ops = submodule(tf, "python.ops.data_flow_ops")
    area = ops.MapStagingArea([tf.int32, tf.float32], ordered=True)
    key = tf.placeholder(tf.int64, [])
    first, second = area.put(key, [tf.to_int32(key)], [0]), area.put(key, [tf.to_float(key) / 2], [1])
    sizes = area.size(), area.incomplete_size()
    with session(tf) as sess:
        for op, number in (first, 5), (second, 3), (first, 3), (first, 9), (second, 9), (first, 1), (second, 1):
            sess.run(op, {key: number})
        found = [sess.run(sizes), raised(tf, lambda: sess.run(first, {key: 5})), sess.run(area.peek(key), {key: 9})]
        found += [sess.run(area.get()), sess.run(area.get(key, [1]), {key: 9}), sess.run(sizes)]
        found += [raised(tf, lambda: sess.run(area.get(key, [1]), {key: 9})), sess.run(area.get(key, [0]), {key: 9})]
        return found, sess.run(sizes), sess.run(area.clear()), sess.run(sizes)


def a_barrier(tf, tmp):
    barrier = submodule(tf, "python.ops.data_flow_ops").Barrier([tf.float32, tf.int32], [[], [2]])
    sizes = barrier.ready_size(), barrier.incomplete_size()
    with session(tf) as sess:
        sess.run(barrier.insert_many(0, ["a"], [1.0]))
        sess.run(barrier.insert_many(0, ["b"], [2.0]))
        sess.run(barrier.insert_many(1, ["c", "b", "a"], [[3, 3], [2, 2], [1, 1]]))
        found = [sess.run(sizes), raised(tf, lambda: sess.run(barrier.insert_many(1, ["c"], [[0, 0]])))]
        found += [list(sess.run(barrier.take_many(2))), sess.run(barrier.close())]
        found.append(raised(tf, lambda: sess.run(barrier.insert_many(0, ["d"], [4.0]))))
        found.append(raised(tf, lambda: sess.run(barrier.take_many(2))))
        sess.run(barrier.insert_many(0, ["c"], [3.0]))
        return found, list(sess.run(barrier.take_many(2, allow_small_batch=True))), sess.run(sizes)


def shuffled_records(tf, tmp):
    for part in range(3):
        with tf.python_io.TFRecordWriter(os.path.join(tmp, "part%d" % part)) as writer:
            for k in range(4):
                writer.write(b"%d%d" % (part, k))
    RecordInput = submodule(tf, "python.ops.data_flow_ops").RecordInput
    batch = RecordInput(os.path.join(tmp, "part*"), 4, buffer_size=5, seed=1).get_yield_op()
    lists = RecordInput(os.path.join(tmp, "part*"), 2, batches=3, name="lists").get_yield_op()
    with session(tf) as sess:
        epochs = [sorted(x for _ in range(3) for x in sess.run(batch)) for _ in range(2)]
        missing = raised(tf, lambda: sess.run(RecordInput(os.path.join(tmp, "none*")).get_yield_op()))
        return epochs, np.shape(sess.run(lists)), missing


def dense_tables(tf, tmp):
    Table = tf.contrib.lookup.MutableDenseHashTable
    numbers = Table(tf.int64, tf.float32, [0.0, -1.0], 0, -1, 4, name="numbers")
    words = Table(tf.string, tf.int64, -1, "", "$", 8, name="words")
    pairs = Table(tf.int64, tf.int64, 7, [0, 0], [0, 1], 8, name="pairs")
    keys = [
        tf.constant(x, dtype)
        for x, dtype in (([11, 3, 19], tf.int64), (["a", "bb"], None), ([[1, 2], [2, 1]], tf.int64))
    ]
    tables, values = [numbers, words, pairs], [arr(3, 2), np.int64([1, 2]), np.int64([3, 4])]
    found = [table.lookup(x) for table, x in zip(tables, keys)]
    saver = tf.train.Saver()
    with session(tf) as sess:
        sess.run([table.insert(*pair) for table, pair in zip(tables, zip(keys, values))])
        exported = sess.run([table.export() for table in tables])
        sess.run([table.remove(x[:1]) for table, x in zip(tables, keys)])
        path = saver.save(sess, os.path.join(tmp, "tables"))
        refused = raised(tf, lambda: sess.run(numbers.lookup(np.int64([0]))))
    with tf.Session() as sess:
        saver.restore(sess, path)
        return exported, sess.run([found, [table.size() for table in tables]]), refused


def queued_buckets(tf, tmp):
    def batches(make):
        with tf.Graph().as_default():
            length = tf.train.input_producer(np.int32([1, 5, 2, 6, 4, 3, 7]), num_epochs=1, shuffle=False).dequeue()
            fetches = make(length, tf.range(length))
            with session(tf) as sess:
                coordinator = tf.train.Coordinator()
                threads = tf.train.start_queue_runners(sess, coordinator)
                found = drain(tf, sess, fetches)
                coordinator.request_stop()
                coordinator.join(threads)
        return sorted(found, key=lambda batch: repr(np.ravel(batch[0]).tolist()))

    training, options = tf.contrib.training, {"dynamic_pad": True, "allow_smaller_final_batch": True}
    return [
        batches(lambda n, x: training.bucket_by_sequence_length(n, {"x": x, "n": n}, 2, [3, 6], **options)),
        batches(lambda n, x: training.bucket_by_sequence_length(n, [x], [1, 9], [3], dynamic_pad=True)),
        batches(lambda n, x: training.bucket([n, x], n % 2, 9, 2, keep_input=n > 1, **options)),
    ]


def joined_batches_are_padded(tf, tmp):
    rows = tf.train.batch_join([[tf.placeholder(tf.int32, [None])], [tf.zeros([9], tf.int32)]], 2, dynamic_pad=True)
    return rows.shape.as_list()
