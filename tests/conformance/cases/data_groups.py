"""Datasets of datasets, and the transformations that group, scan, mix or consume elements."""

import os

import numpy as np

from kit import (
    arr,
    drain,
    elements,
    f32,
    fed,
    i32,
    outcomes,
    passes,
    raised,
    raised_at_start,
    run,
    run_raises,
    session,
    submodule,
)


def _ragged(tf, lengths):
    return tf.data.Dataset.from_tensor_slices(i32(lengths)).map(lambda n: tf.range(n) + n)


def _failing_at(tf, count, *places):
    values = f32([np.nan if k in places else k for k in range(count)])
    return tf.data.Dataset.from_tensor_slices(values).map(lambda x: tf.check_numerics(x, "bad"))


def windows(tf, tmp):
    settings = [(3,), (3, 1), (3, 2, 2), (2, 5, 1), (3, 1, 3, True), (20,), (20, 1, 1, True)]
    return [elements(tf, tf.data.Dataset.range(9).window(*x).flat_map(lambda w: w.batch(99))) for x in settings]


def windows_of_nests_and_of_unequal_shapes(tf, tmp):
    D = tf.data.Dataset
    pairs = D.from_tensor_slices({"a": arr(5, 2), "b": list("vwxyz")}).window(2)
    return [
        elements(tf, pairs.flat_map(lambda w: D.zip((w["a"], w["b"])).batch(2))),
        elements(tf, _ragged(tf, [1, 3, 3, 0, 2]).window(3, 1).flat_map(lambda w: w.padded_batch(3, [None]))),
        elements(tf, D.range(7).window(3).interleave(lambda w: w, 2)),
        elements(tf, D.range(8).window(2).window(2).flat_map(lambda ws: ws.flat_map(lambda w: w.take(1)).batch(5))),
    ]


def windows_with_errors(tf, tmp):
    source = _failing_at(tf, 9, 2)
    nested = [passes(tf, source.window(*x).flat_map(lambda w: w.batch(9))) for x in [(2, 1), (2, 3), (2, 2, 2)]]
    sliding = passes(tf, source.apply(tf.contrib.data.sliding_window_batch(3, window_shift=2)))
    return nested, sliding, raised_at_start(tf, source.window(0)), raised_at_start(tf, source.window(2, 1, 0))


def datasets_as_elements(tf, tmp):
    D = tf.data.Dataset
    outer = D.range(2)
    return [
        elements(tf, D.range(4).map(D.range).flat_map(lambda d: d.concatenate(outer))),
        elements(
            tf,
            D.from_tensors(10)
            .map(lambda n: (D.range(3), n))
            .flat_map(lambda d, n: d.map(lambda x: tf.to_int32(x) + n)),
        ),
        elements(tf, D.range(7).window(3).map(lambda w: w.reduce(np.int64(0), tf.add))),
        elements(tf, D.range(5).window(2).map(lambda w: tf.data.experimental.get_single_element(w.batch(2)))),
    ]


def a_dataset_through_a_cond(tf, tmp):
    D, E = tf.data.Dataset, tf.data.experimental
    flag, first, second = tf.placeholder(tf.bool, []), D.range(3), D.range(10, 12)
    picked = tf.cond(flag, lambda: E.to_variant(first), lambda: E.to_variant(second))
    iterator = E.from_variant(picked, E.get_structure(first))
    iterator = tf.data.make_initializable_iterator(iterator.map(tf.negative))
    element = iterator.get_next()
    with tf.Session() as sess:
        return [(sess.run(iterator.initializer, {flag: x}), drain(tf, sess, element))[1] for x in (True, False)]


