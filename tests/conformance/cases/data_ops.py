"""Every in-memory source, transformation and iterator of tf.data."""

import collections

import numpy as np

from kit import arr, as_one_batch, drain, elements, f32, i32, outcomes, passes, raised, raised_at_start, run, session


Pair = collections.namedtuple("Pair", "left right")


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
        as_one_batch(tf, D.range(*args))
        for args in [(0,), (-3,), (2, 5), (5, 2, -1), (1, 10, 4), (2**63 - 3, 2**63 - 1)]
    ] + [
        as_one_batch(tf, D.range(200000).skip(65530).take(10)),
        raised(tf, D.range),
        raised_at_start(tf, D.range(0, 5, 0)),
    ]


def take_skip_shard_and_repeat(tf, tmp):
    r = tf.data.Dataset.range
    return [
        as_one_batch(tf, d)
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
        passes(tf, d.batch(100), 2)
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
        passes(tf, d)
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
        as_one_batch(tf, d)[0][::1499]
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
        passes(tf, d, 2)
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
    return [passes(tf, d.map(f)) for f in functions]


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
    return found + passes(
        tf, tf.data.Dataset.range(3).map(lambda x: (counter.assign_add(tf.cast(x, tf.int32)), counter + 0)[1]), 2
    )


def slices_of_a_variable_and_of_a_random_tensor(tf, tmp):
    D = tf.data.Dataset
    return passes(tf, D.from_tensor_slices((tf.Variable(arr(3)), tf.random_uniform([3], seed=1))).repeat(2).batch(6), 2)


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
        passes(tf, d)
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
        return outcomes(tf, sess, tf.check_numerics(1 / x, "reciprocal"))


def filters(tf, tmp):
    D = tf.data.Dataset
    words = D.from_tensor_slices(["a", "", "b", ""])
    return [
        as_one_batch(tf, D.range(20).filter(lambda x: tf.equal(x % 3, 0))),
        as_one_batch(tf, D.range(5).filter(lambda x: False)),
        as_one_batch(tf, D.range(3).filter(lambda x: x < 0).repeat()),
        as_one_batch(tf, words.filter(lambda s: tf.not_equal(s, ""))),
        elements(tf, D.range(7).batch(3).filter(lambda b: tf.equal(tf.shape(b)[0], 3))),
        as_one_batch(tf, D.range(9).map(tf.square).filter(lambda x: x > 9).shuffle(9, 1)),
    ]


def interleaves(tf, tmp):
    D = tf.data.Dataset
    run_of = lambda k: D.range(10 * k, 10 * k + k % 4)
    return [
        as_one_batch(tf, D.range(9).interleave(run_of, *args))
        for args in [(1,), (3,), (3, 2), (20, 3), (2, 5), (3, 2, 2)]
    ] + [
        as_one_batch(
            tf, D.range(3).interleave(lambda k: D.from_generator(range, tf.int32, [], args=(k + 2,)), 2, 1, 2)
        ),
        as_one_batch(tf, D.range(9).apply(tf.data.experimental.parallel_interleave(run_of, 3, 2))),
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
        passes(tf, vectors.padded_batch(2, [2])),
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
        passes(tf, D.from_generator(faulty, tf.int32, [])),
        elements(tf, D.from_generator(scaled, types, args=(0.5, "n")).repeat(2)),
        passes(tf, D.from_generator(lambda: [(1, 2, 3), (1, 2)], (tf.int32, tf.int32))),
        raised(tf, lambda: D.from_generator(faulty(), tf.int32)),
    ]


def cache_computes_once_in_a_pass(tf, tmp):
    starts = []
    d = tf.data.Dataset.from_generator(
        lambda: starts.append(1) or ([k] * k for k in range(3)), tf.int32, [None]
    ).cache()
    noisy = tf.data.Dataset.range(2).map(lambda x: tf.random_uniform([], seed=1)).cache()
    return [passes(tf, d.repeat(3)), len(starts), as_one_batch(tf, noisy.repeat(2))]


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
        raised_at_start(tf, d)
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
