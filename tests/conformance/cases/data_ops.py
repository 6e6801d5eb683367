"""Every source, transformation and iterator of tf.data, and the ops that parse records."""

import collections
import gzip
import os

import numpy as np

from kit import arr, drain, elements, f32, fed, i32, raised, run, run_raises, session, with_grads

Pair = collections.namedtuple("Pair", "left right")


def _outcomes(tf, sess, element, limit=60):
    """The values up to the end, with the class of each error in its place."""
    found = []
    for _ in range(limit):
        try:
            found.append(sess.run(element))
        except tf.errors.OutOfRangeError:
            break
        except tf.errors.OpError as error:
            found.append(type(error).__name__)
    return found


def _passes(tf, dataset, count=1):
    iterator = dataset.make_initializable_iterator()
    element = iterator.get_next()
    with session(tf) as sess:
        return [(sess.run(iterator.initializer), _outcomes(tf, sess, element))[1] for _ in range(count)]


def _flat(tf, dataset):
    """All the elements as one batch. `take` keeps TensorFlow from fusing the batch with what is before it."""
    return elements(tf, dataset.take(10**6).batch(10**6))


def _start(tf, dataset):
    with tf.Session() as sess:
        return raised(tf, lambda: sess.run(dataset.make_initializable_iterator().initializer))


def _parts(value):
    return [value.indices, value.values, value.dense_shape] if hasattr(value, "dense_shape") else value


def _write(name, content, opener=open):
    with opener(name, "wb") as file:
        file.write(content)
    return name


def _example(tf, **features):
    def feature(values):
        if values is None:
            return tf.train.Feature()
        if isinstance(values, np.ndarray):
            return tf.train.Feature(float_list=tf.train.FloatList(value=values))
        if values and isinstance(values[0], bytes):
            return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))

    return tf.train.Example(
        features=tf.train.Features(feature={k: feature(v) for k, v in features.items()})
    ).SerializeToString()


def structures_and_static_shapes(tf, tmp):
    D = tf.data.Dataset
    d = D.from_tensor_slices((Pair(arr(4, 2), [1, 2, 3, 4]), {"b": list("wxyz"), "a": np.ones((4, 0, 3), bool)}))
    unknown = D.from_tensor_slices(tf.placeholder(tf.float32))
    datasets = [
        d,
        d.batch(3),
        d.batch(3, True),
        d.batch(tf.placeholder(tf.int64, []), True),
        unknown,
        unknown.batch(2),
        D.zip({"x": d, "y": D.range(2)}),
        D.from_tensors([[1, 2]]).concatenate(D.from_tensors([[1, 2], [3, 4]])),
        d.map(lambda pair, rest: [pair.left, 1.5]),
        d.enumerate(),
    ]
    return [
        [repr(x) for x in datasets],
        elements(tf, d.batch(3)),
        repr(d.output_types),
        d.output_classes[0].left is tf.Tensor,
        tf.data.get_output_shapes(d.make_one_shot_iterator())[1]["a"].as_list(),
    ]


def op_names_and_types(tf, tmp):
    D = tf.data.Dataset
    d = (
        D.from_tensor_slices(([1, 2], [3, 4]))
        .shuffle(2, seed=1)
        .shuffle(3)
        .repeat()
        .take(3)
        .skip(1)
        .shard(2, 0)
        .cache()
        .filter(lambda a, b: a < b)
    )
    d = (
        d.map(tf.add)
        .map(tf.negative, 2)
        .flat_map(D.from_tensors)
        .interleave(D.from_tensors, 2)
        .batch(2)
        .padded_batch(2, [None])
        .prefetch(1)
    )
    d.make_one_shot_iterator().get_next()
    handle = D.zip((d, D.range(3))).make_initializable_iterator().string_handle()
    tf.data.Iterator.from_string_handle(handle, tf.int32).get_next(name="fed")
    tf.data.Iterator.from_structure(tf.string).make_initializer(
        tf.data.TFRecordDataset("a").concatenate(D.from_generator(list, tf.string, args=(1,)))
    )
    return [op.name + " " + op.type for op in tf.get_default_graph().get_operations()]


def ranges(tf, tmp):
    D = tf.data.Dataset
    return [
        _flat(tf, D.range(*args)) for args in [(0,), (-3,), (2, 5), (5, 2, -1), (1, 10, 4), (2**63 - 3, 2**63 - 1)]
    ] + [_flat(tf, D.range(200000).skip(65530).take(10)), raised(tf, D.range), _start(tf, D.range(0, 5, 0))]