def reduce(tf, tmp):
    D = tf.data.Dataset
    scale, count = tf.Variable(2.0, use_resource=True), fed(tf, np.int64(4))
    rows = D.from_tensor_slices(arr(5, 3))
    grown = D.range(count).reduce(tf.zeros([0], tf.int64), lambda state, x: tf.concat([state, [x]], 0))
    moments = rows.reduce({"n": 0, "sum": tf.zeros(3)}, lambda s, x: {"n": s["n"] + 1, "sum": s["sum"] + scale * x})
    wrong = raised(tf, lambda: rows.reduce(0, lambda state, x: x))
    failing = run_raises(tf, _failing_at(tf, 4, 2).reduce(0.0, tf.add))
    return run(tf, [grown, moments, D.range(0).reduce(7, lambda s, x: s + 1)]), grown.shape.as_list(), wrong, failing


def single_elements(tf, tmp):
    D, single = tf.data.Dataset, tf.data.experimental.get_single_element
    batch = single(D.from_tensor_slices(fed(tf, arr(3, 2), [None, 2])).map(lambda x: (x * 2, {"s": "a"})).batch(9))
    return run(tf, batch), run_raises(tf, single(D.range(0)), "empty"), run_raises(tf, single(D.range(2)), "more than")


def scans(tf, tmp):
    D, E = tf.data.Dataset, tf.data.experimental
    fibonacci = D.range(6).apply(E.scan([0, 1], lambda a, _: (tf.stack([a[1], a[0] + a[1]]), a[1])))
    growing = D.range(3).apply(E.scan(tf.zeros([1]), lambda s, x: (tf.concat([s, s + 1], 0), (s, x))))
    return [
        elements(tf, fibonacci.repeat(2)),
        elements(tf, growing),
        growing.output_shapes[0].as_list(),
        passes(tf, _failing_at(tf, 4, 1).apply(E.scan(0.0, lambda s, x: (s + x, s)))),
        elements(tf, E.Counter(3, -2).take(4)),
        elements(tf, E.Counter(0.5, 0.25, tf.float32).take(3)),
        raised(tf, lambda: D.range(2).apply(E.scan(0, lambda s, x: x))),
    ]


def take_while_and_unique(tf, tmp):
    D, E = tf.data.Dataset, tf.data.experimental
    return [
        [elements(tf, D.range(5).apply(E.take_while(lambda x, n=n: x < n)).repeat(2)) for n in (0, 3, 9)],
        elements(tf, D.from_tensor_slices([3, 1, 3, 2, 1]).apply(E.unique()).repeat(2)),
        elements(tf, D.from_tensor_slices([["a", "b"], ["b", "a"], ["a", "b"]]).apply(E.unique())),
        raised(tf, lambda: D.from_tensors(1.0).apply(E.unique())),
    ]


def groups_by_window(tf, tmp):
    D, group = tf.data.Dataset, tf.data.experimental.group_by_window
    numbers = D.from_tensor_slices(np.int64([5, 2, 8, 1, 4, 7, 3, 0, 9, 6, 11]))
    return [
        elements(tf, numbers.apply(group(lambda x: x % 3, lambda key, w: w.batch(9), 3))),
        elements(
            tf, numbers.apply(group(lambda x: -(x % 2), lambda k, w: w.map(lambda x: (k, x)), None, lambda k: 2 - k))
        ),
        elements(tf, numbers.apply(group(lambda x: 0, lambda key, w: w.shuffle(4, seed=3), 4))),
        passes(tf, _failing_at(tf, 6, 1).apply(group(lambda x: tf.to_int64(x) % 2, lambda key, w: w.batch(9), 2))),
        passes(tf, D.range(2).apply(group(lambda x: x, lambda key, w: w, None, lambda key: key))),
        raised(tf, lambda: numbers.apply(group(lambda x: x, lambda key, w: key, 2))),
    ]