def take_skip_shard_and_repeat(tf, tmp):
    r = tf.data.Dataset.range
    return [
        _flat(tf, d)
        for d in [
            r(5).take(0),
            r(5).take(-1),
            r(5).take(9),
            r(5).skip(-1),
            r(5).skip(9),
            r(5).skip(2),
            r(3).repeat(0),
            r(0).repeat(),
            r(3).repeat(-2).take(7),
            r(5).repeat(3).shard(4, 1),
            r(2).shard(5, 3),
            r(7).batch(2, True).shard(2, 1),
            r(3).repeat(1500).skip(4490),
            r(4).repeat(2).repeat(2).skip(3).take(9),
            r(3).concatenate(r(0)).concatenate(r(5, 7)).repeat(2),
            r(4).enumerate(10),
        ]
    ]


def batches_of_every_alignment(tf, tmp):
    d = tf.data.Dataset.from_tensor_slices((arr(5, 2), list("abcde")))
    return [
        elements(tf, x)
        for x in [
            d.repeat(3).batch(4),
            d.repeat(3).batch(7, True),
            d.repeat(2).batch(5),
            d.batch(9, True),
            d.batch(2, True).repeat(3).batch(3),
            d.take(0).batch(2),
            d.batch(2).apply(tf.data.experimental.unbatch()).batch(3),
        ]
    ]


def zips_of_unlike_pipelines(tf, tmp):
    D = tf.data.Dataset
    words = D.from_generator(lambda: iter("abcdefg"), tf.string, [])
    return [
        elements(tf, D.zip((D.range(3).repeat(), {"w": words, "b": D.range(20).batch(2).map(tf.square)})).batch(4)),
        elements(tf, D.zip((D.range(9).shuffle(9, 1), D.range(4).repeat(2).map(lambda x: -x))).shuffle(3, 2).batch(5)),
    ]


def seeded_shuffles(tf, tmp):
    r = tf.data.Dataset.range
    return [
        _passes(tf, d.batch(100), 2)
        for d in [
            r(9).shuffle(9, 7),
            r(9).shuffle(4, 7),
            r(9).shuffle(100, 0),
            r(9).shuffle(1, 7),
            r(9).shuffle(4, 7, False).repeat(2),
            r(9).shuffle(4, 7).repeat(3),
            r(9).shuffle(4, 7).repeat().take(30),
            r(9).shuffle(4, 7).take(-1).skip(0).prefetch(0).repeat(1).repeat(2),
            r(5).shuffle(5, 7).repeat(2).repeat(2),
            r(9).shuffle(4, 7).take(6).repeat(3),
            r(9).shuffle(4, 7).prefetch(1).repeat(2),
            r(4).repeat().shuffle(6, 3).take(30),
            r(9).shuffle(3, 1).shuffle(5, 2).repeat(2),
            r(9).shuffle(9, tf.constant(5, tf.int64)),
            r(9).apply(tf.data.experimental.shuffle_and_repeat(4, 2, seed=3)),
        ]
    ]


def seeded_shuffles_of_other_streams(tf, tmp):
    D = tf.data.Dataset
    r = D.range
    return [
        _passes(tf, d)
        for d in [
            r(9).batch(2).shuffle(3, 1).repeat(2),
            r(8).shuffle(8, 7).batch(8).repeat(3),
            D.zip((r(5).shuffle(5, 7),) * 2).batch(5).repeat(2),
            r(2).flat_map(lambda _: r(5).shuffle(5, 7)).batch(10).repeat(2),
            r(2).flat_map(lambda _: r(5).shuffle(5, 7).repeat(2)).batch(20),
            D.from_generator(lambda: range(9), tf.int32, []).shuffle(4, 7).repeat(2).batch(20),
            r(1, 6).map(tf.range).shuffle(3, 2),
            r(4).concatenate(r(10, 14)).shuffle(5, 1).cache().repeat(2).batch(20),
        ]
    ]


def long_seeded_shuffles(tf, tmp):
    r = tf.data.Dataset.range
    return [
        _flat(tf, d)[0][::1499]
        for d in [r(70000).shuffle(1000, 1), r(7001).shuffle(7001, 2).repeat(3), r(50).repeat(400).shuffle(300, 3)]
    ]


def graph_seed_reaches_shuffles_functions_and_later_ops(tf, tmp):
    tf.set_random_seed(3)
    d = tf.data.Dataset.range(6).shuffle(6).map(lambda x: (x, tf.random_uniform([], 0, 100, tf.int32))).take(6).batch(6)
    return run(tf, [d.make_one_shot_iterator().get_next(), tf.random_uniform([2])])


def random_ops_in_functions(tf, tmp):
    D = tf.data.Dataset
    draw = lambda x: tf.random_uniform([], 0, 100, tf.int32, seed=1)
    noise = lambda x: x + tf.random_normal(tf.shape(x), seed=2) + tf.truncated_normal([], seed=3)
    rows = D.from_tensor_slices(arr(5, 3))
    return [
        _passes(tf, d, 2)
        for d in [
            D.range(3).map(draw).repeat(2),
            D.range(5).map(draw).take(2).repeat(3),
            D.range(6).map(draw).shuffle(4, 1).skip(1).repeat(2).batch(4),
            D.range(2).flat_map(lambda _: D.range(3).map(draw)),
            D.range(2).interleave(lambda _: D.range(3).map(draw), 2),
            rows.map(noise).take(5).batch(2),
            rows.batch(2).map(noise),
            D.range(1, 4).map(lambda n: tf.random_uniform([n], seed=4)),
            D.range(9).filter(lambda x: tf.random_uniform([], seed=5) < 0.5),
            rows.map(lambda x: tf.random_shuffle(x, seed=6)),
            rows.map(lambda x: tf.random_crop(x, [2], seed=7)),
        ]
    ]


def mapped_ops_of_every_kind(tf, tmp):
    weights, table = tf.constant(arr(3, 4, seed=1)), tf.constant(arr(2, 5, 2, seed=2))

    def function(x, k):
        return [
            tf.nn.softmax(tf.matmul(x, weights)),
            tf.matmul(weights, tf.tile(x, [1, 2])[:, :4], transpose_b=True),
            tf.matmul(x, x, transpose_a=True),
            tf.pad(tf.reverse(tf.transpose(x), [0]), [[1, 0], [0, 2]]),
            tf.concat([x, tf.ones([1, 3])], 0),
            tf.cumsum(x, 1),
            tf.argmax(x, 1),
            tf.reduce_max(x),
            tf.nn.top_k(x, 2).indices,
            tf.one_hot(k, 3),
            tf.where(x > 0, x, -2 * x),
            tf.shape(x),
            tf.constant("same"),
            tf.cast(x * 100, tf.int16),
            tf.reshape(x, [-1])[::2],
        ]

    def indexing(x, k):
        return [
            tf.gather(x, k, axis=1),
            tf.gather(table, k, axis=1),
            tf.gather(x, [1, 1, 0]),
            tf.gather_nd(x, tf.stack([k % 2, k], 1)),
            tf.unsorted_segment_sum(x, k, 3),
            tf.scatter_nd(k[:, None], x, [3, 3]),
            7 // (k + 1),
        ]

    d = tf.data.Dataset.from_tensor_slices((arr(5, 2, 3), i32([[0, 2], [1, 1], [2, 0], [0, 0], [2, 1]])))
    return [
        elements(tf, d.map(function).batch(3)),
        elements(tf, d.map(indexing).batch(3)),
        elements(tf, d.map(lambda x, k: x[k[0] % 2, k[1] :])),
    ]