def groups_by_reducer(tf, tmp):
    D, E = tf.data.Dataset, tf.data.experimental
    mean = E.Reducer(lambda key: (0.0, 0.0), lambda s, x: (s[0] + tf.to_float(x), s[1] + 1), lambda a, b: a / b)
    listing = E.Reducer(lambda key: [key], lambda s, x: tf.concat([s, [x]], 0), lambda s: s)
    start = E.Reducer(lambda key: tf.expand_dims(key, 0), listing.reduce_func, listing.finalize_func)
    return [
        elements(tf, D.range(9, 0, -1).apply(E.group_by_reducer(lambda x: x % 4, mean))),
        elements(tf, D.range(7).apply(E.group_by_reducer(lambda x: -(x % 2), start))),
        run(tf, tf.contrib.data.reduce_dataset(D.range(5), E.Reducer(lambda _: np.int64(0), tf.add, tf.negative))),
    ]


def buckets_by_length(tf, tmp):
    source = _ragged(tf, [1, 4, 2, 6, 3, 0, 5, 4, 7, 2])

    def bucketed(source=source, boundaries=(3, 5), length=tf.size, **options):
        bucket = tf.data.experimental.bucket_by_sequence_length(length, boundaries, [2, 3, 1], **options)
        return source.apply(bucket)

    pairs = source.map(lambda x: (x, {"n": tf.size(x)}))
    return [
        elements(tf, bucketed()),
        elements(tf, bucketed(drop_remainder=True, padding_values=-1, padded_shapes=[8])),
        elements(tf, bucketed(pairs, length=lambda x, rest: rest["n"])),
        passes(tf, bucketed(source.take(3), pad_to_bucket_boundary=True)),
        raised(tf, lambda: elements(tf, bucketed(pad_to_bucket_boundary=True)), "bucket_boundaries"),
        elements(tf, bucketed(_ragged(tf, [2, 4, 2, 4]), no_padding=True)),
        bucketed().output_shapes.as_list(),
    ]


def mixtures(tf, tmp):
    D, E = tf.data.Dataset, tf.data.experimental
    parts = [D.range(4), D.range(10, 12), D.range(20, 26)]
    return [
        elements(tf, E.choose_from_datasets(parts, D.range(3).repeat())),
        elements(tf, E.choose_from_datasets(parts, D.from_tensor_slices(np.int64([1, 1, 1, 0])))),
        passes(tf, E.choose_from_datasets(parts, D.from_tensor_slices(np.int64([-1, 2])))),
        elements(tf, E.RandomDataset(5).take(5).repeat(2)),
        elements(tf, E.sample_from_datasets(parts, seed=4)),
        elements(tf, E.sample_from_datasets(parts, [0.6, 0.3, 0.1], seed=4)),
        elements(tf, E.sample_from_datasets(parts, D.from_tensors([0.2, 0.2, 0.6]).repeat(), seed=9)),
    ]


def resampling(tf, tmp):
    classes = (np.random.RandomState(0).uniform(size=120) < 0.2).astype(np.int32)
    source = tf.data.Dataset.from_tensor_slices((classes, np.arange(120)))

    def resampled(target, initial):
        resample = tf.data.experimental.rejection_resample(lambda c, _: c, target, initial, seed=7)
        return elements(tf, source.apply(resample).take(40).batch(40))

    return resampled([0.5, 0.5], [0.8, 0.2]), resampled([0.5, 0.5], None), resampled([0.0, 1.0], [0.8, 0.2])


def sparse_rows_and_batches(tf, tmp):
    D, batch = tf.data.Dataset, tf.data.experimental.dense_to_sparse_batch
    sparse = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], [1.0, 2.0, 3.0], [4, 3])
    squares = D.range(1, 4).map(lambda n: tf.fill([n, n], n))
    return [
        elements(tf, D.from_sparse_tensor_slices(sparse)),
        [tuple(x) for x in elements(tf, _ragged(tf, [2, 0, 3]).apply(batch(2, [4])))],
        [tuple(x) for x in elements(tf, squares.apply(batch(2, [3, None])))],
        passes(tf, _ragged(tf, [5]).apply(batch(2, [4]))),
        passes(tf, squares.take(1).apply(batch(2, [4]))),
    ]


def cardinalities(tf, tmp):
    D = tf.data.Dataset
    five, unknown = D.range(5), D.range(5).filter(lambda x: True)
    sets = [five.batch(2), five.batch(2, True), five.repeat(), five.repeat(3).skip(4), unknown, unknown.repeat(0)]
    sets += [five.repeat().take(7), five.take(9), D.zip((five, five.repeat())), five.concatenate(unknown)]
    sets += [five.shard(2, 1), five.window(2, 2, 2, True), five.window(2), five.map(tf.abs).shuffle(2).cache()]
    sets += [D.from_tensors([1, 2]), D.from_tensor_slices([1, 2]), D.range(7, 0, -3), five.flat_map(D.range)]
    return run(tf, [tf.data.experimental.cardinality(x) for x in sets])


def options(tf, tmp):
    source = tf.data.Dataset.range(5).shuffle(5, seed=2).repeat(2)
    plain, threads, clash = tf.data.Options(), tf.data.Options(), tf.data.Options()
    plain.experimental_optimization.apply_default_optimizations = False
    threads.experimental_threading.private_threadpool_size = 2
    threads.experimental_deterministic, clash.experimental_deterministic = True, False
    both = tf.data.Dataset.zip((source.with_options(plain), source.with_options(threads))).options()
    return [
        [elements(tf, source.with_options(x).batch(10)) for x in (plain, threads)],
        passes(tf, source.with_options(plain).batch(10)),
        [both.experimental_deterministic, both.experimental_optimization.apply_default_optimizations],
        raised(tf, lambda: source.with_options(threads).with_options(clash)),
        raised(tf, lambda: setattr(plain, "experimental_determinism", True)),
        raised(tf, lambda: setattr(plain, "experimental_deterministic", 3)),
    ]


def optional_values(tf, tmp):
    E = tf.data.experimental
    x = fed(tf, arr(2))
    some = E.Optional.from_value({"a": x, "b": ("s", 3)})
    none = E.Optional.none_from_structure(some.value_structure)
    following = E.get_next_as_optional(tf.data.Dataset.range(2).make_one_shot_iterator())
    value = tf.cond(following.has_value(), following.get_value, lambda: tf.constant(-1, tf.int64))
    with session(tf) as sess:
        read = [sess.run(value) for _ in range(4)]
    gradient = tf.gradients(E.Optional.from_value((x * x, x)).get_value()[0], x)
    return (
        run(tf, [some.has_value(), some.get_value(), none.has_value(), gradient]),
        run_raises(tf, none.get_value()),
        read,
    )


def structures(tf, tmp):
    E = tf.data.experimental
    found = E.get_structure(tf.data.Dataset.from_tensors((1.0, {"a": [1, 2]})).batch(2))
    pair = E.TensorStructure(tf.float32, [None]), {"a": E.TensorStructure(tf.int32, [None, 2])}
    windows = E.get_structure(tf.data.Dataset.range(2).window(1))
    return [
        found == E.NestedStructure(pair),
        found.is_compatible_with(E.Structure.from_value(([1.0], {"a": [[1, 2]]}))),
        found.is_compatible_with(E.Structure.from_value(([1.0], {"a": [[1]]}))),
        E.SparseTensorStructure(tf.int32, [2]).is_compatible_with(E.TensorStructure(tf.int32, [2])),
        isinstance(windows, E.Structure),
    ]


def elements_dealt_to_devices(tf, tmp):
    module = submodule(tf, "python.data.ops.multi_device_iterator_ops")
    iterator = module.MultiDeviceIterator(tf.data.Dataset.range(7), ["/cpu:0", "/device:CPU:0"])
    first, second = iterator.get_next()
    with tf.Session() as sess:
        sess.run(iterator.initializer)
        found = [sess.run([first, second]), sess.run(second), sess.run(first), drain(tf, sess, [first, second])]
        sess.run(iterator.initializer)
        return found, sess.run([first, second])