def slices_and_branches_that_depend_on_the_element(tf, tmp):
    table = tf.constant(arr(6, 2, seed=1))
    d = tf.data.Dataset.from_tensor_slices((arr(5, 4, 3), i32([0, 2, -1, 1, 3])))
    flip = lambda x, k: tf.cond(tf.random_uniform([], seed=1) < 0.5, lambda: tf.reverse(x, [1]), lambda: x)
    nested = lambda x, k: tf.cond(
        k > 0, lambda: tf.cond(k > 1, lambda: x * 2, lambda: x + tf.cast(6 // k, tf.float32)), lambda: -x
    )
    noisy = lambda x, k: tf.cond(k > 0, lambda: tf.random_uniform([2], seed=2), lambda: x[0, :2])
    looped = lambda x, k: tf.while_loop(
        lambda i, t: i < k, lambda i, t: (i + 1, t + tf.random_uniform([], seed=3)), (0, 0.0)
    )[1]
    functions = [
        flip,
        nested,
        noisy,
        looped,
        lambda x, k: (x[k], table[k]),
        lambda x, k: tf.slice(x, [k, 1], [2, 2]),
        lambda x, k: tf.random_crop(x, [2, 2], seed=4),
        lambda x, k: tf.cond(k > 0, lambda: x[0], lambda: x[:, 0]),
        lambda x, k: tf.map_fn(tf.reduce_sum, x),
        lambda x, k: tf.roll(x, k, 0),
        lambda x, k: tf.cond(k > 1, lambda: "big", lambda: "small"),
    ]
    return [_passes(tf, d.map(f)) for f in functions]


def reads_inside_branches_and_loops(tf, tmp):
    iterator = tf.data.Dataset.range(1, 9).map(tf.square).make_one_shot_iterator()
    flag = tf.placeholder(tf.bool, [])
    maybe = tf.cond(flag, iterator.get_next, lambda: tf.constant(0, tf.int64))
    total = tf.while_loop(
        lambda i, t: i < 3, lambda i, t: (i + 1, t + iterator.get_next()), (0, np.int64(0)), parallel_iterations=1
    )[1]
    with tf.Session() as sess:
        return [sess.run(maybe, {flag: value}) for value in (True, False, True)] + drain(tf, sess, total)


def maps_before_between_and_after_batches(tf, tmp):
    d = (
        tf.data.Dataset.from_tensor_slices(arr(7, 2))
        .map(lambda x: x - tf.reduce_mean(x))
        .shuffle(7, 1)
        .repeat(2)
        .batch(3, True)
    )
    d = (
        d.map(lambda x: (x - tf.reduce_mean(x, 0), tf.shape(x)[0]), tf.data.experimental.AUTOTUNE)
        .batch(3)
        .map(lambda x, n: {"x": tf.reduce_max(x, 0), "n": tf.reduce_sum(n)})
    )
    chain = tf.data.Dataset.range(3)
    for _ in range(40):
        chain = chain.map(lambda x: x + 1)
    return [
        elements(tf, d),
        elements(tf, chain),
        elements(
            tf, tf.data.Dataset.range(5).apply(tf.data.experimental.map_and_batch(tf.square, 2, drop_remainder=True))
        ),
    ]


def captured_tensors_are_taken_at_initialisation(tf, tmp):
    D = tf.data.Dataset
    scale, count, outer = (
        tf.placeholder(tf.float32, []),
        tf.placeholder(tf.int64, []),
        D.from_tensor_slices(f32([1, 2])),
    )
    shifted = scale + 1
    d = (
        D.range(count)
        .flat_map(lambda k: outer.map(lambda x: x * scale + tf.cast(k, tf.float32)))
        .filter(lambda x: x > scale)
        .map(lambda x: tf.fill([count], x * shifted))
    )
    iterator = d.batch(2).make_initializable_iterator()
    x = iterator.get_next()
    with tf.Session() as sess:
        return [
            (sess.run(iterator.initializer, {scale: s, count: n}), drain(tf, sess, x))[1]
            for s, n in [(2, 2), (10, 3), (1, 0)]
        ]


def captured_variables_are_read_when_the_element_is(tf, tmp):
    found = []
    for use_resource in (False, True):
        v = tf.Variable(np.int64(10), use_resource=use_resource)
        iterator = tf.data.Dataset.range(6).map(lambda x: x + v).take(6).batch(2).make_initializable_iterator()
        x = iterator.get_next()
        with session(tf) as sess:
            sess.run(iterator.initializer)
            found += [sess.run(x), sess.run(v.assign_add(100)), sess.run(x)]
    counter = tf.Variable(1, use_resource=True)
    return found + _passes(
        tf, tf.data.Dataset.range(3).map(lambda x: (counter.assign_add(tf.cast(x, tf.int32)), counter + 0)[1]), 2
    )


def slices_of_a_variable_and_of_a_random_tensor(tf, tmp):
    D = tf.data.Dataset
    return _passes(
        tf, D.from_tensor_slices((tf.Variable(arr(3)), tf.random_uniform([3], seed=1))).repeat(2).batch(6), 2
    )


def python_functions_run_once_for_each_element_read(tf, tmp):
    calls = []

    def double(x):
        calls.append(int(x))
        return x * 2, b"x" * x

    def stop(x):
        if x == 2:
            raise StopIteration
        return x

    r = tf.data.Dataset.range
    d = r(100).map(lambda x: tuple(tf.py_func(double, [x], [tf.int64, tf.string])))
    return [
        elements(tf, d.take(5).batch(2)),
        list(calls),
        elements(tf, r(7).map(lambda x: tf.py_func(lambda v: -v, [x], tf.int64), 3).batch(4)),
        elements(tf, r(5).map(lambda x: tf.py_func(stop, [x], tf.int64)).repeat(2)),
    ]


def an_error_costs_its_element_only(tf, tmp):
    D = tf.data.Dataset
    bad = D.range(8).map(lambda x: 10 // (x - 2))
    checked = D.range(5).map(lambda x: (tf.group(tf.assert_less(x, np.int64(3))), x)[1])
    return [
        _passes(tf, d)
        for d in [
            bad,
            bad.batch(4),
            bad.take(100).batch(4),
            bad.take(4),
            bad.skip(4),
            bad.shard(2, 1),
            D.zip((bad, D.range(8))),
            D.zip((D.range(8), bad)),
            bad.shuffle(3, 1),
            bad.cache().repeat(2),
            D.range(2).interleave(lambda _: bad.take(4), 2, 2),
            bad.prefetch(2),
            bad.apply(tf.data.experimental.ignore_errors()).batch(4),
            D.range(4).filter(lambda x: 4 // (x - 1) > 0),
            checked,
        ]
    ]


def a_failed_step_has_used_its_element(tf, tmp):
    x = tf.data.Dataset.from_tensor_slices(f32([1, 0, 4])).make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        return _outcomes(tf, sess, tf.check_numerics(1 / x, "reciprocal"))


def filters(tf, tmp):
    D = tf.data.Dataset
    words = D.from_tensor_slices(["a", "", "b", ""])
    return [
        _flat(tf, D.range(20).filter(lambda x: tf.equal(x % 3, 0))),
        _flat(tf, D.range(5).filter(lambda x: False)),
        _flat(tf, D.range(3).filter(lambda x: x < 0).repeat()),
        _flat(tf, words.filter(lambda s: tf.not_equal(s, ""))),
        elements(tf, D.range(7).batch(3).filter(lambda b: tf.equal(tf.shape(b)[0], 3))),
        _flat(tf, D.range(9).map(tf.square).filter(lambda x: x > 9).shuffle(9, 1)),
    ]


def interleaves(tf, tmp):
    D = tf.data.Dataset
    run_of = lambda k: D.range(10 * k, 10 * k + k % 4)
    return [
        _flat(tf, D.range(9).interleave(run_of, *args)) for args in [(1,), (3,), (3, 2), (20, 3), (2, 5), (3, 2, 2)]
    ] + [
        _flat(tf, D.range(3).interleave(lambda k: D.from_generator(range, tf.int32, [], args=(k + 2,)), 2, 1, 2)),
        _flat(tf, D.range(9).apply(tf.data.experimental.parallel_interleave(run_of, 3, 2))),
    ]


def padded_batches(tf, tmp):
    D = tf.data.Dataset
    d = D.range(1, 6).map(lambda n: {"m": tf.ones([n % 3, n % 2 + 1]), "s": tf.fill([n], "a"), "n": n})
    shapes = {"m": [None, 3], "s": tf.TensorShape([None]), "n": []}
    vectors = D.range(4).map(tf.range)
    return [
        elements(tf, d.padded_batch(2, shapes)),
        elements(tf, d.padded_batch(3, shapes, {"m": -1.0, "s": "?", "n": np.int64(0)}, True)),
        repr(d.padded_batch(3, shapes, None, True)),
        elements(tf, D.from_tensor_slices(arr(3, 2)).padded_batch(2, tf.constant([3], tf.int64))),
        elements(tf, vectors.padded_batch(4, [-1])),
        _passes(tf, vectors.padded_batch(2, [2])),
        raised(tf, lambda: vectors.padded_batch(2, [1, 1])),
        raised(tf, lambda: vectors.padded_batch(2, [None], 1.0)),
        raised(tf, lambda: D.from_tensors([1, 2]).padded_batch(2, [1])),
    ]


def generators(tf, tmp):
    D = tf.data.Dataset

    def faulty():
        yield from (1, "a", [1], 2.9)
        raise KeyError("lost")

    def scaled(factor, name):
        return ({"x": np.arange(k) * factor, "name": name + b"!", "pair": (k, "文")} for k in range(3))

    types = {"x": tf.float32, "name": tf.string, "pair": (tf.int8, tf.string)}
    return [
        _passes(tf, D.from_generator(faulty, tf.int32, [])),
        elements(tf, D.from_generator(scaled, types, args=(0.5, "n")).repeat(2)),
        _passes(tf, D.from_generator(lambda: [(1, 2, 3), (1, 2)], (tf.int32, tf.int32))),
        raised(tf, lambda: D.from_generator(faulty(), tf.int32)),
    ]


def cache_computes_once_in_a_pass(tf, tmp):
    starts = []
    d = tf.data.Dataset.from_generator(
        lambda: starts.append(1) or ([k] * k for k in range(3)), tf.int32, [None]
    ).cache()
    noisy = tf.data.Dataset.range(2).map(lambda x: tf.random_uniform([], seed=1)).cache()
    return [_passes(tf, d.repeat(3)), len(starts), _flat(tf, noisy.repeat(2))]


def feedable_iterators(tf, tmp):
    D = tf.data.Dataset
    train, test = (
        D.range(3).repeat().batch(2).make_one_shot_iterator(),
        D.from_generator(lambda: [[7], [8, 9]], tf.int64, [None]).make_initializable_iterator(),
    )
    other, handle = D.from_tensors(1.0).make_one_shot_iterator(), tf.placeholder(tf.string, [])
    total = tf.reduce_sum(tf.data.Iterator.from_string_handle(handle, tf.int64, [None]).get_next())
    default = tf.data.Iterator.from_string_handle(
        tf.placeholder_with_default(train.string_handle(), []), tf.int64
    ).get_next()
    with tf.Session() as sess:
        a, b, c = sess.run([train.string_handle(), test.string_handle(), other.string_handle()])
        early = raised(tf, lambda: sess.run(total, {handle: b}))
        sess.run(test.initializer)
        return [early, [sess.run(total, {handle: h}) for h in (a, b, a, b, a)], sess.run(default)] + [
            raised(tf, lambda: sess.run(total, {handle: h})) for h in (b, c, b"nonsense")
        ]


def reinitializable_iterator_over_unlike_pipelines(tf, tmp):
    D = tf.data.Dataset
    iterator = tf.data.Iterator.from_structure({"x": tf.float32})
    rows = D.from_tensor_slices({"x": arr(3, 2)})
    datasets = [
        rows.batch(2),
        rows.shuffle(3, 1).map(lambda e: {"x": e["x"] * 2}),
        D.from_generator(lambda: [{"x": 1}], {"x": tf.float32}),
        rows.batch(2),
    ]
    x = iterator.get_next()["x"] + 1
    with tf.Session() as sess:
        return [(sess.run(iterator.make_initializer(d)), drain(tf, sess, x))[1] for d in datasets] + [
            raised(tf, lambda: iterator.initializer),
            raised(tf, lambda: iterator.make_initializer(D.from_tensors({"x": 1}))),
            raised(tf, lambda: iterator.make_initializer(D.from_tensors({"y": 1.0}))),
            raised(tf, lambda: tf.data.Iterator.from_structure(tf.int64, [2]).make_initializer(D.range(3))),
        ]


def reads_that_wait_for_other_ops(tf, tmp):
    iterator = tf.data.Dataset.range(10).shuffle(10, 1).map(lambda x: x * 2).batch(2).make_initializable_iterator()
    first = iterator.get_next()
    with tf.control_dependencies([first]):
        second = iterator.get_next()
    with tf.control_dependencies([iterator.initializer]):
        restarted = iterator.get_next()
    with tf.Session() as sess:
        return [sess.run(restarted), sess.run([first, second]), sess.run(restarted), sess.run(first)]


def feeding_an_element_leaves_the_iterator_alone(tf, tmp):
    x, y = tf.data.Dataset.from_tensor_slices(([1, 2, 3], [10, 20, 30])).make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        return [
            sess.run(x * 2, {x: 7}),
            sess.run(x + y, {x: 7}),
            sess.run(x + y),
            tf.gradients(tf.cast(x, tf.float32), tf.constant(1.0)),
        ]


def sessions_have_their_own_positions(tf, tmp):
    x = tf.data.make_one_shot_iterator(tf.data.Dataset.range(5)).get_next()
    a, b = tf.Session(), tf.Session()
    return [a.run(x), a.run(x), b.run(x), a.run(x)]


def mistakes_in_building(tf, tmp):
    D = tf.data.Dataset
    r, v = D.range(3), tf.Variable(1, use_resource=True)
    return [
        raised(tf, f)
        for f in [
            lambda: r.map(lambda x: None),
            lambda: r.flat_map(lambda x: x),
            lambda: r.filter(lambda x: x),
            lambda: D.from_tensor_slices(1),
            lambda: D.zip([r, r]),
            lambda: r.concatenate(D.from_tensors(1.0)),
            lambda: r.concatenate(D.zip((r, r))),
            lambda: r.map(lambda x, y: x),
            lambda: r.batch(1.5),
            lambda: r.apply(lambda d: 1),
            lambda: r.map(lambda x: v + 0).make_one_shot_iterator(),
            lambda: D.from_tensor_slices(tf.random_uniform([2])).make_one_shot_iterator(),
            lambda: r.map(lambda x: x + tf.get_default_graph().get_tensor_by_name("nothing:0")),
            lambda: tf.data.TextLineDataset(r),
            lambda: r.apply(tf.data.experimental.unbatch()),
        ]
    ]


def mistakes_in_arguments(tf, tmp):
    r = tf.data.Dataset.range(3)
    a, b = tf.placeholder_with_default(arr(2), None), tf.placeholder_with_default(arr(3), None)
    return [
        _start(tf, d)
        for d in [
            r.batch(0),
            r.shuffle(0),
            r.shard(2, 2),
            r.shard(0, 0),
            r.prefetch(-2),
            r.map(tf.square, 0),
            r.interleave(lambda x: r, 0),
            r.interleave(lambda x: r, 1, 0),
            tf.data.Dataset.from_tensor_slices((a, b)),
            r.take(tf.placeholder_with_default(np.int64([1]), None)),
        ]
    ]


def text_lines(tf, tmp):
    names = [_write("a.txt", b"one\r\n\ntw\ro\n\xe6\x96\x87\0"), _write("empty.txt", b""), _write("b.txt", b"x\ny\n")]
    T = tf.data.TextLineDataset
    return [
        _flat(tf, T(names)),
        _flat(tf, T(names, num_parallel_reads=3)),
        _flat(tf, T(tf.data.Dataset.from_tensor_slices(names)).skip(3)),
        _flat(tf, T(_write("c.gz", b"p\nq", gzip.open), "GZIP")),
        _passes(tf, T("missing.txt"))[0][0],
        _passes(tf, T("a.txt", "RAR"))[0][0],
    ]


def records_of_fixed_length(tf, tmp):
    F = tf.data.FixedLengthRecordDataset
    name = _write("r.bin", b"HH" + bytes(range(12)) + b"F")
    return [
        _flat(tf, F([name, name], 4, 2, 1).map(lambda r: tf.decode_raw(r, tf.uint8))),
        _flat(tf, F(name, 5)),
        _passes(tf, F(name, 4))[0][0],
    ]


def files_by_pattern(tf, tmp):
    os.mkdir("in")
    for name in ("c.txt", "a.txt", "b.txt", "d.csv"):
        _write("in/" + name, b"")
    L = tf.data.Dataset.list_files
    return [
        _flat(tf, L("in/*.txt", shuffle=False)),
        _flat(tf, L(["in/*.txt", "in/d*"], seed=1).repeat(2)),
        _start(tf, L("in/*.png")),
    ]


def a_damaged_record_file(tf, tmp):
    with tf.python_io.TFRecordWriter("good") as writer:
        for record in (b"one", b"two", b"three"):
            writer.write(record)
    with open("good", "rb") as file:
        content = file.read()
    return [
        _passes(tf, tf.data.TFRecordDataset([_write("bad", bad), "good"]))
        for bad in (content[:-3], content.replace(b"two", b"twp"))
    ]


def _examples(tf):
    return [
        _example(tf, n=[1], point=f32([1, 2]), tags=[b"a", b"b\0"], steps=[1, 2, 3, 4]),
        _example(tf, n=[-(2**40)], tags=None, steps=[]),
        _example(tf, n=[3], point=f32([5, 6]), tags=[b"c"], steps=[5, 6], other=[9]),
    ]


def _features(tf):
    return {
        "n": tf.FixedLenFeature([], tf.int64),
        "point": tf.FixedLenFeature([2, 1], tf.float32, [-1, -2]),
        "name": tf.FixedLenFeature((), tf.string, "none"),
        "tags": tf.VarLenFeature(tf.string),
        "steps": tf.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "weights": tf.FixedLenSequenceFeature([], tf.float32, True),
    }


def examples_one_and_many(tf, tmp):
    records, features = _examples(tf), _features(tf)
    parsed = [tf.parse_single_example(fed(tf, np.array(r, object)), features) for r in records]
    parsed += [tf.io.parse_example(fed(tf, np.array(batch, object), [None]), features) for batch in (records, [])]
    return [
        [{k: _parts(v) for k, v in values.items()} for values in run(tf, parsed)],
        [{k: str(v.shape) for k, v in x.items()} for x in parsed[2:4]],
    ]


def examples_that_do_not_fit(tf, tmp):
    F = tf.FixedLenFeature
    specs = [
        F([], tf.int64),
        F([], tf.int64, 5),
        F([], tf.float32, 1.0),
        tf.VarLenFeature(tf.float32),
        tf.FixedLenSequenceFeature([2], tf.int64, True),
    ]
    records = [_example(tf), _example(tf, a=None), _example(tf, a=[]), _example(tf, a=[1, 2, 3]), b"\x0f"]
    return (
        [
            [run_raises(tf, tf.parse_single_example(fed(tf, np.array(r, object)), {"a": s})) for s in specs]
            for r in records
        ]
        + [
            run_raises(
                tf,
                tf.parse_example(records[:1], {"label": specs[0]}, example_names=["first"]),
                "label",
                "first",
                "required",
            )
        ]
        + [
            raised(tf, lambda: tf.parse_example(records, features))
            for features in (
                {},
                {"a": 1},
                {"a": F([None], tf.int64)},
                {"a": F([2], tf.int64, [1, 2, 3])},
                {"a": tf.FixedLenSequenceFeature([], tf.int64)},
            )
        ]
    )


def examples_in_datasets(tf, tmp):
    d, features = tf.data.Dataset.from_tensor_slices(_examples(tf)), _features(tf)
    single = lambda keys: lambda r: tf.parse_single_example(r, {k: features[k] for k in keys})
    sparse = d.map(single(["n", "tags"]))
    datasets = [
        d.map(single(["n", "point", "name"])).shuffle(3, 1).batch(2),
        sparse,
        sparse.batch(2),
        d.batch(2).map(lambda r: tf.parse_example(r, features)),
        sparse.map(lambda e: {"t": tf.sparse.to_dense(e["tags"], "")}).padded_batch(3, {"t": [None]}),
        d.map(single(["steps"])),
        sparse.batch(3).apply(tf.data.experimental.unbatch()),
    ]
    return [[{k: _parts(v) for k, v in e.items()} for e in elements(tf, x)] for x in datasets] + [
        sparse.output_classes["tags"] is tf.SparseTensor,
        repr(sparse.batch(2)),
    ]


def sparse_tensors(tf, tmp):
    x = tf.SparseTensor([[0, 1], [2, 0]], [1.5, 2.5], [3, 2])
    p = tf.sparse_placeholder(tf.int32, [None, 3], name="p")
    dense = lambda indices, **options: tf.sparse_tensor_to_dense(
        tf.SparseTensor(fed(tf, np.int64(indices)), [1, 2], [3]), **options
    )
    values = fed(tf, f32([1, 2]))
    with tf.Session() as sess:
        given = [
            sess.run(tf.sparse_tensor_to_dense(p, -1), {p: value})
            for value in (tf.SparseTensorValue([[1, 2]], [7], [2, 3]), (np.zeros((0, 2)), [], [1, 3]))
        ]
        whole = x.eval()
    return [
        given,
        type(whole).__name__,
        _parts(whole),
        x.shape.as_list(),
        x.dtype.name,
        str(p),
        [_parts(e) for e in elements(tf, tf.data.Dataset.from_tensor_slices(x))],
        run(
            tf,
            [
                tf.sparse_to_dense([0, 2], [4], 5),
                tf.sparse_to_dense(1, [2], True, False),
                dense([[2], [0]], validate_indices=False),
            ],
        ),
        with_grads(tf, tf.sparse_to_dense([[0, 1], [1, 0]], [2, 2], values), [values]),
        [run_raises(tf, dense(i)) for i in ([[2], [0]], [[1], [1]], [[0], [3]], [[-1], [0]])],
        raised(tf, lambda: tf.SparseTensor([[0]], [1, 2], [3])),
    ]


def raw_bytes(tf, tmp):
    text = fed(tf, np.array([[bytes(range(8)), b"\0\0\x80\x3f\0\0\0\0"]], object))
    return [
        run(
            tf,
            [tf.decode_raw(text, d) for d in (tf.uint8, tf.int16, tf.int32, tf.int64, tf.float16)]
            + [
                tf.decode_raw(text, tf.uint16, little_endian=False),
                tf.io.decode_raw(["", ""], tf.int32),
                tf.decode_raw(bytes=b"\0\0\x80\x3f", out_type=tf.float32),
            ],
        ),
        str(tf.decode_raw(text, tf.uint8).shape),
        run_raises(tf, tf.decode_raw("abc", tf.int16)),
        run_raises(tf, tf.decode_raw(["a", "bc"], tf.uint8)),
    ]


def numbers_from_text(tf, tmp):
    texts = [
        " 1 ",
        "+1",
        "1_0",
        "0x1A",
        "",
        "1.0",
        "1e3",
        "2147483648",
        "-0",
        "-inf",
        "NaN",
        "Infinity",
        "1e50",
        ".5",
        "1f",
        "1 2",
    ]
    text = tf.placeholder(tf.string)
    with tf.Session() as sess:

        def outcome(x, value):
            return raised(tf, lambda: sess.run(x, {text: value})).replace("no error", "") or sess.run(x, {text: value})

        return [
            [outcome(x, value) for value in texts + [[["1", "2"]], []]]
            for x in [tf.strings.to_number(text, d) for d in (tf.float32, tf.float64, tf.int32, tf.int64)]
        ]


def csv_records(tf, tmp):
    texts = [
        '1,"a""b"',
        '1,a"b',
        '1,"a"b',
        '1,"a',
        "1,",
        ",",
        " 1, a",
        "",
        "1,a\n",
        '"1","a\n,b"',
        '1,""',
        "1,a,",
        "x,a",
        '"1",',
    ]
    text = tf.placeholder(tf.string)
    x = tf.decode_csv(text, [[7], ["d"]])
    with tf.Session() as sess:
        found = [
            raised(tf, lambda: sess.run(x, {text: t})).replace("no error", "") or sess.run(x, {text: t}) for t in texts
        ]
    lines = tf.data.Dataset.from_tensor_slices(["1.5,2,a", ",3,b", "2.5,,c", "4,5,"])
    return found + [
        run(
            tf,
            tf.io.decode_csv(
                [['1;?;"q;4'], ["2;3.5;r;5"]],
                [tf.constant([], tf.int64), np.float64(-1), ""],
                ";",
                False,
                na_value="?",
                select_cols=[0, 1, 2],
            ),
        ),
        _passes(tf, lines.map(lambda line: tf.decode_csv(line, [[0.0], tf.constant([], tf.int32), ["?"]]))),
        raised(tf, lambda: tf.decode_csv("1,2", [[1], [2]], select_cols=[1, 0])),
        raised(tf, lambda: tf.decode_csv("1", [[1, 2]])),
    ]