def restored_iterators(tf, tmp):
    def graph(make):
        with tf.Graph().as_default() as built:
            count = tf.placeholder_with_default(np.int64(7), [], name="count")
            iterator = make(count)
            tf.add_to_collection("saveable_objects", tf.data.experimental.make_saveable_from_iterator(iterator))
            return built, iterator, iterator.get_next(), tf.train.Saver()

    def resumed(make, start):
        built, iterator, element, saver = graph(make)
        with tf.Session(graph=built) as sess:
            start(sess, iterator)
            before = [sess.run(element) for _ in range(3)]
            path = saver.save(sess, os.path.join(tmp, "position"))
            rest = outcomes(tf, sess, element)
        built, _, element, saver = graph(make)
        with tf.Session(graph=built) as sess:
            saver.restore(sess, path)
            return before, rest, outcomes(tf, sess, element)

    D = tf.data.Dataset
    one_shot = resumed(
        lambda _: D.range(5).shuffle(3, seed=1).repeat(2).batch(2).make_one_shot_iterator(), lambda *_: 0
    )
    given = resumed(
        lambda count: D.range(count).map(tf.square).prefetch(2).make_initializable_iterator(),
        lambda sess, iterator: sess.run(iterator.initializer, {"count:0": 5}),
    )
    return one_shot, given


def cache_files(tf, tmp):
    D, prefix = tf.data.Dataset, os.path.join(tmp, "cache")
    first = elements(tf, _ragged(tf, [2, 0, 1]).map(lambda x: (x, "s")).cache(prefix).repeat(2))
    other = elements(tf, _ragged(tf, [9]).map(lambda x: (x, "t")).cache(prefix))
    names = sorted(tf.train.NewCheckpointReader(prefix).get_variable_to_shape_map())
    return first, other, names, elements(tf, D.range(0).cache(prefix + "_empty"))


def statistics(tf, tmp):
    E, options = tf.data.experimental, tf.data.Options()
    options.experimental_stats.aggregator = aggregator = E.StatsAggregator()
    options.experimental_stats.prefix, options.experimental_stats.latency_all_edges = "train", False
    dataset = _ragged(tf, [1, 3, 2]).apply(E.bytes_produced_stats("size")).apply(E.latency_stats("delay"))
    iterator = dataset.with_options(options).make_initializable_iterator()
    element, summary = iterator.get_next(), aggregator.get_summary()
    with tf.Session() as sess:
        sess.run(iterator.initializer)
        found = drain(tf, sess, element)
        histograms = {value.tag: value.histo for value in tf.Summary.FromString(sess.run(summary)).value}
    return (
        found,
        {tag: x.num for tag, x in histograms.items()},
        [x.sum for tag, x in histograms.items() if "size" in tag],
    )


def tables_made_inside_a_function(tf, tmp):
    path = os.path.join(tmp, "words")
    with open(path, "w") as file:
        file.write("a\nb\n")

    def tables():
        lookup = tf.contrib.lookup
        return lookup.index_table_from_file(path), lookup.HashTable(lookup.KeyValueTensorInitializer(["b"], [5]), 0)

    dataset = tf.data.Dataset.from_tensor_slices(["b", "?"])
    iterator = dataset.map(lambda x: tuple(table.lookup(x) for table in tables())).make_initializable_iterator()
    element = iterator.get_next()
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        sess.run(iterator.initializer)
        return drain(tf, sess, element)


def variables_made_inside_a_function(tf, tmp):
    def counted(x):
        calls = tf.get_variable("calls", [], tf.int64, tf.zeros_initializer(), use_resource=True)
        return x + calls.assign_add(10)

    return passes(tf, tf.data.Dataset.range(3).map(counted)), [v.name for v in tf.global_variables()]


def a_variable_shared_by_two_functions(tf, tmp):
    def shifted(x):
        with tf.variable_scope("shift", reuse=tf.AUTO_REUSE):
            return x + tf.get_variable("by", [], tf.int64, tf.ones_initializer(), use_resource=True)

    return passes(tf, tf.data.Dataset.range(2).map(shifted).map(shifted)), [v.name for v in tf.global_variables()]
